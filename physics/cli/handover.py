"""Hand a command to the project's standby process, which has loaded all that the command needs.

This runs before the rest of physics is loaded, so it must import next to nothing. If anything goes
wrong, the caller runs the command itself. `standby` is the other end.
"""

import marshal
import os
import signal
import socket
import sys

from physics.agents.hooks.quiet import peek_at_payload
from physics.execution.cache_place import STANDBY, cache_place

KEY_BYTES = 32
"""The file of a standby has three keys: its socket's name, its own proof, and a caller's."""

PROGRAM = [sys.executable, __file__]
"""A standby runs only the commands of this very installation."""

GREETING_S = 5
"""A caller waits this long for a standby that is still loading."""


def keys_file(project: str) -> str:
    """Return the path of the file with a standby's keys. No test can read it."""
    return cache_place(project) + STANDBY


def split_keys(keys: bytes) -> list[bytes]:
    """Return a standby's address, its proof and its caller's proof."""
    name, *proofs = (keys[at : at + KEY_BYTES] for at in range(0, 3 * KEY_BYTES, KEY_BYTES))
    return [b"\0physics-" + name, *proofs]


def hand_over(start: str, words: list[str]) -> int | None:
    """Have the standby around `start` run this process's command, and return its exit code.

    Return None if there is no standby, or if it declines or dies.
    """
    try:
        with socket.socket(socket.AF_UNIX) as standby:
            address, its_proof, our_proof = split_keys(_keys_around(os.path.realpath(start)))
            standby.settimeout(GREETING_S)
            standby.connect(address)
            if standby.recv(KEY_BYTES) != its_proof:
                return None
            standby.settimeout(None)
            given = peek_at_payload() if words[0] == "hook" else b""
            message = marshal.dumps((sys.argv, os.getcwd(), dict(os.environ), given, PROGRAM))
            socket.send_fds(standby, [our_proof + len(message).to_bytes(8)], [1, 2])
            standby.sendall(message)
            return _wait(standby)
    except OSError:
        return None


def _keys_around(folder: str) -> bytes:
    """Return the keys of the standby for a folder, or for the nearest one above it that has one."""
    while not os.path.exists(keys_file(folder)) and folder != "/":
        folder = os.path.dirname(folder)
    with open(keys_file(folder), "rb") as file:
        return file.read()


def _wait(standby: socket.socket) -> int | None:
    """Wait for the command's exit code, and pass on Ctrl-C meanwhile."""
    interruptions = []

    def interrupt(number: int, frame: object) -> None:
        """Tell the standby to stop as this process would have."""
        interruptions.append(number)
        standby.send(b"!")

    heeded = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        code = standby.recv(1)
    except OSError:
        code = b""
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if code:
        return code[0]
    return 128 + signal.SIGINT if interruptions else None
