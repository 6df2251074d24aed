"""Build the lines that set up agents and CI for a project, and add them to its files on request."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from physics.agents.hooks.agents import (
    AGENTS,
    HOOKS,
    PRE_COMMIT,
    PRE_COMMIT_FILE,
    add_pre_commit_repo,
    hook_command,
    hook_settings,
    pre_commit_page,
)
from physics.agents.offers.json_text import with_member
from physics.core.documents.text import as_text, read_input
from physics.core.encoding import Json
from physics.core.errors import Command, Refusal
from physics.core.storage.git import GitFailed, git, in_repository
from physics.core.words import did_you_mean
from physics.execution.extras import install_command
from physics.execution.interpreters import POETRY
from physics.inputs.projects.snapshot import is_project, project_of
from physics.inputs.projects.trees import working_tree

_TEXTS = Path(__file__).with_name("offered")
SERVERS = "mcpServers"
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
    """Some lines that physics proposes for one of a project's files."""

    name: str
    path: str
    """This is relative to the folder of an adopted project, or else the workspace's root."""
    text: str
    todo: str
    """This says what a person must still do once the lines are added."""
    present: bool
    """This says whether the file has these lines already, or its owner's version of them."""


def offers(root: Path, names: Sequence[str] = ()) -> list[Offer]:
    """Return the named offers, or by default those for AGENTS.md, MCP and the GitHub workflow.

    The name `hooks` stands for every hook. Refuse an unknown name. Nothing is written.
    """
    for name in names:
        if name not in (known := [*_OFFERS, "hooks"]):
            raise Refusal(f"There is no offer {name!r}.", did_you_mean(name, known))
    wanted = set(names) or _OFFERS.keys() - NEED_NO_WORKSPACE
    if "hooks" in names:
        wanted.update(HOOKS)
    return [make(root) for name, make in _OFFERS.items() if name in wanted]


def accept(root: Path, wanted: Sequence[Offer]) -> None:
    """Add each offer to its file, keeping what the file holds. If one cannot be added, none is."""
    contents = {}
    for offer in wanted:
        if not offer.present:
            path = root / offer.path
            contents[path] = added_to(read_input(path) if path.exists() else b"", offer)
    for path in contents:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, data in contents.items():
        path.write_bytes(data)


def added_to(old: bytes, offer: Offer) -> bytes:
    """Return a file's content with an offer's lines added. Refuse if they cannot be."""
    joins = {".json": _merge_json, ".yaml": _add_to_repos}
    return joins.get(Path(offer.path).suffix, _append_text)(old, offer)


def _agents_offer(root: Path) -> Offer:
    """Return the instructions for AGENTS.md."""
    text = (_TEXTS / "agents.md").read_text(encoding="utf-8")
    present = _file_contains(root / "AGENTS.md", b"physics brief")
    return Offer("agents", "AGENTS.md", text, "", present)


def _append_text(old: bytes, offer: Offer) -> bytes:
    """Return a text file with an offer at its end, in the file's own line endings."""
    as_text(old, offer.path)
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    gap = ""
    if old:
        gap = "\n" if old.endswith(b"\n") else "\n\n"
    return old + (gap + offer.text).encode().replace(b"\n", newline)


def _mcp_offer(root: Path) -> Offer:
    """Return the settings that start the MCP server.

    A client activates no virtual environment, so a program inside the project is named by its path.
    """
    script = Path(sys.prefix).resolve() / "bin/physics"
    command = str(script.relative_to(root)) if script.is_relative_to(root) else "physics"
    text = json.dumps({SERVERS: {"physics": {"command": command, "args": ["mcp"]}}}, indent=2)
    present = _file_contains(root / ".mcp.json", b'"physics"')
    todo = f"The server is an extra: {install_command('mcp')}"
    return Offer("mcp", ".mcp.json", text + "\n", todo, present)


def _hook_offer(name: str, root: Path) -> Offer:
    """Return the settings for one agent's stop hook, or for pre-commit."""
    top = Path(_ask_git(root, "rev-parse", "--show-toplevel") or root).resolve()
    command = hook_command(name, root, top)
    if name == PRE_COMMIT:
        file, text, todo = PRE_COMMIT_FILE, pre_commit_page(command), "Run: pre-commit install"
    else:
        file, todo = AGENTS[name].file, AGENTS[name].todo
        text = json.dumps(hook_settings(name, command), indent=2) + "\n"
    present = _file_contains(
        top / file, json.dumps(command.partition("physics")[2].strip())[1:-1].encode()
    )
    return Offer(name, os.path.relpath(top / file, root), text, todo, present)


def _by_hand_hint(offer: Offer) -> tuple[str, Command]:
    """Return the hint for a file that an offer cannot be added to."""
    return "Fix it, or add the lines yourself: ", Command("offer", [offer.name])


