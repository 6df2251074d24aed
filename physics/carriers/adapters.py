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


def for_a_worker(runnable: Runnable, folder: Path, place: str = "") -> Opener:
    """The runnable's carrier, loaded, and wrapped for the way in which its stimuli come."""
    carrier = find_carrier(runnable.carrier, place)
    carrier.load(runnable, folder)
    if inside.wire is not None:
        return Wired(carrier)
    return Scripted(carrier) if runnable.converses else carrier


class Scripted:
    """For a body that converses. It is given its fixtures, and a stimulus for each turn."""

    def __init__(self, carrier: Opener) -> None:
        self._carrier = carrier

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        self._exchange = self._carrier.open(runnable, given["given"])
        self._stimuli = given["stimuli"]
        return self

    def step(self, stimulus: Json) -> list[Event]:
        return [event for each in self._stimuli for event in self._exchange.step(each)]

    def close(self) -> tuple[Json, Ending]:
        return self._exchange.close()


class Wired:
    """For a body whose stimuli come from a stepped world, which writes the trace.

    It is given the body's part of a line, as `physics/execution/pair.py` describes. The inner
    exchange lasts from line to line, so that a seat can step it by hand.
    """

    def __init__(self, carrier: Opener) -> None:
        self._carrier = carrier
        self._wire = Wire()
        self._exchange: Exchange | None = None

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        self._runnable, self._asked = runnable, given
        if "given" in given:
            self._given, self._exchange = given["given"], None
        if runnable.converses:
            meter["calls"] += 0  # so that calls which were set aside and not made are given back
        return self

    def step(self, stimulus: Json) -> list[Event]:
        """Answer the world until it has no more to say."""
        unknown, steps = None, 0
        while line := self._wire.receive():
            try:
                if (steps := steps + 1) > self._asked.get("most_steps", steps):
                    raise Unknown(self._asked["or_else"])
                self._wire.send(self._answer(decode(line)))
            except Unknown as error:
                unknown = error
                self._wire.send(encode(None))
        if unknown:
            raise unknown
        return []

    def _answer(self, stimulus: Json) -> bytes:
        self._exchange = self._exchange or self._carrier.open(self._runnable, self._given)
        events = self._exchange.step(stimulus)
        recorder.blobs.clear()  # only the world's reach the trace
        return encode(None if self._has_failed else [(e.kind, e.name, e.value) for e in events])

    @property
    def _has_failed(self) -> bool:
        return getattr(self._exchange, "ending", RETURNED).kind != End.RETURNED

    def close(self) -> tuple[Json, Ending]:
        """Only whether the body has failed. Its `out` is kept beside a failure, to explain it."""
        if not (self._exchange and (self._asked.get("close") or self._has_failed)):
            return None, RETURNED
        (out, ending), self._exchange = self._exchange.close(), None
        if ending.kind == End.RETURNED:
            return None, RETURNED
        with suppress(Unstorable):
            require_plain(out)
            return out, ending
        return None, ending
