"""The role that runs a body: a line of fixtures in, a trace out."""

import os
from pathlib import Path

from physics.carriers import Carrier, find_carrier
from physics.carriers.emit import recorder
from physics.model.bundle import Runnable
from physics.model.encoding import Json, decode
from physics.model.trace import End, Ending, Trace
from physics.run import run
from physics.sandbox.protocol import BLOB, FAILED, OUT_OF_MEMORY
from physics.sandbox.serve import Answer, note

_STARVED = b'{"ending":{"detail":"memory_mb","kind":"overran"}'


def load(config: Json, folder: Path) -> Answer:
    runnable = Runnable.from_json(config["runnable"])
    carrier = find_carrier(runnable.carrier)
    carrier.load(runnable, folder)
    most_bytes = config["trace_mb"] * 2**20
    if not runnable.converses:
        return _answering(runnable, carrier, most_bytes)
    from physics.workers.conversing import Scripted, metered

    return metered(_answering(runnable, Scripted(carrier), most_bytes))


def _answering(runnable: Runnable, carrier: Carrier, most_bytes: float) -> Answer:
    unbuilt = Trace(ending=Ending(End.UNBUILT, "because its world failed")).encode()
    too_long = Trace(ending=Ending(End.OVERRAN, "trace_mb")).encode()

    def answer(line: bytes) -> bytes:
        if line == FAILED:
            return unbuilt
        try:
            trace = run(runnable, decode(line), carrier=carrier).encode()
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        if trace.startswith(_STARVED):
            os._exit(OUT_OF_MEMORY)
        if not recorder.blobs:
            return too_long if len(trace) > most_bytes else trace
        blobs, recorder.blobs = recorder.blobs, []
        if len(trace) + sum(map(len, blobs)) > most_bytes:
            return too_long
        return b"".join(note(BLOB, blob) for blob in blobs) + trace

    return answer