def _merge_json(old: bytes, offer: Offer) -> bytes:
    """Return a JSON file with an offer's settings merged in, and the rest of its text as it was."""

    def add(text: str, existing: Json, offered: Json, keys: list[str]) -> str:
        """Add offered values to the existing ones at `keys`. No existing value is replaced."""
        if not isinstance(existing, type(offered)):
            kind = "list" if isinstance(offered, list) else "mapping"
            key = keys[-1] if keys else list(offered)[-1]
            raise Refusal(f"{offer.path} has no {kind} of {key} to add to.", *_by_hand_hint(offer))
        for value in offered if isinstance(offered, list) else ():
            text = with_member(text, keys, None, value)
        for name, value in offered.items() if isinstance(offered, dict) else ():
            if name not in existing:
                text = with_member(text, keys, name, value)
            elif isinstance(value, dict | list):
                text = add(text, existing[name], value, [*keys, name])
        return text

    if not (text := as_text(old, offer.path)).strip():
        return _encode_like(offer.text, old)
    try:
        settings = json.loads(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"{offer.path}:{error.lineno}: {error.msg}.", *_by_hand_hint(offer)) from None
    return add(old.decode(), settings, json.loads(offer.text), []).encode()


def _add_to_repos(old: bytes, offer: Offer) -> bytes:
    """Return a pre-commit configuration with the offer as its last repo."""
    from yaml import YAMLError

    try:
        text = add_pre_commit_repo(as_text(old, offer.path).replace("\r\n", "\n"), offer.text)
    except YAMLError as error:
        raise Refusal(f"{offer.path} cannot be read: {error}.", *_by_hand_hint(offer)) from None
    if text is None:
        raise Refusal(f"{offer.path} has no list of repos with a line each.", *_by_hand_hint(offer))
    return _encode_like(text, old)


def _encode_like(text: str, old: bytes) -> bytes:
    """Encode a text with the line endings of the file that it replaces."""
    return text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(errors="backslashreplace")


def _github_offer(root: Path) -> Offer:
    """Return the GitHub workflow that replays each change and guards deaths."""
    todo = "Set PHYSICS and MAINTAINERS in it, then protect the branch as docs/guides/ci.md says."
    return _workflow(
        "github", "workflow.yml", "physics.yml", todo, root, has_tests=is_project(root)
    )


def _review_offer(root: Path) -> Offer:
    """Return the GitHub workflow that reviews each pull request."""
    todo = "Set PHYSICS in it."
    return _workflow("review", "review.yml", "physics-review.yml", todo, root, has_tests=True)


def _workflow(name: str, page: str, file: str, todo: str, root: Path, *, has_tests: bool) -> Offer:
    """Fill in a workflow's template with the project's folder, branch and install steps."""
    top = Path(_ask_git(root, "rev-parse", "--show-toplevel") or root).resolve()
    path = top / ".github/workflows" / file
    text = (_TEXTS / page).read_text(encoding="utf-8")
    folder = json.dumps(os.path.relpath(root, top), ensure_ascii=False)
    branch = json.dumps(_default_branch(root), ensure_ascii=False)
    text = text.replace('WORKSPACE: "."', f"WORKSPACE: {folder}").replace('["main"]', f"[{branch}]")
    if has_tests:
        steps = ("\n" + " " * 10).join(_install_commands(root))
        text = text.replace(_REQUIREMENTS, steps)
        todo += " See that it installs all that the tests import."
    return Offer(name, os.path.relpath(path, root), text, todo, os.path.lexists(path))


def _install_commands(root: Path) -> Iterator[str]:
    """Yield the shell commands that install what a project's tests need."""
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
    yield "pip install pytest" + (" -e ." if is_a_package else "")


def _default_branch(root: Path) -> str:
    """Return the name of the repository's default branch, or else `main`."""
    remote = _ask_git(
        root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD", or_none=True
    )
    local = _ask_git(root, "branch", "--list", "--format=%(refname:short)", "main", "master")
    return remote.removeprefix("origin/") or local.partition("\n")[0] or "main"


def _ask_git(root: Path, *arguments: str, or_none: bool = False) -> str:
    """Return git's output, or an empty string outside a repository.

    Refuse if git fails inside one, since a guess could guard the wrong branch.
    """
    try:
        return git(root, *arguments, or_none=or_none).strip() if in_repository(root) else ""
    except GitFailed as failure:
        cause = f"The workflow needs the repository's top and its branch: {failure.cause}"
        raise Refusal(cause, "Fix that, then run: ", Command("offer", ["github"])) from None


def _file_contains(path: Path, words: bytes) -> bool:
    """Return whether a file exists and holds these bytes."""
    return path.is_file() and words in read_input(path)


_OFFERS: dict[str, Callable[[Path], Offer]] = {
    "agents": _agents_offer,
    "mcp": _mcp_offer,
    "github": _github_offer,
    "review": _review_offer,
}
_OFFERS |= {name: partial(_hook_offer, name) for name in HOOKS}
NAMES = tuple(_OFFERS)
NEED_NO_WORKSPACE = {"review", "hooks", *HOOKS}
