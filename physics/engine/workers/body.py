"""The role that runs a body: a line of fixtures in, a trace out."""

import os
from pathlib import Path

from physics.carriers import Carrier, find_carrier
from physics.carriers.emit import recorder
from physics.data.bundle import Runnable
from physics.data.encoding import Json, decode
from physics.data.trace import End, Ending, Trace
from physics.run import run
from physics.sandbox.protocol import BLOB, FAILED, OUT_OF_MEMORY
from physics.sandbox.serve import Answer, note

_STARVED = b'{"ending":{"detail":"memory_mb","kind":"overran"}'
_TOO_LONG = Trace(ending=Ending(End.OVERRAN, "trace_mb")).encode()


def load(config: Json, folder: Path) -> Answer:
    runnable = Runnable.from_json(config["runnable"])
    carrier = find_carrier(runnable.carrier)
    carrier.load(runnable, folder)
    most_bytes = config["trace_mb"] * 2**20
    if not runnable.converses:
        return _answering(runnable, carrier, most_bytes)
    from physics.carriers.scripted import Scripted, metered

    return metered(_answering(runnable, Scripted(carrier), most_bytes))


def _answering(runnable: Runnable, carrier: Carrier, most_bytes: float) -> Answer:
    unbuilt = Trace(ending=Ending(End.UNBUILT, "because its world failed")).encode()

    def answer(line: bytes) -> bytes:
        if line == FAILED:
            return unbuilt
        try:
            trace = run(runnable, decode(line), carrier=carrier).encode()
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        if trace.startswith(_STARVED):
            os._exit(OUT_OF_MEMORY)
        return with_blobs(trace, most_bytes)

    return answer


def with_blobs(trace: bytes, most_bytes: float) -> bytes:
    """A trace, after the blobs that were emitted with it; if together they are not too long."""
    if not recorder.blobs:
        return _TOO_LONG if len(trace) > most_bytes else trace
    blobs, recorder.blobs = dict.fromkeys(recorder.blobs), []
    if len(trace) + sum(map(len, blobs)) > most_bytes:
        return _TOO_LONG
    return b"".join(note(BLOB, blob) for blob in blobs) + trace
