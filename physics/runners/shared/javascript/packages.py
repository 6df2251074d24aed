"""What a project's packages say of how their tests run."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from physics.data.encoding import Json
from physics.data.errors import Refusal
from physics.runners import Choice, Listing, anchored
from physics.runners.shared.choosing import choice_of, homes, text_in
from physics.runners.shared.commands import THEN, is_a_variable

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

is_a_setting = re.compile(
    r"(.*/)?((vitest|vite|jest)\.(config|workspace|projects)\b[^/]*|node\.config\.json)"
).fullmatch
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
    scripted, using, idle = dict[str, list[str]](), list[str](), list[str]()
    for folder in homes(project, "package.json") or [""]:
        manifest = {}
        with suppress(*[Refusal] * (not project.is_asked and bool(folder))):
            manifest = manifest_in(
                f"{folder}package.json", text_in(project, f"{folder}package.json")
            )
        scripts = manifest["scripts"] if isinstance(manifest.get("scripts"), dict) else {}
        if folder.startswith(tuple(scripted)):
            continue
        if words := _command_in(scripts, tool):
            scripted[folder] = words
        elif tool.is_used_by(project, folder, manifest):
            has_a_script = "no test specified" not in str(scripts.get("test", "no test specified"))
            (idle if has_a_script else using).append(folder)
    plain = list(tool.program)
    if not (
        parts := scripted or dict.fromkeys((using or idle or [""] * project.is_asked)[:1], plain)
    ):
        return None
    code = [path for path in project.files if path.endswith((*SUFFIXES, ".vue", ".svelte"))]
    tests = [p for p in code if _is_named_a_test(p) or _imports_a_runner(text_in(project, p))]
    is_a_test = re.compile(r"(.*/)?(tests?/|__tests__/|[^/]*\.(test|spec)\.|vitest\.|jest\.)").match
    return choice_of(
        tool.program[0],
        project,
        {folder: [*words, *arguments] for folder, words in parts.items()},
        code=[*code, *(path for path in project.files if os.path.basename(path) == "package.json")],
        body=[*(f"*{s}" for s in SUFFIXES if any(p.endswith(s) for p in code)), *_BODY],
        derive=[*_DERIVE, *(anchored(path) for path in tests if not is_a_test(path))],
        has_tests=bool(scripted or using),
    )


def _command_in(scripts: Json, tool: "NodeTool") -> list[str] | None:
    """With the builds that come before it. Checks of style or types are not run."""
    others = sorted(
        n for n in scripts if n.startswith("test") and not re.search("watch|e2e|ui$", n)
    )
    for name in others:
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
