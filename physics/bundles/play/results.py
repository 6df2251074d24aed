"""What a seat sees when it steps a contact by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from physics.core.encoding import Json
from physics.core.results import Pressed
from physics.core.scenario import STIMULI
from physics.core.trace import Event


class Fate(StrEnum):
    """What became of a step. After any but the first, its branch takes no more."""

    TAKEN = "taken"
    ENDED = "ended"  # the body or the world failed on it
    FULL = "full"  # it took the trace past `trace_mb`
    UNKNOWN = "unknown"  # it was sent, and whether it was taken cannot be told


@dataclass(frozen=True)
class Step:
    number: int
    stimulus: Json
    """For step 0, which starts the contact: the setup."""
    fate: Fate
    events: tuple[Event, ...] = ()
    note: str = ""
    blobs: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)
    """The bytes that its events name, by id."""

    def to_json(self) -> Json:
        events = [event.to_json() for event in self.events]
        facts = {"number": self.number, "stimulus": self.stimulus, "fate": self.fate.value}
        return {**facts, "note": self.note, "events": events}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        events = tuple(Event(**event) for event in value["events"])
        return cls(value["number"], value["stimulus"], Fate(value["fate"]), events, value["note"])


def setup_of(steps: Sequence[Step], *, whole: bool = False) -> Json:
    """The setup that plays these steps. Unless `whole`, it has only those that can be repeated."""
    first, *rest = steps
    kept = (step for step in rest if whole or step.fate in (Fate.TAKEN, Fate.ENDED))
    return {**first.stimulus, STIMULI: [step.stimulus for step in kept]}


@dataclass(frozen=True)
class Observation:
    value: Json
    events: tuple[Event, ...] = ()
    blobs: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    def to_json(self) -> Json:
        return {"value": self.value, "events": [event.to_json() for event in self.events]}


@dataclass(frozen=True)
class Recording:
    """One branch of a play, closed and held against the claims."""

    id: str
    steps: int
    fate: Fate
    pressed: Pressed

    def to_json(self) -> Json:
        mine = {"recording": self.id, "steps": self.steps, "fate": self.fate.value}
        return {**mine, **self.pressed.to_json()}
