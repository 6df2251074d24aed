"""Cut a trace down to the events that a reader of the report needs."""

from collections.abc import Collection, Sequence
from math import isfinite

from physics.core.encoding import Json
from physics.core.trace import Event, Trace
from physics.core.words import truncate
from physics.views.report.wording import FIELD_CHARACTERS, VALUE_CHARACTERS, fields_text, value_text

WHOLE_UP_TO = 200
AROUND = 30
"""A longer trace keeps this many events at each end, and on each side of a fault."""

BLOBS = 12
"""It also keeps this many events with a blob, evenly spread, and the last one before each fault."""


def excerpt(trace: Trace, faults: Collection[int]) -> Json:
    """Return a trace's ending, its output and its chosen events. `faults` are numbers of events."""
    events = trace.events
    return {
        "length": len(events),
        "events": [_event(number, events[number]) for number in _events_to_show(events, faults)],
        "ending": truncate(str(trace.ending), VALUE_CHARACTERS),
        "out": None if trace.out is None else fields_text(trace.out),
    }


def _events_to_show(events: Sequence[Event], faults: Collection[int]) -> Sequence[int]:
    """Return the numbers of the events to show, in order."""
    numbers = range(len(events))
    if len(events) <= WHOLE_UP_TO:
        return numbers
    blobs = [number for number in numbers if events[number].blob]
    chosen = {
        *numbers[:AROUND],
        *numbers[-AROUND:],
        *blobs[:: len(blobs) // BLOBS + 1],
        *blobs[-1:],
    }
    for fault in faults:
        chosen.update(numbers[max(0, fault - AROUND) : fault + AROUND + 1])
        chosen.update([number for number in blobs if number <= fault][-1:])
    return sorted(chosen)


def _event(number: int, event: Event) -> Json:
    """Describe one event, with its long values cut short."""
    shown: Json = {"number": number, "kind": event.kind}
    if event.name is not None:
        shown["name"] = truncate(event.name, FIELD_CHARACTERS)
    if event.kind == "utterance" and isinstance(event.value, str):
        shown["text"] = truncate(event.value, VALUE_CHARACTERS)
    elif event.value not in (None, {}):
        shown["text"] = value_text(event.value, FIELD_CHARACTERS)
    if event.at is not None and abs(event.at) < 2**53 and isfinite(event.at):
        shown["at"] = event.at
    if isinstance(event.blob, str):
        shown["blob"] = event.blob
    return shown
