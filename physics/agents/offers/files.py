"""The few lines that seat an agent and guard a branch. They are added only when asked for."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from physics.agents.hooks.agents import AGENTS, PRE_COMMIT
from physics.agents.hooks.settings import (
    HOOKS,
    PRE_COMMIT_FILE,
    command_for,
    pre_commit_page,
    settings_for,
    with_our_repo,
)
from physics.core.documents.text import as_text, read_input
from physics.core.encoding import Json
from physics.core.errors import Command, Refusal
from physics.core.storage.git import GitFailed, git, in_repository
from physics.core.words import nearest
from physics.execution.extras import install_command
from physics.execution.poetry import POETRY
from physics.inputs.projects.snapshot import is_project, project_of
from physics.inputs.projects.trees import working_tree

_TEXTS = Path(__file__).with_name("offered")
_SERVERS = "mcpServers"
_REQUIREMENTS = "if [ -f requirements.txt ]; then pip install -r requirements.txt; fi"
_INSTALLS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
    "yarn.lock": "corepack enable && yarn install",
    "go.mod": "go mod download",
    "Cargo.toml": "cargo fetch",
}


@dataclass(frozen=True)
class Offer:
    name: str
    path: str
    """From the workspace's root, or an adopted project's."""
    text: str
    todo: str
    """What is left for a person to do, once it is added."""
    present: bool
    """Whether the file has these lines, or its owner's version of them."""


def offers(root: Path, names: Sequence[str] = ()) -> list[Offer]:
    """Those that are named; or all that are for a workspace."""
    for name in names:
        if name not in (known := [*_OFFERS, "hooks"]):
            raise Refusal(f"There is no offer {name!r}.", nearest(name, known))
    wanted = {*names, *HOOKS * ("hooks" in names)} or _OFFERS.keys() - NEED_NO_WORKSPACE
    return [make(root) for name, make in _OFFERS.items() if name in wanted]


def accept(root: Path, wanted: Sequence[Offer]) -> None:
    """Add each to its file, keeping all that the file holds. If one cannot be, none is."""
    contents = {}
    for offer in wanted:
        if not offer.present:
            path = root / offer.path
            join = {".json": _merged, ".yaml": _among_the_repos}.get(path.suffix, _appended)
            contents[path] = join(read_input(path) if path.exists() else b"", offer)
    for path in contents:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, data in contents.items():
        path.write_bytes(data)


def _agents(root: Path) -> Offer:
    text = (_TEXTS / "agents.md").read_text(encoding="utf-8")
    present = _holds(root / "AGENTS.md", b"physics brief")
    return Offer("agents", "AGENTS.md", text, "", present)


def _appended(old: bytes, offer: Offer) -> bytes:
    as_text(old, offer.path)
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    gap = "\n" if old.endswith(b"\n") else "\n\n" if old else ""
    return old + (gap + offer.text).encode().replace(b"\n", newline)


def _mcp(root: Path) -> Offer:
    """A client activates no virtual environment, so one inside the project is named by its path."""
    script = Path(sys.prefix).resolve() / "bin/physics"
    command = str(script.relative_to(root)) if script.is_relative_to(root) else "physics"
    text = json.dumps({_SERVERS: {"physics": {"command": command, "args": ["mcp"]}}}, indent=2)
    present = _holds(root / ".mcp.json", b'"physics"')
    todo = f"The server is an extra: {install_command('mcp')}"
    return Offer("mcp", ".mcp.json", text + "\n", todo, present)


def _hook(name: str, root: Path) -> Offer:
    top = Path(_ask_git(root, "rev-parse", "--show-toplevel") or root).resolve()
    command = command_for(name, root, top)
    if name == PRE_COMMIT:
        file, text, todo = PRE_COMMIT_FILE, pre_commit_page(command), "Run: pre-commit install"
    else:
        file, todo = AGENTS[name].file, AGENTS[name].todo
        text = json.dumps(settings_for(name, command), indent=2) + "\n"
    present = _holds(top / file, json.dumps(command.partition("physics")[2].strip())[1:-1].encode())
    return Offer(name, os.path.relpath(top / file, root), text, todo, present)


def _by_hand(offer: Offer) -> tuple[str, Command]:
    return "Mend it, or add the lines yourself: ", Command("offer", [offer.name])


