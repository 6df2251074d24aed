"""Differences in words: what a terminal, a page, a hook and the record say of a search."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from physics.core.differences import Difference, Searched
from physics.core.encoding import Json
from physics.core.errors import Command
from physics.core.ids import short
from physics.core.words import pluralize, truncate

VALUE_CHARACTERS = 300
SHARED_CHARACTERS = 40
"""Where two long values are cut, this much is shown before the place at which they part."""

FILES_NAMED, RANGES_NAMED = 3, 6
MARK_DIGITS = 8


def pin_mark(identity: str) -> str:
    """Return the text that ends the name of the test which pins the difference with this id."""
    return f"_{identity[:MARK_DIGITS]}"


def pin_command(difference: Difference) -> Command:
    """Return the command that writes a difference as a test."""
    return Command("pin", [short(difference.id)])


def title_of(difference: Difference, *, is_a_delta: bool) -> str:
    """Return the line that heads a difference, with its id and its place."""
    why = "though it should not" if is_a_delta else "and no test pins it"
    place = f"{difference.path}:{difference.line}"
    return f"behaviour changed, {why} ({short(difference.id)})  {place}"


def witness_of(difference: Difference, base: str = "base") -> str:
    """Return a difference's code, and under it what each side does. `base` names the old side.

    The code is whole and is not indented, so that it can be pasted.
    """
    width = max(len(base), len("here"))
    values = _shortened(str(difference.before), str(difference.after))
    sides = (
        f"  {label:{width}}   " + value.replace("\n", "\n" + " " * (width + 5))
        for label, value in zip((base, "here"), values, strict=True)
    )
    return "\n".join([difference.code.strip("\n"), *sides])


def summary_of(difference: Difference) -> str:
    """Return the last line of a difference's code and what each side does, as one line."""
    last_line = difference.code.strip().rpartition("\n")[2].strip()
    return f"{truncate(last_line, 80)}: was {difference.before}; now {difference.after}"


def _shortened(before: str, after: str) -> tuple[str, str]:
    """Cut two texts to a readable length, and keep the place at which they first differ."""
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))
    shared = sum(1 for _ in pairs)
    if shared > VALUE_CHARACTERS - SHARED_CHARACTERS:
        start = shared - SHARED_CHARACTERS
        before, after = f"…{before[start:]}", f"…{after[start:]}"
    return truncate(before, VALUE_CHARACTERS), truncate(after, VALUE_CHARACTERS)


def extent_of(searched: Searched) -> str:
    """Say how much a search tried and which changed lines it missed. Say nothing if none ran."""
    sentences = []
    if searched.tried:
        tried = (
            f"physics tried {pluralize(searched.tried, 'use')} of the changed code on both sides"
        )
        ending = "" if searched.differences else " and saw no difference, which is no proof"
        sentences.append(f"{tried}{ending}.")
    if files := [(path, lines) for path, lines in sorted(searched.unreached.items()) if lines]:
        places = [f"{path}:{_as_ranges(lines)}" for path, lines in files[:FILES_NAMED]]
        if others := files[FILES_NAMED:]:
            places.append(f"lines of {pluralize(len(others), 'more file')}")
        sentences.append(f"No use reached {'; '.join(places)}.")
    if searched.refused and (files or searched.refused > searched.tried):
        sentences.append(
            f"It stopped {pluralize(searched.refused, 'use')} that would write a file, start a"
            " process or use the network."
        )
    return " ".join(sentences)


def _as_ranges(lines: Sequence[int]) -> str:
    """Return the first runs of some line numbers, as in `3-5,9`."""
    ranges = []
    for _, run in groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(ranges[:RANGES_NAMED]) + (",…" if ranges[RANGES_NAMED:] else "")


def search_as_json(searched: Searched) -> dict[str, Json]:
    """Return the keys that a search adds to the JSON of a review, a press or a click."""
    return {
        "differences": [difference.to_json() for difference in searched.differences],
        "uses_tried": searched.tried,
        "unreached": {path: sorted(lines) for path, lines in sorted(searched.unreached.items())},
    }
