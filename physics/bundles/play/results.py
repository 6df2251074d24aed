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
    """What became of a step. After any fate but `TAKEN`, its branch takes no more steps."""

    TAKEN = "taken"
    ENDED = "ended"  # The body or the world failed on the step.
    FULL = "full"  # The step took the trace past `trace_mb`.
    UNKNOWN = "unknown"  # The step was sent, and nobody can tell whether it was taken.


@dataclass(frozen=True)
class Step:
    """One stimulus of a play, with what became of it and the events that it caused."""

    number: int
    stimulus: Json
    """For step 0, which starts the contact, this is the setup."""
    fate: Fate
    events: tuple[Event, ...] = ()
    note: str = ""
    blobs: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)
    """This has the bytes that the step's events name, by id."""

    def to_json(self) -> Json:
        """Return the step as JSON, without the bytes of its blobs."""
        events = [event.to_json() for event in self.events]
        facts = {"number": self.number, "stimulus": self.stimulus, "fate": self.fate.value}
        return {**facts, "note": self.note, "events": events}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Rebuild a step from what `to_json` returned."""
        events = tuple(Event(**event) for event in value["events"])
        return cls(value["number"], value["stimulus"], Fate(value["fate"]), events, value["note"])


def setup_of(steps: Sequence[Step], *, whole: bool = False) -> Json:
    """Return the setup that plays these steps: the first step's, with the rest as its stimuli.

    Unless `whole`, steps that overfilled the trace or whose fate is unknown are left out.
    """
    first, *rest = steps
    kept = (step for step in rest if whole or step.fate in (Fate.TAKEN, Fate.ENDED))
    return {**first.stimulus, STIMULI: [step.stimulus for step in kept]}


@dataclass(frozen=True)
class Observation:
    """A world's answer to a query, with the events and blobs that it emitted while answering."""

    value: Json
    events: tuple[Event, ...] = ()
    blobs: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    def to_json(self) -> Json:
        """Return the value and the events as JSON, without the bytes of the blobs."""
        return {"value": self.value, "events": [event.to_json() for event in self.events]}


@dataclass(frozen=True)
class Recording:
    """One closed branch of a play, with the outcome of diffing it against the claims."""

    id: str
    steps: int
    fate: Fate
    pressed: Pressed

    def to_json(self) -> Json:
        """Return the recording's id, length and fate as JSON, merged with its outcome."""
        fields = {"recording": self.id, "steps": self.steps, "fate": self.fate.value}
        return {**fields, **self.pressed.to_json()}
