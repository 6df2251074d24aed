"""Damaged copies of a trace, to find out whether a claim can be false at all."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from physics.core.bundle import Names
from physics.core.encoding import Json
from physics.core.trace import RETURNED, End, Ending, Event, Trace

_ODD_VALUES: tuple[Json, ...] = (None, 0, -1, 10**9, "", "?", True, False, [], [1, 0, 0], {})


def mangled(trace: Trace, names: Names) -> Iterator[Trace]:
    """Yield damaged copies of a trace, the coarsest first and always in the same order.

    No copy holds a NaN that the trace did not have.
    """
    if trace.ending.kind != End.RETURNED:
        yield replace(trace, ending=RETURNED)
        ending = trace.ending
        yield replace(trace, ending=Ending(ending.kind, "?", ending.types))
    outs = (replace(trace, out=out) for out in _variants(trace.out))
    variants = _event_variants(list(trace.events), names)
    events = (replace(trace, events=tuple(variant)) for variant in variants)
    for pair in zip_longest(outs, events):
        yield from filter(None, pair)


def _event_variants(events: list[Event], names: Names) -> Iterator[list[Event]]:
    """Yield copies of a list of events: rearranged, with one added, and with a value changed."""
    if events:
        yield from _rearranged(events)
    extras = [Event("act", name, {}) for name in names.acts]
    extras += [Event("value", name, value) for name in names.values for value in _ODD_VALUES]
    for extra in [*extras, Event("utterance", None, "?"), Event("utterance", None, "")]:
        yield [*events, extra]
        yield [extra, *events]
    for number in _sample_positions(len(events)):
        for value in _variants(events[number].value):
            yield [*events[:number], replace(events[number], value=value), *events[number + 1 :]]


def _variants(value: Json) -> Iterator[Json]:
    """Yield copies of a value with one part changed, breadth first."""
    queue: deque[tuple[list[Json], Json]] = deque([([], value)])
    visited = []
    while queue:
        path, part = queue.popleft()
        visited.append(path)
        yield from (_replace_at(value, path, change) for change in _changes(part))
        if not path:
            yield from _ODD_VALUES
        if isinstance(part, dict):
            queue.extend(([*path, key], item) for key, item in part.items())
        elif type(part) is list:
            queue.extend(([*path, number], part[number]) for number in _sample_positions(len(part)))
    for path in visited[1:]:
        yield from (_replace_at(value, path, odd_value) for odd_value in _ODD_VALUES)


def _changes(part: Json) -> Iterator[Json]:
    """Yield altered versions of one value, of the same type."""
    if isinstance(part, bool):
        yield not part
    elif isinstance(part, int | float):
        yield from (part + 1, part - 1, -part, 0, 10**9, -(10**9))
    elif isinstance(part, str):
        yield from ("", part + "?", part[1:], part[::-1], part.swapcase(), (part or "?")[:99] * 99)
    elif isinstance(part, list):
        yield from _rearranged(part)
        yield [*part, 0]
    elif isinstance(part, dict):
        yield {**part, "?": 0}
        for dropped in list(part)[:8]:
            yield {key: item for key, item in part.items() if key != dropped}


def _rearranged(items: list[Json]) -> Iterator[list[Json]]:
    """Yield six copies of a list, each altered in its own way.

    They are empty, reversed, without the first item, without the last, doubled, and filled with the
    first item.
    """
    yield from ([], items[::-1], items[1:], items[:-1], items * 2, items[:1] * len(items))


def _sample_positions(length: int) -> list[int]:
    """Return the first, middle and last positions of a list of this length."""
    return sorted({0, length // 2, length - 1}) if length else []


def _replace_at(value: Json, path: list[Json], part: Json) -> Json:
    """Return a copy of a value in which the part at `path` is replaced."""
    if not path:
        return part
    copy = value.copy()
    copy[path[0]] = _replace_at(value[path[0]], path[1:], part)
    return copy
