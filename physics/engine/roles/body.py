"""The role that runs a body. It reads a line of fixtures, and answers with a trace."""

import os
from pathlib import Path

from physics.carriers.adapters import load_carrier
from physics.carriers.emit import recorder
from physics.carriers.meter import meter
from physics.core.bundle import Runnable
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Unknown
from physics.core.trace import End, Ending, Trace
from physics.execution.protocol import BLOB, FAILED, OUT_OF_MEMORY, UNKNOWN, USAGE
from physics.execution.serve import Answer, encode_note
from physics.run import run

_OUT_OF_MEMORY_PREFIX = b'{"ending":{"detail":"memory_mb","kind":"overran"}'
_TOO_LONG = Trace(ending=Ending(End.OVERRAN, "trace_mb")).encode()
_UNBUILT = Trace(ending=Ending(End.UNBUILT, "because its world failed")).encode()


def load(config: Json, folder: Path) -> Answer:
    """Load the body's carrier, and return the function that runs one contact."""
    runnable = Runnable.from_json(config["runnable"])
    most_bytes = config["trace_mb"] * 2**20
    carrier = load_carrier(runnable, folder, config.get("carrier", ""))

    def answer(line: bytes) -> bytes:
        """Run the body on encoded fixtures and return its trace. Exit if memory has run out."""
        if line == FAILED:
            return _UNBUILT
        try:
            trace = run(runnable, decode(line), carrier=carrier).encode()
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except Unknown as unknown:  # What the contact used until then still counts.
            return _with_usage(encode_note(UNKNOWN, unknown.cause.encode(errors="replace")))
        if trace.startswith(_OUT_OF_MEMORY_PREFIX):
            os._exit(OUT_OF_MEMORY)
        return _with_usage(with_blobs(trace, most_bytes))

    return answer


def _with_usage(answer: bytes) -> bytes:
    """Put a note of the metered usage, if any, before an answer, and reset the meter."""
    if meter:
        answer = encode_note(USAGE, encode(dict(meter))) + answer
        meter.clear()
    return answer


def with_blobs(trace: bytes, most_bytes: float) -> bytes:
    """Return a trace preceded by its blobs, or an overrun if together they are too large.

    The blobs are taken from the recorder, which is left with none.
    """
    if not recorder.blobs:
        return _TOO_LONG if len(trace) > most_bytes else trace
    blobs = dict.fromkeys(recorder.blobs)
    recorder.blobs = []
    if len(trace) + sum(map(len, blobs)) > most_bytes:
        return _TOO_LONG
    return b"".join(encode_note(BLOB, blob) for blob in blobs) + trace
