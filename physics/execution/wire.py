"""A worker's end of the socket that joins it to its partner in a stepped contact."""

import socket
from contextlib import suppress

from physics.execution import inside


class Wire:
    """A two-way channel of lines.

    If the other end has gone, its supervisor tells the command why.
    """

    def __init__(self, most_bytes: int = -1) -> None:
        """Open this worker's socket to its partner. Lines received are limited to `most_bytes`."""
        assert inside.wire is not None, "this worker has a partner"
        self._socket = socket.socket(fileno=inside.wire)
        self._lines = self._socket.makefile("rb")
        self._most_bytes = most_bytes

    def send(self, line: bytes) -> None:
        """Send a line, or do nothing if the other end has gone."""
        with suppress(OSError):
            self._socket.sendall(line + b"\n")

    def receive(self) -> bytes:
        """Return the next line, or empty bytes if the other end has gone.

        Raise `OverflowError` if the line is too long.
        """
        try:
            line = self._lines.readline(self._most_bytes)
        except OSError:
            return b""
        if len(line) == self._most_bytes:
            raise OverflowError("the line is too long")
        return line[:-1] if line.endswith(b"\n") else b""

    def shut_down(self) -> None:
        """Shut the socket down in both directions."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
