"""Following what a tool is running, so that a test which hangs is stopped and named."""

from collections.abc import Hashable
from time import monotonic
from typing import NamedTuple

from physics.execution.announcements import announce
from physics.runners.timeouts import Timeouts

MOST_STOPS = 4
"""Each stop starts the tool again. After so many, the tests that are left do not run."""

UNTIMED_COMMAND = 3
"""A whole command that was never timed may be silent for so many times a test's limit."""

GAVE_UP = "So many tests had to be stopped that the rest were not run."


class Hung(NamedTuple):
    key: Hashable
    """What the tool calls it."""
    name: str
    seconds: float


class Watch:
    """A subclass reads what the tool prints, and says when each test or file begins and ends."""

    def __init__(self, timeouts: Timeouts) -> None:
        self.timeouts = timeouts
        self._running: dict[Hashable, tuple[str, float, float]] = {}
        self._announced, self._rest = "", b""

    def begin(self, key: Hashable, name: str, limit_s: float | None = None) -> None:
        self._running[key] = name, monotonic(), limit_s or self.timeouts.limit_s(name)

    def end(self, key: Hashable) -> None:
        self._running.pop(key, None)

    def hear(self, line: str) -> None:
        """Take one line of the tool's output."""

    def look(self, printed: bytes) -> list[Hung]:
        """Take what the tool has printed since the last look, and return what is overdue."""
        *lines, self._rest = (self._rest + printed).split(b"\n")
        for line in lines:
            self.hear(line.decode(errors="replace"))
        running, now = self._running.items(), monotonic()
        oldest = min(self._running.values(), key=lambda each: each[1], default=("",))[0]
        if oldest and oldest != self._announced:
            announce(oldest)
            self._announced = oldest
        return [Hung(key, name, limit) for key, (name, at, limit) in running if now - at > limit]


class CommandWatch(Watch):
    """A command may compile too. So until it has been timed, it goes on while it prints."""

    def __init__(self, name: str, timeouts: Timeouts) -> None:
        super().__init__(timeouts)
        self._name, self._is_timed = name, name in timeouts.known_s
        self._limit_s = timeouts.limit_s(name) * (1 if self._is_timed else UNTIMED_COMMAND)
        self.begin(name, name, self._limit_s)

    def look(self, printed: bytes) -> list[Hung]:
        if printed and not self._is_timed:
            self.begin(self._name, self._name, self._limit_s)
        return super().look(b"")