def _merged(old: bytes, offer: Offer) -> bytes:
    def add(theirs: Json, ours: Json, key: str) -> None:
        if not isinstance(theirs, type(ours)):
            kind = "list" if isinstance(ours, list) else "mapping"
            raise Refusal(f"{offer.path} has no {kind} of {key} to add to.", *_by_hand(offer))
        if isinstance(ours, list):
            theirs += ours
        for name, value in ours.items() if isinstance(ours, dict) else ():
            if theirs.setdefault(name, value) is not value and isinstance(value, dict | list):
                add(theirs[name], value, name)

    text, lines = as_text(old, offer.path), json.loads(offer.text)
    try:
        settings = json.loads(text.strip() or "{}")
    except json.JSONDecodeError as error:
        raise Refusal(f"{offer.path}:{error.lineno}: {error.msg}.", *_by_hand(offer)) from None
    add(settings, lines, list(lines)[-1])
    indent = re.search(r'(?m)^([ \t]+)"', text)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return _with_its_newlines(text, old)


def _among_the_repos(old: bytes, offer: Offer) -> bytes:
    from yaml import YAMLError

    try:
        text = with_our_repo(as_text(old, offer.path).replace("\r\n", "\n"), offer.text)
    except YAMLError as error:
        raise Refusal(f"{offer.path} cannot be read: {error}.", *_by_hand(offer)) from None
    if text is None:
        raise Refusal(f"{offer.path} has no list of repos with a line each.", *_by_hand(offer))
    return _with_its_newlines(text, old)


def _with_its_newlines(text: str, old: bytes) -> bytes:
    return text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(errors="backslashreplace")


def _github(root: Path) -> Offer:
    todo = "Set PHYSICS and MAINTAINERS in it, then protect the branch as docs/ci.md says."
    return _workflow(
        "github", "workflow.yml", "physics.yml", todo, root, has_tests=is_project(root)
    )


def _review(root: Path) -> Offer:
    todo = "Set PHYSICS in it."
    return _workflow("review", "review.yml", "physics-review.yml", todo, root, has_tests=True)


def _workflow(name: str, page: str, file: str, todo: str, root: Path, *, has_tests: bool) -> Offer:
    top = Path(_ask_git(root, "rev-parse", "--show-toplevel") or root).resolve()
    path = top / ".github/workflows" / file
    text = (_TEXTS / page).read_text(encoding="utf-8")
    folder = json.dumps(os.path.relpath(root, top), ensure_ascii=False)
    branch = json.dumps(_default_branch(root), ensure_ascii=False)
    text = text.replace('WORKSPACE: "."', f"WORKSPACE: {folder}").replace('["main"]', f"[{branch}]")
    if has_tests:
        steps = ("\n" + " " * 10).join(_installing(root))
        text = text.replace(_REQUIREMENTS, steps)
        todo += " See that it installs all that the tests import."
    return Offer(name, os.path.relpath(path, root), text, todo, os.path.lexists(path))


def _installing(root: Path) -> Iterator[str]:
    """Commands that make the environment which an adopted project's settings name."""
    yield 'cd "$WORKSPACE"'
    others = [command for name, command in _INSTALLS.items() if (root / name).exists()]
    yield from others
    if others and not any(path.endswith(".py") for path in working_tree(root).paths):
        return
    python = project_of(root).python if is_project(root) else ""
    if python == POETRY:
        yield "pipx install poetry && poetry install"
        return
    if python.endswith("/bin/python") and not os.path.isabs(python):
        environment = shlex.quote(python.removesuffix("/bin/python"))
        yield f"python -m venv {environment} && . {environment}/bin/activate"
    yield _REQUIREMENTS
    is_a_package = any((root / name).exists() for name in ("pyproject.toml", "setup.py"))
    yield "pip install pytest" + " -e ." * is_a_package


def _default_branch(root: Path) -> str:
    remote = _ask_git(
        root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD", or_none=True
    )
    local = _ask_git(root, "branch", "--list", "--format=%(refname:short)", "main", "master")
    return remote.removeprefix("origin/") or local.partition("\n")[0] or "main"


def _ask_git(root: Path, *arguments: str, or_none: bool = False) -> str:
    """Outside a repository there is no answer. Inside one, a guess could guard the wrong branch."""
    try:
        return git(root, *arguments, or_none=or_none).strip() if in_repository(root) else ""
    except GitFailed as failure:
        cause = f"The workflow needs the repository's top and its branch: {failure.cause}"
        raise Refusal(cause, "Mend that, then run: ", Command("offer", ["github"])) from None


def _holds(path: Path, words: bytes) -> bool:
    return path.is_file() and words in read_input(path)


_OFFERS: dict[str, Callable[[Path], Offer]] = {
    "agents": _agents,
    "mcp": _mcp,
    "github": _github,
    "review": _review,
}
_OFFERS |= {name: partial(_hook, name) for name in HOOKS}
NEED_NO_WORKSPACE = {"review", "hooks", *HOOKS}
