"""For a body that converses: a line holds its fixtures and a stimulus for each turn."""

from pathlib import Path

from physics.carriers import Carrier, Exchange
from physics.carriers.meter import meter
from physics.data.bundle import Bundle, Claim, Runnable
from physics.data.encoding import Json, encode
from physics.data.errors import Unknown
from physics.data.trace import Ending, Event
from physics.sandbox.protocol import UNKNOWN, USAGE
from physics.sandbox.serve import Answer, note


class Scripted:
    """A carrier whose one step is all the steps of another, so that `run` sees no difference."""

    def __init__(self, carrier: Carrier) -> None:
        self._carrier = carrier

    def claims(self, bundle: Bundle) -> list[Claim]:
        return self._carrier.claims(bundle)

    def compile(self, bundle: Bundle) -> Runnable:
        return self._carrier.compile(bundle)

    def load(self, runnable: Runnable, folder: Path) -> None:
        self._carrier.load(runnable, folder)

    def open(self, runnable: Runnable, given: Json) -> "_Script":
        return _Script(self._carrier.open(runnable, given["given"]), given["stimuli"])


class _Script:
    def __init__(self, exchange: Exchange, stimuli: list[Json]) -> None:
        self._exchange = exchange
        self._stimuli = stimuli

    def step(self, stimulus: Json) -> list[Event]:
        return [event for each in self._stimuli for event in self._exchange.step(each)]

    def close(self) -> tuple[Json, Ending]:
        return self._exchange.close()


def metered(answer: Answer) -> Answer:
    """Note what each contact used, even one that ends unknown after some of its turns."""

    def with_usage(line: bytes) -> bytes:
        meter.clear()
        try:
            data = answer(line)
        except Unknown as unknown:
            data = note(UNKNOWN, unknown.cause.encode(errors="replace"))
        return note(USAGE, encode(dict(meter))) + data

    return with_usage
