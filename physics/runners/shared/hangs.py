"""Following what a tool is running, so that a test which hangs is stopped and named."""

from collections.abc import Hashable
from time import monotonic
from typing import NamedTuple

from physics.execution.announcements import announce
from physics.runners.timeouts import Timeouts

MOST_STOPS = 4
"""The tool is restarted after each hang. After this many, the remaining tests do not run."""

UNTIMED_FACTOR = 3
"""A command that was never timed may be silent for this many times a test's limit."""

GAVE_UP = "So many tests had to be stopped that the rest were not run."


class Overdue(NamedTuple):
    """A test, file or command that has run for longer than its limit."""

    key: Hashable
    """The key is the one that was given to `HangMonitor.begin`."""
    name: str
    seconds: float
    """This is the limit that was exceeded."""


class HangMonitor:
    """Times the tests that a tool is running, and reports those that are overdue.

    A subclass overrides `read_line`, and calls `begin` and `end` for each test or file that the
    tool's output mentions.
    """

    def __init__(self, timeouts: Timeouts) -> None:
        self.timeouts = timeouts
        self._running: dict[Hashable, tuple[str, float, float]] = {}
        """Each running key has its name, the time at which it began, and its limit in seconds."""
        self._announced = ""
        self._partial_line = b""

    def begin(self, key: Hashable, name: str, limit_s: float | None = None) -> None:
        """Start or restart the clock of a test, file or command, under `key`.

        `name` is shown to the user. Without `limit_s`, the limit is the one that the timeouts give
        it.
        """
        self._running[key] = name, monotonic(), limit_s or self.timeouts.limit_s(name)

    def end(self, key: Hashable) -> None:
        """Stop the clock that `begin` started for this key, if it is running."""
        self._running.pop(key, None)

    def read_line(self, line: str) -> None:
        """Update the clocks from one line of the tool's output."""

    def poll(self, output: bytes) -> list[Overdue]:
        """Read the tool's new output, announce the oldest running test, and return any overdue."""
        *lines, self._partial_line = (self._partial_line + output).split(b"\n")
        for line in lines:
            self.read_line(line.decode(errors="replace"))
        running = self._running.items()
        now = monotonic()
        oldest = min(self._running.values(), key=lambda clock: clock[1], default=("",))[0]
        if oldest and oldest != self._announced:
            announce(oldest)
            self._announced = oldest
        return [
            Overdue(key, name, limit)
            for key, (name, began, limit) in running
            if now - began > limit
        ]


class CommandMonitor(HangMonitor):
    """Times a whole command, whose output does not say which test is running.

    The command may be compiling. So if it has never been timed, any output restarts its clock.
    """

    def __init__(self, name: str, timeouts: Timeouts) -> None:
        """Start the clock of the command `name`, with a longer limit if it was never timed."""
        super().__init__(timeouts)
        self._name, self._is_timed = name, name in timeouts.known_s
        self._limit_s = timeouts.limit_s(name) * (1 if self._is_timed else UNTIMED_FACTOR)
        self.begin(name, name, self._limit_s)

    def poll(self, output: bytes) -> list[Overdue]:
        """Return the command if it is overdue. New output gives an untimed command more time."""
        if output and not self._is_timed:
            self.begin(self._name, self._name, self._limit_s)
        return super().poll(b"")
