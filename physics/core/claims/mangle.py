"""Damaged copies of a trace, to find out whether a claim can be false at all."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from physics.core.bundle import Names
from physics.core.encoding import Json
from physics.core.trace import RETURNED, End, Ending, Event, Trace

_STRANGERS: tuple[Json, ...] = (None, 0, -1, 10**9, "", "?", True, False, [], [1, 0, 0], {})


def mangled(trace: Trace, names: Names) -> Iterator[Trace]:
    """Always the same copies in the same order, the coarsest first. None holds a new NaN."""
    if trace.ending.kind != End.RETURNED:
        yield replace(trace, ending=RETURNED)
        ending = trace.ending
        yield replace(trace, ending=Ending(ending.kind, "?", ending.types))
    outs = (replace(trace, out=out) for out in _variants(trace.out))
    events = (replace(trace, events=tuple(e)) for e in _event_variants(list(trace.events), names))
    for pair in zip_longest(outs, events):
        yield from filter(None, pair)


def _event_variants(events: list[Event], names: Names) -> Iterator[list[Event]]:
    if events:
        yield from _rearranged(events)
    extras = [Event("act", name, {}) for name in names.acts]
    extras += [Event("value", name, value) for name in names.values for value in _STRANGERS]
    for extra in [*extras, Event("utterance", None, "?"), Event("utterance", None, "")]:
        yield [*events, extra]
        yield [extra, *events]
    for number in _some(len(events)):
        for value in _variants(events[number].value):
            yield [*events[:number], replace(events[number], value=value), *events[number + 1 :]]


def _variants(value: Json) -> Iterator[Json]:
    """Copies of a value with one part changed, breadth first."""
    queue: deque[tuple[list[Json], Json]] = deque([([], value)])
    visited = []
    while queue:
        path, part = queue.popleft()
        visited.append(path)
        yield from (_with(value, path, change) for change in _changes(part))
        if not path:
            yield from _STRANGERS
        keys = part if isinstance(part, dict) else _some(len(part)) if type(part) is list else ()
        queue.extend(([*path, key], part[key]) for key in keys)
    for path in visited[1:]:
        yield from (_with(value, path, stranger) for stranger in _STRANGERS)


def _changes(part: Json) -> Iterator[Json]:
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
        yield from ({k: v for k, v in part.items() if k != key} for key in list(part)[:8])


def _rearranged(items: list[Json]) -> Iterator[list[Json]]:
    yield from ([], items[::-1], items[1:], items[:-1], items * 2, items[:1] * len(items))


def _some(length: int) -> list[int]:
    return sorted({0, length // 2, length - 1}) if length else []


def _with(value: Json, path: list[Json], part: Json) -> Json:
    if not path:
        return part
    copy = value.copy()
    copy[path[0]] = _with(value[path[0]], path[1:], part)
    return copy
