"""How a worker says which test is running and which has failed, while the other tests go on."""

import os
import threading
from collections.abc import Collection
from contextlib import suppress

from physics.core.encoding import decode
from physics.core.options import Options

RUNNING = b"running "
"""A runner prints a line that starts so when a test, a file or a whole command begins."""

FAILED = b"failed "
"""A runner may print a line that starts so, followed by a test's name and failure in JSON."""


def announce(name: str) -> None:
    """In a worker: say that a test, a file or a command has begun."""
    os.write(2, RUNNING + name.encode(errors="replace") + b"\n")


class Announcements:
    """Passes on to the caller which test is running, and the first claim that fails."""

    def __init__(self, options: Options, claims: Collection[str]) -> None:
        self._options, self._claims = options, claims
        self._first_failure = threading.Semaphore()

    def read_line(self, line: bytes) -> None:
        """Take a line that a worker printed, which can hold anything."""
        if line.startswith(RUNNING):
            self.running(line.removeprefix(RUNNING).decode(errors="replace"))
        elif line.startswith(FAILED):
            with suppress(ValueError, TypeError):
                name, message = decode(line.removeprefix(FAILED))
                self.failed(str(name), str(message))

    def running(self, name: str) -> None:
        """Say which test is running. The empty name says that none is."""
        if self._options.running:
            self._options.running(name)

    def failed(self, name: str, message: str) -> None:
        """Report a failure, if its test is a claim and no other has been reported."""
        report = self._options.failing
        if report and name in self._claims and self._first_failure.acquire(blocking=False):
            report(name, message)
