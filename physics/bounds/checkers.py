"""The tools that bounds know: where each takes its settings, and which comments silence it.

A row's `files` and `sections` are part of a bound's version, so an edit here gives it a new one.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple


class Checker(NamedTuple):
    """What is known of one tool that a bound's command may run."""

    files: Sequence[str] = ()
    """These patterns, as in .gitignore, match the tool's settings files."""
    sections: Sequence[str] = ()
    """These sections of the `SHARED` files are the tool's own."""
    comments: str = ""
    """This regular expression matches a comment that silences the tool."""
    suffixes: tuple[str, ...] = ()
    finding_statuses: Collection[int] = (1,)
    """With these exit statuses the tool says that it ran, and found something."""
    runner: str = ""
    """The tool needs the toolchain and dependencies of this test runner."""
    is_a_linter: bool = True


SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
"""Several tools share these files, and only a tool's own sections count as its settings."""

_PYTHON = (".py", ".pyi", ".pyx", ".ipynb")
_SCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
_NOQA = r"(?i:#\s*(?:(?:ruff|flake8)\s*[:=]\s*)?noqa\b)"
_TYPE_IGNORE = r"#\s*type:\s*ignore\b"
_STYLE = (".prettier*", "prettier.config.*", ".editorconfig", ".browserslistrc")
"""ESLint's plugins read these."""
_SLASHED = r"(?://|/\*|^\s*\*)[/*\s]*"


def _python(name: str, files: Sequence[str], comments: str) -> Checker:
    """Return the row of a Python tool.

    A project's module of the same name counts as a setting, since `python -m NAME` would run it.
    """
    shadows = [f"/{name}.py", f"/{name}/__main__.py"]
    return Checker([*files, *shadows], [name], comments, _PYTHON)


def _script(files: Sequence[str], sections: Sequence[str] = (), comments: str = "") -> Checker:
    """Return the row of a JavaScript tool, whose `comments` follow `//` or `/*`."""
    return Checker(files, sections, comments and _SLASHED + comments, _SCRIPT, runner="node")


_SCRIPTS = _script([], ["scripts"])._replace(finding_statuses=(), is_a_linter=False)
_UNCOVERED = r"(?:istanbul|c8|v8|node:coverage)\s+(?:ignore|disable)"
_COVERAGE = _python("coverage", [".coveragerc*"], r"(?i:#\s*pragma[:\s]?\s*no\s*(?:cover|branch))")
_COVERAGE = _COVERAGE._replace(finding_statuses=(), is_a_linter=False)

CHECKERS = {
    "ruff": _python(
        "ruff",
        ["ruff.toml", ".ruff.toml", ".ignore"],
        rf"{_NOQA}|#\s*(?:ruff:\s*(?:disable|ignore|file-ignore|isort)|isort:\s*(?:skip|off))",
    ),
    "flake8": _python("flake8", [".flake8"], _NOQA),
    "pylint": _python("pylint", ["*pylintrc*"], r"#\s*pylint:\s*(?:disable|skip)")._replace(
        finding_statuses=range(2, 32, 2)
    ),
    "bandit": _python("bandit", [".bandit"], r"#\s*nosec\b"),
    "mypy": _python(
        "mypy",
        ["mypy.ini", ".mypy.ini"],
        rf"{_TYPE_IGNORE}|#\s*mypy:|@(?:typing\.)?no_type_check\b",
    ),
    "pyright": _python("pyright", ["pyrightconfig.json"], rf"{_TYPE_IGNORE}|#\s*pyright:"),
    "ty": _python("ty", ["ty.toml"], rf"{_TYPE_IGNORE}|#\s*ty:\s*ignore"),
    "coverage": _COVERAGE,
    "cov": _COVERAGE,  # This is the name in `pytest --cov`.
    "eslint": _script(
        ["eslint.config.*", ".eslintrc*", ".eslintignore", "eslint-suppressions.json", *_STYLE],
        ["eslintConfig", "eslintIgnore", "prettier"],
        r"(?:eslint-disable|eslint\s+[\w@/\"'-]+\s*:)",
    ),
    "biome": _script(["biome.json", "biome.jsonc"], comments="biome-ignore"),
    "tsc": _script(["tsconfig*.json"], comments=r"@ts-(?:ignore|expect-error|nocheck)")._replace(
        finding_statuses=(1, 2)
    ),
    **{
        name: _script(files, [name], _UNCOVERED)._replace(finding_statuses=(), is_a_linter=False)
        for name, files in {
            "c8": [".c8rc*"],
            "nyc": [".nycrc*"],
            "jest": ["jest.config.*"],
            "vitest": ["vitest.config.*", "vite.config.*"],
        }.items()
    },
    **dict.fromkeys(["npm", "pnpm", "yarn"], _SCRIPTS),
    **dict.fromkeys(["node", "npx"], _SCRIPTS._replace(sections=())),
    "make": Checker(["Makefile", "GNUmakefile", "*.mk"], finding_statuses=(), is_a_linter=False),
    "go": Checker(runner="go", is_a_linter=False),
    "golangci": Checker([".golangci.*"], (), r"//\s*nolint\b", (".go",), runner="go"),
    "staticcheck": Checker(["staticcheck.conf"], (), r"//lint:\S*ignore", (".go",), runner="go"),
    "cargo": Checker(finding_statuses=(), runner="cargo", is_a_linter=False),
    "clippy": Checker(
        ["clippy.toml", ".clippy.toml"],
        ["lints"],
        r"#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\(",
        (".rs",),
        (101,),
        "cargo",
    ),
}

