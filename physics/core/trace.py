"""Traces: the record of what one contact did, and of how it ended."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from physics.core.encoding import Json, decode, encode, plain


class End(StrEnum):
    """The ways in which a contact can end."""

    RETURNED = "returned"
    RAISED = "raised"
    UNBUILT = "unbuilt"  # The scenario's world did not build, so the body never ran.
    EXITED = "exited"
    CRASHED = "crashed"
    UNSTORABLE = "unstorable"
    OVERRAN = "overran"
    GARBLED = "garbled"  # The body wrote over its worker's answer.
    MALFORMED = "malformed"  # The body's answer is not in the form that its carrier asks for.
    WORLD_FAILED = "world-failed"  # A stepped world raised or crashed during the contact.


@dataclass(frozen=True, slots=True)
class Ending:
    """How one contact ended: a kind of `End`, with its details."""

    kind: str
    detail: str = ""
    types: tuple[str, ...] = ()
    """For an exception, this holds the name of its class and then those of its bases."""

    def __str__(self) -> str:
        """Return the kind of ending and its details, as in `raised KeyError: 'x'`."""
        what = ": ".join(filter(None, [*self.types[:1], self.detail]))
        return f"{self.kind} {what}".strip()


class Ended(Exception):
    """An exception that carries an ending from deep inside a carrier up to its `close`."""

    def __init__(self, ending: Ending) -> None:
        """Carry this ending."""
        self.ending = ending


RETURNED = Ending(End.RETURNED)
EVENT_KINDS = ("act", "value", "utterance")

PNG = b"\x89PNG\r\n\x1a\n"
"""A blob that starts with these bytes can be shown as an image."""


@dataclass(frozen=True, slots=True)
class Event:
    """An act, a value or an utterance that was emitted during a contact."""

    kind: str
    name: str | None = None
    value: Json = None
    blob: str | None = None
    """This is the id of a stored object, such as an image, that goes with the event."""
    at: float | None = None
    """In a stepped contact, this is the world's own time."""

    def __getitem__(self, key: str) -> Json:
        """Return an attribute by name, so that a claim can write `event["name"]`."""
        return getattr(self, key)

    def to_json(self) -> Json:
        """Return the event's fields, leaving out those that are None."""
        keys = ("kind", "name", "value", "blob", "at")
        return {key: value for key in keys if (value := getattr(self, key)) is not None}

    def __str__(self) -> str:
        """Return the event's kind, followed by its name and value if it has them."""
        value = None if self.value in (None, {}) else repr(self.value)
        return " ".join(filter(None, [self.kind, self.name, value]))


PLAIN_ENDING = b'{"ending":{"kind":"returned"},'
"""The encoding of every trace that returned starts with these bytes."""
_PLAIN_START = PLAIN_ENDING + b'"events":[],"out":'


@dataclass(frozen=True, slots=True)
class Trace:
    """The events, the output and the ending of one contact."""

    events: tuple[Event, ...] = ()
    out: Json = None
    ending: Ending = RETURNED

    @property
    def acts(self) -> list[Event]:
        """Return the events that are acts, in order."""
        return [event for event in self.events if event.kind == "act"]

    @property
    def utterances(self) -> list[str]:
        """Return the texts that the body said, in order."""
        return [event.value for event in self.events if event.kind == "utterance"]

    @property
    def values(self) -> dict[str | None, Json]:
        """Return the last content that was emitted for each named value."""
        return {event.name: event.value for event in self.events if event.kind == "value"}

    def __getitem__(self, key: str) -> Json:
        """Return an attribute by name, so that a claim can write `trace["out"]`."""
        return getattr(self, key)

    def to_json(self) -> Json:
        """Return the trace as the JSON value that is stored."""
        events = [event.to_json() for event in self.events]
        return {"events": events, "out": self.out, "ending": plain(self.ending)}

    def encode(self) -> bytes:
        """Return the trace's canonical bytes, whose hash is its id."""
        if self.ending is RETURNED and not self.events:
            return b"%b%b}" % (_PLAIN_START, encode(self.out))
        return encode(self.to_json())

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Return the trace that these bytes encode, and never raise.

        The bytes came from a body's process, so nonsense becomes a trace that ends as `garbled`.
        """
        try:
            if data.startswith(_PLAIN_START) and data.endswith(b"}"):
                return cls((), decode(data[len(_PLAIN_START) : -1]))
            return cls.from_json(decode(data))
        except (ValueError, TypeError, KeyError, AttributeError):
            return cls(ending=Ending(End.GARBLED, "its worker's answer is not a trace"))

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the trace that `to_json` encoded. Raise if the value has another shape."""
        events = tuple(Event(**event) for event in value["events"])
        if not all(
            event.kind in EVENT_KINDS and isinstance(event.name, str | None) for event in events
        ):
            raise ValueError("an event is an act, a value or an utterance, named by text")
        if not all(isinstance(event.at, int | float | None) for event in events):
            raise ValueError("an event's time is a number")
        ending = value["ending"]
        types = tuple(map(str, ending.get("types", ())))
        detail = str(ending.get("detail", ""))
        return cls(events, value["out"], Ending(End(ending["kind"]).value, detail, types))
