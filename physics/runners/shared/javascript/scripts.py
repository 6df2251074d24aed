"""Reading a package's scripts as steps, and finding a tool's commands among them."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from physics.runners.shared.commands import THEN, is_a_variable

MOST_NESTED = 5
"""Scripts that run other scripts are followed to this depth."""

CHECKERS = {
    *"tsc tsgo vue-tsc svelte-check flow eslint oxlint biome xo standard semistandard".split(),
    *"ts-standard prettier oxfmt dprint tslint jshint jscs stylelint markdownlint cspell".split(),
    *"knip publint attw size-limit remark rimraf rm mkdir del cp".split(),
}
"""These programs check style or types, or tidy folders. None of them runs a test."""

needs_the_network = re.compile(
    r"((npm|pnpm|yarn) (i|install|ci|audit)|lerna bootstrap|codecov|coveralls)( [^|;&]*)?|yarn"
).fullmatch
"""Such a step installs or uploads, and tests nothing."""

VARIABLES = {"CI": "true", "pnpm_config_verify_deps_before_run": "false"}
"""With these, no tool writes a missing snapshot, waits for changes or tries to install packages."""

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_PLAIN_WORDS = ("run", "run-script", "-s", "--silent", "--if-present")
is_a_build = re.compile(r"(?!.*--noEmit)(tsc|tsup|babel|rollup|esbuild|swc|\S+ build)\b").match
_is_a_preparing_script = re.compile(r"^pretest|(^|:)(pre|post)?(build|compile|gen|prep)").search
_MAKE_NOTHING = CHECKERS - {"mkdir", "cp"}
_checks_style = re.compile(r"lint\b|\b(check|format|tsd)\b").search
_needs_a_shell = re.compile(r"[$`*?<>|;&(~]").search
_selector_in = re.compile(r"/(.{1,100})/").fullmatch
"""pnpm runs each script whose name matches such a regular expression."""
_is_a_launcher = re.compile(r"(cross-)?env|npx|pnpm|yarn|exec|[A-Za-z_]\w*=.*").fullmatch
_is_interactive = re.compile(r"watch|debug|inspect|browser|e2e|ui$").search
_pieces_of = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|&&|\|\||.""", re.S).findall
_sets_context = re.compile(r"(cd|export|set|unset|source|\.)\s|\w+=\S*$").match
_names_other_packages = re.compile(r"-(ws?|r|F|C)$|--(workspace|recursive|filter|prefix|cwd)").match


class ScriptCommand(NamedTuple):
    """A test tool's command, as found in a package's script."""

    folder: str
    builds: list[str]
    """These build steps come before it, each with its `&&`. Checks of style or types are not among
    them."""
    words: list[str]


class ScriptStep(NamedTuple):
    """A part of a script that must succeed for the script to go on."""

    script: str
    """This is the name of the script that the step is written in."""
    text: str
    context: tuple[str, ...] = ()
    """These earlier parts of the script set the step's folder and variables."""
    callers: tuple[str, ...] = ()
    """These scripts lead to the step's own, from the outermost on."""

    @property
    def whole(self) -> str:
        """Return shell text that runs the step by itself, in its folder and with its variables."""
        return " && ".join([*self.context, self.text])

    @property
    def commands(self) -> list[list[str]]:
        """Return the words of each simple command in the step."""
        return _commands(self.text)

    @property
    def exported(self) -> list[str]:
        """Return the `NAME=VALUE` words that earlier parts of the script export to this step."""
        commands = (words for text in self.context for words in _commands(text))
        exports = (words for words in commands if words[0] == "export")
        return [word for words in exports for word in words if is_a_variable(word)]

    @property
    def builds(self) -> bool:
        """Return whether the step runs a well-known compiler or bundler."""
        return any(is_a_build(" ".join(strip_launcher(words)[1])) for words in self.commands)

    @property
    def preparation(self) -> list[str]:
        """Return the step's words and `&&` if it may make something that the tests need."""
        programs = {word for words in self.commands for word in strip_launcher(words)[1][:1]}
        checks = _checks_style(f"{self.script} {self.text}") or _MAKE_NOTHING & programs
        is_named_so = any(map(_is_a_preparing_script, [*self.callers, self.script])) and not checks
        if not (self.builds or is_named_so) or needs_the_network(self.text):
            return []
        if self.context or _needs_a_shell(self.text):
            return ["sh", "-c", self.whole, THEN]
        variables, words = strip_launcher(self.commands[0])
        return [*variables, *(words if self.builds else self.commands[0]), THEN]

    def folder_from(self, folder: str) -> str:
        """Return the folder that this step runs in after any earlier `cd`, given its package's."""
        for words in (words for text in self.context for words in _commands(text)):
            folder = _folder_after_cd(folder, words) if words[0] == "cd" else folder
        return folder


def commands_in(
    scripts: Mapping[str, object], folder: str, recognise: Callable[[list[str]], list[str] | None]
) -> list[ScriptCommand]:
    """Return a tool's commands in `test`, or else in the first `test…` script that has any.

    `recognise` returns the tool's command for words that run it, and None for any others. Scripts
    with names such as `test:watch` or `test:e2e` are skipped. `folder` is the package's.
    """
    for name in names_for_tests(scripts):
        found: list[ScriptCommand] = []
        builds: list[str] = []
        previous_folder = folder
        for step in steps_of(scripts, name):
            here, found_before = step.folder_from(folder), len(found)
            for variables, rest in map(strip_launcher, step.commands):
                if here != previous_folder:
                    builds = []
                previous_folder = here
                if rest[:1] == ["cd"]:
                    here = _folder_after_cd(here, rest)
                elif command := recognise(rest):
                    found.append(ScriptCommand(here, builds, [*variables, *command]))
                elif is_a_build(" ".join(rest)):
                    builds = [*builds, *variables, *rest, THEN]
            if here == folder and len(found) == found_before and not step.builds:
                builds = [*builds, *step.preparation]
        if found:
            return found
    return []


