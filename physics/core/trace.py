"""What one contact did, and how it ended."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from physics.core.encoding import Json, decode, encode, plain


class End(StrEnum):
    RETURNED = "returned"
    RAISED = "raised"
    UNBUILT = "unbuilt"  # the scenario's world did not build, so the body never ran
    EXITED = "exited"
    CRASHED = "crashed"
    UNSTORABLE = "unstorable"
    OVERRAN = "overran"
    GARBLED = "garbled"  # the body wrote over its worker's answer
    MALFORMED = "malformed"  # the body answered, and not in the form that its carrier asks for
    WORLD_FAILED = "world-failed"  # a stepped world raised or crashed on the way


@dataclass(frozen=True, slots=True)
class Ending:
    kind: str
    detail: str = ""
    types: tuple[str, ...] = ()
    """For an exception: the name of its class, then those of its bases."""

    def __str__(self) -> str:
        what = ": ".join(filter(None, [*self.types[:1], self.detail]))
        return f"{self.kind} {what}".strip()


class Ended(Exception):
    """Takes an ending from deep in a carrier to its `close`."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


RETURNED = Ending(End.RETURNED)
EVENT_KINDS = ("act", "value", "utterance")

PNG = b"\x89PNG\r\n\x1a\n"
"""How a blob begins that can be shown as an image."""


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    name: str | None = None
    value: Json = None
    blob: str | None = None
    """The id of a stored object, such as an image, that goes with the event."""
    at: float | None = None
    """In a stepped contact: the world's own time."""

    def __getitem__(self, key: str) -> Json:
        return getattr(self, key)

    def to_json(self) -> Json:
        keys = ("kind", "name", "value", "blob", "at")
        return {key: value for key in keys if (value := getattr(self, key)) is not None}

    def __str__(self) -> str:
        value = None if self.value in (None, {}) else repr(self.value)
        return " ".join(filter(None, [self.kind, self.name, value]))


PLAIN_ENDING = b'{"ending":{"kind":"returned"},'
"""How the encoding of every trace that returned begins."""
_PLAIN_START = PLAIN_ENDING + b'"events":[],"out":'


@dataclass(frozen=True, slots=True)
class Trace:
    events: tuple[Event, ...] = ()
    out: Json = None
    ending: Ending = RETURNED

    @property
    def acts(self) -> list[Event]:
        return [event for event in self.events if event.kind == "act"]

    @property
    def utterances(self) -> list[str]:
        return [event.value for event in self.events if event.kind == "utterance"]

    @property
    def values(self) -> dict[str | None, Json]:
        """The last that was reported of each value."""
        return {event.name: event.value for event in self.events if event.kind == "value"}

    def __getitem__(self, key: str) -> Json:
        return getattr(self, key)

    def to_json(self) -> Json:
        events = [event.to_json() for event in self.events]
        return {"events": events, "out": self.out, "ending": plain(self.ending)}

    def encode(self) -> bytes:
        if self.ending is RETURNED and not self.events:
            return b"%b%b}" % (_PLAIN_START, encode(self.out))
        return encode(self.to_json())

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Never raises: these bytes came from a body's process, and nonsense is an ending."""
        try:
            if data.startswith(_PLAIN_START) and data.endswith(b"}"):
                return cls((), decode(data[len(_PLAIN_START) : -1]))
            return cls.from_json(decode(data))
        except (ValueError, TypeError, KeyError, AttributeError):
            return cls(ending=Ending(End.GARBLED, "its worker's answer is not a trace"))

    @classmethod
    def from_json(cls, value: Json) -> Self:
        events = tuple(Event(**event) for event in value["events"])
        if not all(e.kind in EVENT_KINDS and isinstance(e.name, str | None) for e in events):
            raise ValueError("an event is an act, a value or an utterance, named by text")
        if not all(isinstance(event.at, int | float | None) for event in events):
            raise ValueError("an event's time is a number")
        ending = value["ending"]
        types = tuple(map(str, ending.get("types", ())))
        detail = str(ending.get("detail", ""))
        return cls(events, value["out"], Ending(End(ending["kind"]).value, detail, types))
