"""What a project's packages say of how their tests run."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from physics.data.encoding import Json
from physics.data.errors import Refusal
from physics.runners import Choice, Listing, anchored
from physics.runners.shared.choosing import choice_of, homes, text_in
from physics.runners.shared.commands import THEN, is_a_variable, split

if TYPE_CHECKING:
    from physics.runners.shared.javascript import NodeTool

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")

_SETTINGS = ["vitest.*", "vite.config.*", "jest.*", "node.config.json"]
_DERIVE = [
    *("test/", "tests/", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/"),
    *("*.test.*", "*.spec.*", "*.test-d.*", *_SETTINGS),
]
_BODY = ["package.json", "tsconfig*.json", "jsconfig.json", ".babelrc", ".swcrc"]
_MANAGERS = ("npm", "pnpm", "yarn")
_MOST_NESTED = 5
_NO_SCRIPT = "no test specified"

is_a_setting = re.compile(
    r"(.*/)?((vitest|vite|jest)\.(config|workspace|projects)\b[^/]*|node\.config\.json)"
).fullmatch
_lies_as_a_test = re.compile(
    r"(.*/)?(tests?/|__tests__/|[^/]*\.(test|spec)\.|vitest\.|jest\.)"
).match
_is_named_a_test = re.compile(r"(.*/)?(test|test-[^/]+|[^/]+[-_]test)\.[cm]?[jt]s").fullmatch
_imports_a_runner = re.compile(
    rb"""(?m)(^import\b[^;'"]*|^[^/\n]*\brequire\()["'](vitest|@jest/globals|node:test)["']"""
).search
_is_a_build = re.compile(r"(?!.*--noEmit)(tsc|tsup|babel|rollup|esbuild|swc|\S+ build)\b").match


def manifest_in(path: str, data: bytes) -> Json:
    try:
        found = json.loads(data or "{}")
    except ValueError as error:
        raise Refusal(f"{path} cannot be read: {error}.", "Mend it.") from None
    return found if isinstance(found, dict) else {}


def packages_choice(tool: "NodeTool", project: Listing, arguments: Sequence[str]) -> Choice | None:
    """A package whose script runs the tool does so for those inside it too."""
    folders = homes(project, "package.json") or [""]
    scripted, using, idle = dict[str, list[str]](), list[str](), list[str]()
    for folder in folders:
        if folder.startswith(tuple(scripted)):
            continue
        manifest = _manifest_of(folder, project)
        scripts = manifest["scripts"] if isinstance(manifest.get("scripts"), dict) else {}
        if words := _command_in(scripts, tool):
            scripted[folder] = words
        elif tool.is_used_by(project, folder, manifest):
            (using if _NO_SCRIPT in str(scripts.get("test", _NO_SCRIPT)) else idle).append(folder)
    unscripted = using or idle or [""] * project.is_asked
    if not (parts := scripted or {folder: [*tool.program] for folder in unscripted[:1]}):
        return None
    code = [path for path in project.files if path.endswith((*SUFFIXES, ".vue", ".svelte"))]
    tests = [p for p in code if _is_named_a_test(p) or _imports_a_runner(text_in(project, p))]
    if len(folders) == 1 and not _uses_a_build(project, filter(_lies_as_a_test, code), parts):
        parts = {folder: split(words, THEN)[-1] for folder, words in parts.items()}
    return choice_of(
        tool.program[0],
        project,
        {folder: [*words, *arguments] for folder, words in parts.items()},
        code=code,
        body=[*(f"*{s}" for s in SUFFIXES if any(p.endswith(s) for p in code)), *_BODY],
        derive=[*_DERIVE, *(anchored(path) for path in tests if not _lies_as_a_test(path))],
        named=(os.fsencode(w.rpartition("=")[2]) for words in parts.values() for w in words),
        has_tests=bool(scripted or using),
    )


def _manifest_of(folder: str, project: Listing) -> Json:
    """One that cannot be read may be no concern of a project in another language."""
    with suppress(*[] if project.is_asked else [Refusal]):
        return manifest_in(f"{folder}package.json", text_in(project, f"{folder}package.json"))
    return {}


def _uses_a_build(project: Listing, tests: Iterable[str], parts: Mapping[str, list[str]]) -> bool:
    """Whether the tests or the tool's arguments name a folder that builds make, or the package."""
    words = " ".join(word for its in parts.values() for word in split(its, THEN)[-1])
    texts = [f" {words} ".encode(), *(text_in(project, path) for path in tests)]
    names = [re.escape(str(_manifest_of(folder, project).get("name", "."))) for folder in parts]
    own = os.fsencode("|".join([*names, r"\.\./?"]))
    return any(
        re.search(rb"""[ /"'](dist|build|lib|out)[ /"']|["'](%s)["']""" % own, t) for t in texts
    )


def _command_in(scripts: Json, tool: "NodeTool") -> list[str] | None:
    """With the builds that come before it. Checks of style or types are not run."""
    names = sorted(n for n in scripts if n.startswith("test") and not re.search("watch|e2e|ui$", n))
    for name in names:
        builds: list[str] = []
        for words in _steps(scripts, name):
            variables = list(filter(is_a_variable, words[: _program_at(words)]))
            rest = words[_program_at(words) :]
            if command := tool.in_script(rest):
                return [*builds, *variables, *command]
            builds += [*variables, *rest, THEN] if _is_a_build(" ".join(rest)) else []
    return None


def _program_at(words: Sequence[str]) -> int:
    is_before = re.compile(r"(cross-)?env|npx|pnpm|yarn|exec|[A-Za-z_]\w*=.*").fullmatch
    return next((at for at, word in enumerate(words) if not is_before(word)), len(words))


def _steps(scripts: Json, name: str, depth: int = 0) -> Iterator[list[str]]:
    """The commands of a script, with those of the scripts that it runs in their place."""
    text = " && ".join(str(scripts.get(each, "")) for each in (f"pre{name}", name))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, steps = True, [list[str]()]
    with suppress(ValueError):
        for word in lexer:
            steps.append([]) if not word.strip("&|;<>()") else steps[-1].append(word)
    for words in filter(None, steps):
        named = [word for word in words[1:] if word not in ("run", "run-script", "-s", "--silent")]
        if words[0] in _MANAGERS and named and named[0] in scripts and depth < _MOST_NESTED:
            *first, last = [*_steps(scripts, named[0], depth + 1)] or [[]]
            yield from [*first, [*last, *(word for word in named[1:] if word != "--")]]
        else:
            yield words