def names_for_tests(scripts: Mapping[str, object]) -> list[str]:
    """Return the names of the `test…` scripts that can run unattended, with `test` first."""
    return sorted(name for name in scripts if name.startswith("test") and not _is_interactive(name))


def strip_launcher(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a command's variables, and its words without a launcher such as `npx`."""
    at = next((n for n, word in enumerate(words) if not _is_a_launcher(word)), len(words))
    return list(filter(is_a_variable, words[:at])), list(words[at:])


def steps_of(
    scripts: Mapping[str, object],
    name: str,
    context: tuple[str, ...] = (),
    callers: tuple[str, ...] = (),
) -> Iterator[ScriptStep]:
    """Yield the steps of a script and its pre and post scripts, with called scripts inlined.

    A part such as `cd` or `export` is not yielded, but joins the `context` of the steps after it.
    `callers` are the scripts that led here.
    """
    for script in (f"pre{name}", name, f"post{name}"):
        current = context
        for text in _parts(str(scripts.get(script, ""))):
            step = ScriptStep(script, text, current, callers)
            if _sets_context(text) and len(step.commands) == 1:
                current = (*current, text)
            elif (
                len(callers) < MOST_NESTED and (inner := _inlined_steps(step, scripts)) is not None
            ):
                yield from inner
            else:
                yield step


def _inlined_steps(step: ScriptStep, scripts: Mapping[str, object]) -> list[ScriptStep] | None:
    """Return the steps of the package's own scripts that a step runs, or None if it runs none."""
    if len(step.commands) != 1 or step.folder_from("package/") != "package/":
        return None
    words = step.commands[0]
    at = next((n for n, word in enumerate(words) if word in (*_MANAGERS, *_SCRIPT_RUNNERS)), None)
    if at is None or strip_launcher(words[:at])[1]:
        return None
    variables = [word.partition("=") for word in strip_launcher(words[:at])[0]]
    context = (
        *step.context,
        *(f"export {name}={shlex.quote(value)}" for name, _, value in variables),
    )
    callers = (*step.callers, step.script)
    named = [word for word in words[at + 1 :] if word not in _PLAIN_WORDS]
    if (called := _selected_scripts(words[at], named, scripts)) is not None:
        inner = [one for name in called for one in steps_of(scripts, name, context, callers)]
        return inner if called else None
    options = named[: named.index("--")] if "--" in named else named
    if not named or named[0] not in scripts or any(map(_names_other_packages, options)):
        return None
    if words[at : at + 2] == ["bun", "test"]:
        return None  # This starts Bun's own test runner, and not the script.
    inner = list(steps_of(scripts, named[0], context, callers))
    own = [n for n, inlined in enumerate(inner) if inlined.script != f"post{named[0]}"]
    if own and (more := [word for word in named[1:] if word != "--"]):
        inner[own[-1]] = inner[own[-1]]._replace(text=f"{inner[own[-1]].text} {shlex.join(more)}")
    return inner


def _selected_scripts(
    program: str, words: Sequence[str], scripts: Collection[str]
) -> list[str] | None:
    """Return the scripts that a program selects by patterns, or None if it is given no pattern.

    The list is empty if some pattern matches nothing here, as one with braces does.
    """
    if program in _SCRIPT_RUNNERS:
        patterns = [word.partition(" ")[0] for word in words if not word.startswith("-")]
        found = [[name for name in scripts if _matches(name, pattern)] for pattern in patterns]
        return [name for names in found for name in names] if all(found) else []
    if program == "pnpm" and len(words) == 1 and (selector := _selector_in(words[0])):
        with suppress(re.error):
            return sorted(filter(re.compile(selector[1]).search, scripts))
    return None


def _matches(name: str, pattern: str) -> bool:
    """Return whether `run-s` takes a script's name for a pattern. Only `**` reaches past a `:`."""
    return fnmatchcase(name, pattern) and ("**" in pattern or name.count(":") == pattern.count(":"))


def _parts(text: str) -> list[str]:
    """Split a script at each outer `&&`. It stays whole if `||` or `;` changes what that means."""
    parts = [""]
    depth = 0
    for piece in _pieces_of(text):
        if piece in ("(", "{"):
            depth += 1
        elif piece in (")", "}"):
            depth -= 1
        if piece in ("||", ";", "\n") and not depth:
            return [text.strip()]
        if piece == "&&" and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def _folder_after_cd(folder: str, words: Sequence[str]) -> str:
    """Return the folder that the `cd` command in `words` leads to from `folder`."""
    return f"{os.path.normpath(folder + ''.join(words[1:2]))}/".removeprefix("./")


def _commands(text: str) -> list[list[str]]:
    """Split shell text into the words of its simple commands, without their redirections."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    follows_a_redirection = False
    with suppress(ValueError):
        for word in lexer:
            is_an_operator = bool(word) and not word.strip("&|;<>()")
            is_a_redirection = is_an_operator and ("<" in word or ">" in word)
            if is_a_redirection:
                if commands[-1][-1:] in (["1"], ["2"]):  # The number belongs to `2>`.
                    commands[-1].pop()
            elif is_an_operator:
                commands.append([])
            elif not follows_a_redirection:
                commands[-1].append(word)
            follows_a_redirection = is_a_redirection
    return list(filter(None, commands))
