"""An entry's words, which no shell runs: `cd FOLDER && BUILD && NAME=VALUE TOOL ; ANOTHER`."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple, Self

from physics.core.errors import Refusal

THEN, BESIDE = "&&", ";"

is_a_variable = re.compile(r"[A-Za-z_]\w*=").match
_is_a_setting = re.compile(r"\d+|true|false").fullmatch


class Step(NamedTuple):
    variables: Mapping[str, str]
    words: Sequence[str]

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        given = list(takewhile(is_a_variable, words))
        return cls({k: v for k, _, v in (w.partition("=") for w in given)}, words[len(given) :])


class Command(NamedTuple):
    folder: str
    """From the project's, with a slash at its end; or empty."""
    before: Sequence[Step]
    last: Step

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        steps, folder = list(map(Step.of, split(words, THEN))), "."
        if steps and len(steps[0].words) == 2 and steps[0].words[0] == "cd":
            folder = os.path.normpath(steps.pop(0).words[1])
        if os.path.isabs(folder) or folder.split("/")[0] == "..":
            cause = f"the entry goes to {folder}, which is outside the project."
            raise Refusal(cause, "Name a folder in it.")
        if not steps or not all(step.words for step in steps):
            cause = f"the entry {joined(words)!r} lacks a command."
            raise Refusal(cause, "Write it as in: `entry: cd web && vitest run`.")
        return cls("" if folder == "." else f"{folder}/", steps[:-1], steps[-1])


def split(words: Iterable[str], joint: str) -> list[list[str]]:
    return [list(part) for is_joint, part in groupby(words, joint.__eq__) if not is_joint]


def joined(words: Iterable[str]) -> str:
    return " ".join(word if word in (THEN, BESIDE) else shlex.quote(word) for word in words)


def entry_for(parts: Iterable[tuple[str, Sequence[str]]]) -> str:
    """From the words to run in each folder."""
    return f" {BESIDE} ".join(
        joined([*["cd", folder.rstrip("/"), THEN] * bool(folder), *words])
        for folder, words in parts
    )


def without(
    words: Sequence[str], flags: Iterable[str] = (), options: Iterable[str] = ()
) -> list[str]:
    """Less some flags, with any number or truth after one; and some options, with their values.

    A flag stands for its parts too, such as `--coverage.enabled`.
    """
    kept, flags, options = [], set(flags), set(options)
    for before, word in zip(["", *words], words, strict=False):
        is_a_value = before in options or (before.split(".")[0] in flags and _is_a_setting(word))
        if not (is_a_value or re.split("[=.]", word)[0] in flags | options):
            kept.append(word)
    return kept
