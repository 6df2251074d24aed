"""Carriers that wrap another, so that a contact of many steps is one step to the `run` organ."""

from contextlib import suppress
from pathlib import Path

from physics.carriers import Exchange, Opener, find_carrier
from physics.carriers.emit import recorder
from physics.carriers.meter import meter
from physics.core.bundle import Runnable
from physics.core.encoding import Json, Unstorable, decode, encode, require_plain
from physics.core.errors import Unknown
from physics.core.trace import RETURNED, End, Ending, Event
from physics.execution import inside
from physics.execution.wire import Wire


def load_carrier(runnable: Runnable, folder: Path, place: str = "") -> Opener:
    """Load the body in `folder` with its carrier, and return what opens contacts with it.

    That is the carrier itself, or an adapter around it if the stimuli come from a stepped world or
    a script. `place` is the carrier's `module:class`, if that is already known.
    """
    carrier = find_carrier(runnable.carrier, place)
    carrier.load(runnable, folder)
    if inside.wire is not None:
        return Wired(carrier)
    return Scripted(carrier) if runnable.converses else carrier


class Scripted:
    """An adapter that plays a fixed list of stimuli to a conversing body, one for each turn."""

    def __init__(self, carrier: Opener) -> None:
        self._carrier = carrier

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        """Start a contact from the fixtures in `given["given"]`, and return this adapter.

        `step` later plays the stimuli in `given["stimuli"]`.
        """
        self._exchange = self._carrier.open(runnable, given["given"])
        self._stimuli = given["stimuli"]
        return self

    def step(self, stimulus: Json) -> list[Event]:
        """Send the body every scripted stimulus in place of `stimulus`, and return all events."""
        return [event for turn in self._stimuli for event in self._exchange.step(turn)]

    def close(self) -> tuple[Json, Ending]:
        """End the wrapped contact, and return its `out` and its ending."""
        return self._exchange.close()


class Wired:
    """An adapter for a body whose stimuli come from a stepped world, which writes the trace.

    Its `given` is the body's part of a line, as `physics/execution/pair.py` describes. The inner
    exchange lasts from line to line, so that a seat can step it by hand.
    """

    def __init__(self, carrier: Opener) -> None:
        self._carrier = carrier
        self._wire = Wire()
        self._exchange: Exchange | None = None

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        """Take `given` as the next request for the body, and return this adapter.

        A request with fixtures makes the next stimulus start a new contact. Any other continues the
        current one.
        """
        self._runnable, self._request = runnable, given
        if "given" in given:
            self._given, self._exchange = given["given"], None
        if runnable.converses:
            meter["calls"] += 0  # Reporting a count releases reserved calls that were never made.
        return self

    def step(self, stimulus: Json) -> list[Event]:
        """Pass each stimulus from the world to the body, and send the body's events back.

        Once the world sends no more, return an empty list. Raise `Unknown` at that point if the
        body raised it, or if the world took more steps than the request allows. `stimulus` is
        ignored.
        """
        unknown, steps = None, 0
        while line := self._wire.receive():
            try:
                steps += 1
                if steps > self._request.get("most_steps", steps):
                    raise Unknown(self._request["or_else"])
                self._wire.send(self._answer(decode(line)))
            except Unknown as error:
                unknown = error
                self._wire.send(encode(None))
        if unknown:
            raise unknown
        return []

    def _answer(self, stimulus: Json) -> bytes:
        """Send the body one stimulus, and return its encoded events.

        If the body fails, return an encoded None. The contact is started if it has not been. Any
        blobs that the body emits are dropped.
        """
        self._exchange = self._exchange or self._carrier.open(self._runnable, self._given)
        events = self._exchange.step(stimulus)
        recorder.blobs.clear()  # Only the world's blobs go into the trace.
        if self._has_failed:
            return encode(None)
        return encode([(event.kind, event.name, event.value) for event in events])

    @property
    def _has_failed(self) -> bool:
        """Return whether the body's current contact has ended other than by returning."""
        return getattr(self._exchange, "ending", RETURNED).kind != End.RETURNED

    def close(self) -> tuple[Json, Ending]:
        """End the body's contact if it failed or the request says so, and return `out` and ending.

        The `out` is given only with a failure, to explain it, and only if it can be stored. A
        contact that stays open gives None and `RETURNED`.
        """
        if not (self._exchange and (self._request.get("close") or self._has_failed)):
            return None, RETURNED
        out, ending = self._exchange.close()
        self._exchange = None
        if ending.kind == End.RETURNED:
            return None, RETURNED
        with suppress(Unstorable):
            require_plain(out)
            return out, ending
        return None, ending
