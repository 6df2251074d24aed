"""The role that runs a body: a line of fixtures in, a trace out."""

import os
from pathlib import Path

from physics.carriers.adapters import for_a_worker
from physics.carriers.emit import recorder
from physics.carriers.meter import meter
from physics.core.bundle import Runnable
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Unknown
from physics.core.trace import End, Ending, Trace
from physics.execution.protocol import BLOB, FAILED, OUT_OF_MEMORY, UNKNOWN, USAGE
from physics.execution.serve import Answer, note
from physics.run import run

_STARVED = b'{"ending":{"detail":"memory_mb","kind":"overran"}'
_TOO_LONG = Trace(ending=Ending(End.OVERRAN, "trace_mb")).encode()
_UNBUILT = Trace(ending=Ending(End.UNBUILT, "because its world failed")).encode()


def load(config: Json, folder: Path) -> Answer:
    runnable, most_bytes = Runnable.from_json(config["runnable"]), config["trace_mb"] * 2**20
    carrier = for_a_worker(runnable, folder, config.get("carrier", ""))

    def answer(line: bytes) -> bytes:
        if line == FAILED:
            return _UNBUILT
        try:
            trace = run(runnable, decode(line), carrier=carrier).encode()
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except Unknown as unknown:  # what it used before that still counts
            return _with_usage(note(UNKNOWN, unknown.cause.encode(errors="replace")))
        if trace.startswith(_STARVED):
            os._exit(OUT_OF_MEMORY)
        return _with_usage(with_blobs(trace, most_bytes))

    return answer


def _with_usage(answer: bytes) -> bytes:
    if meter:
        answer = note(USAGE, encode(dict(meter))) + answer
        meter.clear()
    return answer


def with_blobs(trace: bytes, most_bytes: float) -> bytes:
    """A trace, after the blobs that were emitted with it; if together they are not too long."""
    if not recorder.blobs:
        return _TOO_LONG if len(trace) > most_bytes else trace
    blobs, recorder.blobs = dict.fromkeys(recorder.blobs), []
    if len(trace) + sum(map(len, blobs)) > most_bytes:
        return _TOO_LONG
    return b"".join(note(BLOB, blob) for blob in blobs) + trace
