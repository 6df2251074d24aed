"""Finding a tool's commands in a package's scripts."""

import fnmatch
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from physics.runners.shared.commands import THEN, is_a_variable

MOST_NESTED = 5

_MANAGERS = ("npm", "pnpm", "yarn")
_OF_MANY = ("run-s", "run-p", "npm-run-all")
_is_a_build = re.compile(r"(?!.*--noEmit)(tsc|tsup|babel|rollup|esbuild|swc|\S+ build)\b").match
_is_a_launcher = re.compile(r"(cross-)?env|npx|pnpm|yarn|exec|[A-Za-z_]\w*=.*").fullmatch
_needs_a_person = re.compile(r"watch|debug|inspect|browser|e2e|ui$").search


class Scripted(NamedTuple):
    folder: str
    builds: list[str]
    """The steps that come before it, each with its `&&`. Checks of style or types are left out."""
    words: list[str]


def commands_in(
    scripts: Mapping[str, object], folder: str, ours: Callable[[list[str]], list[str] | None]
) -> list[Scripted]:
    """All that `test` runs; or else those of the first script that is named like it."""
    for name in sorted(name for name in scripts if name.startswith("test")):
        found, builds, here = [], list[str](), folder
        for words in [] if _needs_a_person(name) else _steps(scripts, name):
            at = next((n for n, word in enumerate(words) if not _is_a_launcher(word)), len(words))
            variables, rest = list(filter(is_a_variable, words[:at])), words[at:]
            if len(rest) == 2 and rest[0] == "cd":
                here, builds = f"{os.path.normpath(here + rest[1])}/".removeprefix("./"), []
            elif command := ours(rest):
                found.append(Scripted(here, builds, [*variables, *command]))
            elif _is_a_build(" ".join(rest)):
                builds = [*builds, *variables, *rest, THEN]
        if found:
            return found
    return []


def _steps(scripts: Mapping[str, object], name: str, depth: int = 0) -> Iterator[list[str]]:
    """The commands of a script, with those of the scripts that it runs in their place."""
    text = " && ".join(str(scripts.get(each, "")) for each in (f"pre{name}", name))
    for words in _commands(text):
        named = [word for word in words[1:] if word not in ("run", "run-script", "-s", "--silent")]
        if depth < MOST_NESTED and words[0] in _MANAGERS and named and named[0] in scripts:
            *first, last = [*_steps(scripts, named[0], depth + 1)] or [[]]
            yield from [*first, [*last, *(word for word in named[1:] if word != "--")]]
        elif depth < MOST_NESTED and words[0] in _OF_MANY:
            names = (each for pattern in named for each in fnmatch.filter(scripts, pattern))
            for each in (each for each in names if not _needs_a_person(each)):
                yield from _steps(scripts, each, depth + 1)
        else:
            yield words


def _commands(text: str) -> Sequence[list[str]]:
    lexer, found = shlex.shlex(text, posix=True, punctuation_chars=True), [list[str]()]
    lexer.whitespace_split = True
    with suppress(ValueError):
        for word in lexer:
            if word.strip("&|;<>()"):
                found[-1].append(word)
            else:
                found.append([])
    return list(filter(None, found))
