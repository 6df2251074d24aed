"""The body's end of a stepped contact. `physics/sandbox/pair.py` describes the lines."""

import os
from contextlib import suppress
from pathlib import Path

from physics.carriers import Exchange, find_carrier
from physics.carriers.emit import recorder
from physics.carriers.scripted import metered
from physics.data.bundle import Runnable
from physics.data.encoding import Json, Unstorable, decode, encode, require_plain
from physics.data.errors import Unknown
from physics.data.trace import RETURNED, End, Ending, Trace
from physics.sandbox.protocol import OUT_OF_MEMORY
from physics.sandbox.serve import Answer
from physics.sandbox.wire import Wire


def load(config: Json, folder: Path) -> Answer:
    runnable = Runnable.from_json(config["runnable"])
    answer = SteppedBody(runnable, folder).answer
    return metered(answer) if runnable.converses else answer


class SteppedBody:
    def __init__(self, runnable: Runnable, folder: Path) -> None:
        self._runnable = runnable
        self._carrier = find_carrier(runnable.carrier)
        self._carrier.load(runnable, folder)
        self._wire = Wire()
        self._given: Json = None
        self._exchange: Exchange | None = None

    def answer(self, line: bytes) -> bytes:
        """Answer the world until it has no more to say. Then say whether the body has failed."""
        asked, unknown, steps = decode(line), None, 0
        if "given" in asked:
            self._given, self._exchange = asked["given"], None
        while stimulus := self._wire.receive():
            try:
                if (steps := steps + 1) > asked.get("most_steps", steps):
                    raise Unknown(asked["or_else"])
                self._wire.send(self._step(decode(stimulus)))
            except Unknown as error:
                unknown = error
                self._wire.send(encode(None))
            except MemoryError:
                os._exit(OUT_OF_MEMORY)
        if unknown:
            raise unknown
        return (self._close() if asked.get("close") or self._has_failed else Trace()).encode()

    def _step(self, stimulus: Json) -> bytes:
        self._exchange = self._exchange or self._carrier.open(self._runnable, self._given)
        events = self._exchange.step(stimulus)
        recorder.blobs.clear()  # only the world's reach the trace
        return encode(None if self._has_failed else [(e.kind, e.name, e.value) for e in events])

    @property
    def _has_failed(self) -> bool:
        return getattr(self._exchange, "ending", RETURNED).kind != End.RETURNED

    def _close(self) -> Trace:
        """A body's own `out` is kept only beside a failure, which it may explain."""
        exchange, self._exchange = self._exchange, None
        out, ending = exchange.close() if exchange else (None, RETURNED)
        if ending == Ending(End.OVERRAN, "memory_mb"):
            os._exit(OUT_OF_MEMORY)
        if ending.kind == End.RETURNED:
            return Trace()
        with suppress(Unstorable):
            require_plain(out)
            return Trace((), out, ending)
        return Trace(ending=ending)