READ_STUBS = {"mypy", "pyright", "ty"}


def checkers_of(names: Collection[str]) -> list[Checker]:
    """Return the rows for some tools, skipping names that only another version of physics knows."""
    return [CHECKERS[name] for name in names if name in CHECKERS]


_is_an_operator = re.compile(r"[|&;()]+").fullmatch
_is_a_prefix = re.compile(r"\w+=.*|[!{]|\$|if|then|else|do|env|time|exec").fullmatch
_runs_a_file = re.compile(r"python[\d.]*|node|tsx|(ba|da|z)?sh|perl|ruby|g?awk|source|\.").fullmatch
_takes_settings = re.compile(
    r".* --(config|config-file|rcfile|project)|(eslint|pytest|bandit|golangci-lint) -c"
    r"|(tsc|pyright) -p|(g?awk|[ef]?grep|sed|jq|make) -f"
).fullmatch
"""This matches a program with a flag whose value is a settings file."""


def steps_of(run: str) -> list[list[str]]:
    """Split a shell command into simple commands, each as its words from the program on."""
    steps = []
    for line in run.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        words: list[str] = []
        lexer.whitespace_split = True
        with suppress(ValueError):  # A quote may span lines.
            words.extend(lexer)
        for is_an_operator, group in groupby(words, lambda word: bool(_is_an_operator(word))):
            step = [] if is_an_operator else list(group)
            while step and _is_a_prefix(step[0]):
                del step[0]
            if step:
                steps.append(step)
    return steps


def paths_in(run: str) -> Iterator[str]:
    """Yield the words of a shell command that may name a file or folder of the project."""
    words = (word.rpartition("=")[2] for step in steps_of(run) for word in step)
    yield from filter(None, map(_relative_path, words))


def own_paths_in(run: str) -> Iterator[str]:
    """Yield the words of a shell command that may name its own scripts or settings files."""
    for program, *rest in steps_of(run):
        words = [part for word in rest for part in word.split("=", 1)]
        name = os.path.basename(program)
        found = [
            program,
            *(value for flag, value in pairwise(words) if _takes_settings(f"{name} {flag}")),
        ]
        if _runs_a_file(name):
            first = next((word for word in rest if not word.startswith("-")), "")
            found.append(first)
            if rest[:1] == ["-m"]:
                found.append(first.replace(".", "/") + ".py")
        yield from filter(None, map(_relative_path, found))


def _relative_path(word: str) -> str:
    """Return a word as a normalized path inside the project, or "" if it cannot be one."""
    path = os.path.normpath(word)
    return path if re.fullmatch(r"(?!\.\.?(/|$))[\w.@+][\w.@+/ -]*", path) else ""
