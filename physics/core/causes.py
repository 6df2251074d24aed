"""Telling which failing tests have one cause, and cutting a failure down to what people read."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from physics.core.ids import hash_value, short
from physics.core.test_results import function_of
from physics.core.words import abbreviate_list, pluralize, truncate

FAILURE_LINES = 10
LINE_CHARACTERS = 200
NAMES_SHOWN = 3
EDITS_SHOWN = 5

_Item = TypeVar("_Item")
_place = re.compile(r"[\w./@-]+\.[A-Za-z]\w*:\d+")
_exception = re.compile(r"\b(?!Assertion)\w*(?:Error|Exception)\b")
_stack_frame = re.compile(r"\s*(at |\u276f |>?\s*\d*\s*\| )")
_varying = re.compile(r"\ngoroutine \d+.*|0x[0-9a-f]+| \(\d+(\.\d+s)?\)", re.DOTALL)
"""This matches what differs between two reports of one error: stacks, addresses and thread ids."""


def error_of(name: str, failure: str) -> tuple[str, str]:
    """Return a failure's error and the place that raised it, free of the name of its test.

    An exception that is raised in the test's own file has no place, since every test that uses a
    missing name raises the same one at a line of its own. A failed assertion keeps its place.
    """
    path, _, title = name.partition("::")
    for spelling in filter(None, (title, title.rpartition("::")[2])):
        failure = re.sub(rf"(?<![\w./]){re.escape(spelling)}(?![\w./])", "", failure)
    lines = _varying.sub("", failure).splitlines()
    places = _place.findall(failure) or [""]
    # A traceback with marked error lines ends at the innermost call. Other stacks start there.
    marked = [line for line in lines if _is_marked(line)]
    place = places[-1] if marked else places[0]
    error = "\n".join(marked or [line for line in lines if not _stack_frame.match(line)]).strip()
    is_own = path.rpartition("/")[2] == place.rpartition(":")[0].rpartition("/")[2]
    is_raised = _exception.search(error.partition("\n")[0]) and "expect(" not in error
    return error, "" if is_own and is_raised else place


def _is_marked(line: str) -> bool:
    """Return whether a line of a traceback is marked as part of the error, with an `E`."""
    return line.lstrip().startswith("E  ")


def causes_of(signs: Sequence[Iterable[Hashable]], names: Sequence[str]) -> list[str]:
    """Return an id of the cause of each failure. Failures that share any sign get the same id.

    `signs` has the signs of each failure, such as its error, and `names` has its test.
    """
    leaders = list(range(len(signs)))

    def leader_of(number: int) -> int:
        """Return the position of the first failure that is known to share this one's cause."""
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    first_with: dict[Hashable, int] = {}
    for number, own_signs in enumerate(signs):
        for sign in own_signs:
            pair = leader_of(number), leader_of(first_with.setdefault(sign, number))
            leaders[max(pair)] = min(pair)
    firsts = map(leader_of, range(len(signs)))
    return [short(hash_value("cause", [names[first], first])) for first in firsts]


def reading_order(name: str) -> tuple[str, bool, str]:
    """Return a key that sorts tests by name, but each after its own cases.

    Where a test has cases, its own failure often says only that they failed.
    """
    return function_of(name), name == function_of(name), name


def grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    """Return the items in groups that have equal keys, in the order of their first members."""
    groups: dict[Hashable, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def others_line(names: Sequence[str]) -> str:
    """Count and name the tests that share the first one's cause. Return "" if there are none."""
    first, *others = dict.fromkeys(names)
    if not others:
        return ""
    same_file = first.partition("::")[0] + "::"
    shown = (truncate(name.removeprefix(same_file), LINE_CHARACTERS // 2) for name in others)
    count = pluralize(len(others), "more test")
    return f"With the same cause, {count}: {abbreviate_list(shown, NAMES_SHOWN)}"


def key_lines(failure: str, most: int = FAILURE_LINES) -> str:
    """Cut a failure down to about `most` lines.

    They keep its error, where that was raised, and its last lines, which may hold a diagnosis.
    """
    lines = [line for line in failure.rstrip().splitlines() if line.strip() not in ("", "E")]
    if len(lines) > most:
        error = next((number for number, line in enumerate(lines) if _is_marked(line)), 0)
        if error > 4:  # Of a long traceback, the test's call and the innermost call say the most.
            lines = [*lines[:2], "…", *lines[error - 2 :]]
    end = max(1, len(lines) - most // 5)
    start = first_lines("\n".join(lines[:end]), most - most // 5)
    return "\n".join([start, *(truncate(line, LINE_CHARACTERS) for line in lines[end:])])


def first_lines(text: str, most: int) -> str:
    """Return the first lines of a text, each cut to a readable length, and a count of the rest."""
    lines = text.splitlines()
    if len(lines) > most + 1:
        lines[most:] = [f"… and {len(lines) - most:,} more lines"]
    return "\n".join(truncate(line, LINE_CHARACTERS) for line in lines)
