"""Narrow a range in which something differs down to one execution."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any

from physics import Setups, Unknown, Workspace
from physics.core.delta import Delta

from .derived import derive
from .profiles import Setup

EQUIVALENCE = "runtime-equivalence"

# Each round starts the body again, so few rounds matter more than few executions: a whole shard
# takes four.
PARTS = 16


@dataclass(frozen=True)
class Mismatch:
    """One execution on which an engine departs from the reference."""

    setup: Setup
    delta: Delta
    """The delta is on the record, so `physics mint` can freeze this execution alone."""
    place: str
    fields: list[tuple[str, Any, Any]]
    """Each item is a field of the first wrong event: its name, its value and the reference's."""


def parts(setup: Setup) -> list[Setup]:
    """Split a range into at most 16 smaller ranges that cover it.

    Each samples one execution. That is too few for the statistical gates to select it, and enough
    for a range of one execution to hold its records whole.
    """
    start, count = setup["start"], setup["count"]
    bounds = sorted({start + part * count // PARTS for part in range(PARTS + 1)})
    return [
        setup | {"start": low, "count": high - low, "sample": 1} for low, high in pairwise(bounds)
    ]


def narrow(workspace: Workspace, candidate: str, setup: Setup) -> Mismatch | None:
    """Return the first mismatch in a range, or None if no part of it is red alone."""
    pieces = parts(setup)
    (pressed,) = workspace.press(candidate, setups=Setups(pieces))
    red = {delta.scenario: delta for delta in pressed.deltas if delta.cites == EQUIVALENCE}
    for piece, subject in zip(pieces, Setups(pieces).subjects(), strict=True):
        if delta := red.get(subject.id):
            if piece["count"] > 1:
                return narrow(workspace, candidate, piece)
            out = workspace.show(candidate, scenario=subject.id)["out"]
            return Mismatch(piece, delta, *first_difference(out, derive().reference.solve(piece)))
    if not pressed.deltas and not pressed.is_settled:
        raise Unknown("Some parts of the range had no outcome.", "Try again.")
    return None


def first_difference(out: Any, expected: dict[str, Any]) -> tuple[str, list[tuple[str, Any, Any]]]:
    """Return where an execution first differs from the reference, and that event's fields.

    If every event is right, or the output is too damaged to hold any, say what else is wrong.
    """
    equivalence = derive().equivalence
    (expected_sample,) = expected["sample"]
    execution = f"execution {expected_sample['execution']}"
    with suppress(LookupError, TypeError):
        records = zip_longest(out["sample"][0]["records"], expected_sample["records"])
        for variant, (record, expected_record) in zip(
            derive().layout.VARIANTS, records, strict=False
        ):
            events = zip_longest(record["events"], expected_record["events"], fillvalue=())
            for number, (event, expected_event) in enumerate(events, start=1):
                if event != expected_event:
                    fields = list(zip_longest(equivalence.FIELD_NAMES, event, expected_event))
                    return f"{execution} ({variant}), event {number}", fields
    return (
        f"{execution}: {next(equivalence.in_value('out', out, expected), 'no field differs')}",
        [],
    )
