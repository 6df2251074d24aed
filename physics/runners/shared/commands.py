"""Parsing and writing the `entry` of bundle.yaml.

An entry looks like `cd FOLDER && BUILD && NAME=VALUE TOOL ; ANOTHER`, but no shell runs it.
"""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from physics.core.errors import Refusal

THEN, BESIDE = "&&", ";"
"""`THEN` separates the steps of a command, and `BESIDE` separates the commands of an entry."""

is_a_variable = re.compile(r"[A-Za-z_]\w*=").match
_is_a_flag_value = re.compile(r"\d+|true|false").fullmatch


class Step(NamedTuple):
    """One program to run, with its arguments and the variables that are set for it."""

    variables: Mapping[str, str]
    words: Sequence[str]

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        """Parse a step, whose leading `NAME=VALUE` words are its variables."""
        assignments = list(takewhile(is_a_variable, words))
        parts = (word.partition("=") for word in assignments)
        return cls({name: value for name, _, value in parts}, words[len(assignments) :])


class Command(NamedTuple):
    """One command of an entry: a folder, any earlier steps, and the step that runs the tests."""

    folder: str
    """The folder is relative to the project and ends with a slash. The top is the empty string."""
    before: Sequence[Step]
    """These steps, such as a build, must succeed before the test tool runs."""
    last: Step
    """This step runs the test tool."""

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        """Parse a command. Raise a `Refusal` if it leaves the project or has an empty step."""
        steps = [Step.of(part) for part in split(words, THEN)]
        folder = "."
        if steps and len(steps[0].words) == 2 and steps[0].words[0] == "cd":
            folder = os.path.normpath(steps.pop(0).words[1])
        if os.path.isabs(folder) or folder.split("/")[0] == "..":
            cause = f"the entry goes to {folder}, which is outside the project."
            raise Refusal(cause, "After `cd`, name a folder inside the project.")
        if not steps or not all(step.words for step in steps):
            cause = f"the entry {entry_text(words)!r} lacks a command."
            raise Refusal(cause, "Write it as in: `entry: cd web && vitest run`.")
        return cls("" if folder == "." else f"{folder}/", steps[:-1], steps[-1])


def folder_and_parents(folder: str) -> Sequence[PurePosixPath]:
    """Return a project's folder and each folder above it, ending with the project's top."""
    return PurePosixPath(folder, "any-file").parents


def split(words: Iterable[str], separator: str) -> list[list[str]]:
    """Split a list of words at each separator, and drop the empty parts."""
    return [
        list(part) for is_separator, part in groupby(words, separator.__eq__) if not is_separator
    ]


def entry_text(words: Iterable[str]) -> str:
    """Return the words as an entry's text, quoted as for a shell except for `&&` and `;`."""
    return " ".join(word if word in (THEN, BESIDE) else shlex.quote(word) for word in words)


def entry_for(parts: Iterable[tuple[str, Sequence[str]]]) -> str:
    """Return the entry that runs each of the commands in its folder."""
    commands = []
    for folder, words in parts:
        change_folder = ["cd", folder.rstrip("/"), THEN] if folder else []
        commands.append(entry_text([*change_folder, *words]))
    return f" {BESIDE} ".join(commands)


def without_options(
    words: Sequence[str], flags: Iterable[str] = (), options: Iterable[str] = ()
) -> list[str]:
    """Return a command's words without the given flags and options.

    An option is removed with its value, and a flag with any number, `true` or `false` after it. A
    flag also stands for its dotted forms, so `--coverage` removes `--coverage.enabled`.
    """
    flags, options = set(flags), set(options)
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_a_value = before in options or (before.split(".")[0] in flags and _is_a_flag_value(word))
        if not (is_a_value or re.split("[=.]", word)[0] in flags | options):
            kept.append(word)
    return kept
