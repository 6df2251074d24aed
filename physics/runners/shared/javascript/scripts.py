"""Reading a package's scripts as steps, and finding a tool's commands among them."""

import fnmatch
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from physics.runners.shared.commands import THEN, is_a_variable

MOST_NESTED = 5

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_OF_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_PLAIN_WORDS = ("run", "run-script", "-s", "--silent", "--if-present")
is_a_build = re.compile(r"(?!.*--noEmit)(tsc|tsup|babel|rollup|esbuild|swc|\S+ build)\b").match
_is_a_launcher = re.compile(r"(cross-)?env|npx|pnpm|yarn|exec|[A-Za-z_]\w*=.*").fullmatch
_needs_a_person = re.compile(r"watch|debug|inspect|browser|e2e|ui$").search
_pieces_of = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|&&|\|\||.""", re.S).findall
_sets_the_scene = re.compile(r"(cd|export|set|unset|source|\.)\s|\w+=\S*$").match
_names_other_packages = re.compile(r"-(ws?|r|F|C)$|--(workspace|recursive|filter|prefix|cwd)").match


class Scripted(NamedTuple):
    folder: str
    builds: list[str]
    """The steps that come before it, each with its `&&`. Checks of style or types are left out."""
    words: list[str]


class ScriptStep(NamedTuple):
    """A part of a script that must succeed for the script to go on."""

    script: str
    """The name of the script that it is written in."""
    text: str
    scene: tuple[str, ...] = ()
    """The earlier parts that set its folder and its variables."""

    @property
    def whole(self) -> str:
        return " && ".join([*self.scene, self.text])

    @property
    def commands(self) -> list[list[str]]:
        return _commands(self.text)

    def folder_from(self, folder: str) -> str:
        """Return the folder that it runs in, given that of its package."""
        for words in (words for text in self.scene for words in _commands(text)):
            folder = _entered(folder, words) if words[0] == "cd" else folder
        return folder


def commands_in(
    scripts: Mapping[str, object], folder: str, ours: Callable[[list[str]], list[str] | None]
) -> list[Scripted]:
    """Return the tool's commands in `test`, or else in the first script that is named like it."""
    for name in sorted(name for name in scripts if name.startswith("test")):
        found, builds, last = [], list[str](), folder
        for step in [] if _needs_a_person(name) else steps_of(scripts, name):
            here = step.folder_from(folder)
            for variables, rest in map(launched, step.commands):
                builds, last = builds if here == last else [], here
                if rest[:1] == ["cd"]:
                    here = _entered(here, rest)
                elif command := ours(rest):
                    found.append(Scripted(here, builds, [*variables, *command]))
                elif is_a_build(" ".join(rest)):
                    builds = [*builds, *variables, *rest, THEN]
        if found:
            return found
    return []


def launched(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a command's variables, and its words without a launcher such as `npx`."""
    at = next((n for n, word in enumerate(words) if not _is_a_launcher(word)), len(words))
    return list(filter(is_a_variable, words[:at])), list(words[at:])


def steps_of(
    scripts: Mapping[str, object], name: str, scene: tuple[str, ...] = (), depth: int = 0
) -> Iterator[ScriptStep]:
    """Yield a script's steps. The steps of the scripts that it runs stand in their place."""
    for script in (f"pre{name}", name, f"post{name}"):
        here = scene
        for text in _parts(str(scripts.get(script, ""))):
            step = ScriptStep(script, text, here)
            if _sets_the_scene(text) and len(step.commands) == 1:
                here = (*here, text)
            elif depth < MOST_NESTED and (inner := _called_by(step, scripts, depth)) is not None:
                yield from inner
            else:
                yield step


def _called_by(
    step: ScriptStep, scripts: Mapping[str, object], depth: int
) -> list[ScriptStep] | None:
    """Return the steps of the package's own scripts that a step runs, or None if it runs none."""
    if len(step.commands) != 1 or step.folder_from("package/") != "package/":
        return None
    words = step.commands[0]
    at = next((n for n, word in enumerate(words) if word in (*_MANAGERS, *_OF_MANY)), None)
    if at is None or launched(words[:at])[1]:
        return None
    variables = [word.partition("=") for word in launched(words[:at])[0]]
    scene = (*step.scene, *(f"export {name}={shlex.quote(value)}" for name, _, value in variables))
    named = [word for word in words[at + 1 :] if word not in _PLAIN_WORDS]
    if words[at] in _OF_MANY:
        patterns = (word.partition(" ")[0] for word in named)
        names = (each for pattern in patterns for each in fnmatch.filter(scripts, pattern))
        wanted = [each for each in names if not _needs_a_person(each)]
        return [each for name in wanted for each in steps_of(scripts, name, scene, depth + 1)]
    options = named[: named.index("--")] if "--" in named else named
    if not named or named[0] not in scripts or any(map(_names_other_packages, options)):
        return None
    if words[at : at + 2] == ["bun", "test"]:
        return None  # that is Bun's own runner
    inner = list(steps_of(scripts, named[0], scene, depth + 1))
    own = [n for n, each in enumerate(inner) if each.script != f"post{named[0]}"]
    if own and (more := [word for word in named[1:] if word != "--"]):
        inner[own[-1]] = inner[own[-1]]._replace(text=f"{inner[own[-1]].text} {shlex.join(more)}")
    return inner


def _parts(text: str) -> list[str]:
    """Split a script at each outer `&&`. It stays whole if `||` or `;` changes what that means."""
    parts, depth = [""], 0
    for piece in _pieces_of(text):
        depth += (piece in ("(", "{")) - (piece in (")", "}"))
        if piece in ("||", ";", "\n") and not depth:
            return [text.strip()]
        if piece == "&&" and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def _entered(folder: str, words: Sequence[str]) -> str:
    return f"{os.path.normpath(folder + ''.join(words[1:2]))}/".removeprefix("./")


def _commands(text: str) -> list[list[str]]:
    lexer, found = shlex.shlex(text, posix=True, punctuation_chars=True), [list[str]()]
    lexer.whitespace_split, is_a_target = True, False
    with suppress(ValueError):
        for word in lexer:
            if not word or word.strip("&|;<>()"):
                found[-1] += [] if is_a_target else [word]
                is_a_target = False
            elif is_a_target := bool({"<", ">"} & {*word}):
                found[-1] = found[-1][:-1] if found[-1][-1:] in (["1"], ["2"]) else found[-1]
            else:
                found.append([])
    return list(filter(None, found))
