"""Answer a stop hook at once if no file has changed since one last had nothing to do.

Most turns of an agent change nothing, so this runs before the rest of physics is loaded. It must
import next to nothing. `watching` decides which paths count.
"""

import io
import marshal
import os
import sys

from physics.core.stamps import Stamp, stamp_of
from physics.execution.cache_place import QUIET, cache_place

PAYLOAD_BYTES = 64 << 20


def remember_quiet(
    home: str, agents: list[str], stamps: dict[str, Stamp], conversations: list[str]
) -> None:
    """Note that these agents' hooks have nothing to do for as long as some paths keep their stamps.

    That does not hold for the `conversations`, of which the hooks still remember something.
    """
    with open(cache_place(home) + QUIET, "wb") as file:
        marshal.dump((agents, list(stamps), list(stamps.values()), conversations), file)


def peek_at_payload() -> bytes:
    """Return a hook's payload, and leave it on standard input."""
    if sys.stdin.isatty():
        return b"{}"
    given = sys.stdin.buffer.read(PAYLOAD_BYTES)
    sys.stdin = io.TextIOWrapper(io.BytesIO(given))
    return given


def is_quiet(agent: str, start: str) -> bool:
    """Return whether an agent's hook, run in `start`, has nothing to say about the payload.

    The payload is left on standard input.
    """
    try:
        with open(cache_place(os.path.realpath(start)) + QUIET, "rb") as file:
            agents, paths, stamps, conversations = marshal.loads(file.read())
    except (OSError, EOFError, ValueError, TypeError):
        return False
    if agent not in agents or sys.stdin.isatty() or list(map(stamp_of, paths)) != stamps:
        return False
    import json

    given = peek_at_payload()
    try:
        payload = {**json.loads(given)}
    except (ValueError, TypeError, RecursionError):
        return False
    is_remembered = any(name in payload.values() or not name for name in conversations)
    return not (is_remembered or payload.get("background_tasks"))
