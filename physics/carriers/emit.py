"""For Python bodies and stepped worlds: emit acts, values and utterances as they happen.

    from physics import emit

    emit.act("refund", amount=30)
    emit.value("balance", 70)
    emit.say("Your refund is on its way.")

Outside a contact these do nothing, so a body can also be run and tested on its own.
"""

from collections.abc import Callable

from physics.core.encoding import Json, Unstorable, decode, encode, require_plain
from physics.core.ids import hash_bytes
from physics.core.trace import Event

__all__ = ["act", "say", "value"]


class Recorder:
    """The events and blobs that the running contact has emitted."""

    def __init__(self) -> None:
        self.events: list[Event] | None = None
        self.blobs: list[bytes] = []
        self.unstorable: str | None = None
        self.clock: Callable[[], float | None] = lambda: None

    def add(self, kind: str, name: str | None, content: Json, blob: bytes | None = None) -> None:
        """Record an event at the current virtual time. Outside a contact, do nothing.

        Any `blob` is kept with it. Content that cannot be stored is not recorded, and is noted in
        `unstorable` instead. Raise `TypeError` if the clock gives neither a number nor None.
        """
        if self.events is None:
            return
        if type(at := self.clock()) not in (int, float, type(None)):
            raise TypeError(f"`now` must be an int or a float, and is {at!r:.60}")
        try:
            require_plain(content)
        except Unstorable as error:
            # The error is kept and not raised, so that a body's own `except` cannot hide it.
            place = f"events[{len(self.events)}].value{error.place}"
            self.unstorable = self.unstorable or f"{place} holds {error.what}"
            return
        if blob is not None:
            self.blobs.append(bytes(blob))
        identity = None if blob is None else hash_bytes("object", self.blobs[-1])
        # The content is copied, so that changing it later does not change the event.
        self.events.append(Event(kind, name, decode(encode(content)), identity, at))


recorder = Recorder()


def act(name: str, /, **slots: Json) -> None:
    """Emit an act with its slots. `name` is one of the `acts` in `names.yaml`."""
    recorder.add("act", str(name), slots)


def value(name: str, content: Json = None, *, blob: bytes | None = None) -> None:
    """Emit a value. `name` is one of the `values` in `names.yaml`.

    A blob, such as an image, is stored beside the trace.
    """
    recorder.add("value", str(name), content, blob)


def say(text: str) -> None:
    """Emit an utterance: text that the body says to its caller."""
    recorder.add("utterance", None, text)
