"""How long a test may run before a runner stops it, and how a runner says what it is running.

A test that is stopped has failed. Its explanation starts with `STOPPED`, and the run goes on with
the other tests. The command works out each limit from the `seconds` of earlier runs.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple, Self

from physics.core.encoding import Json

STOPPED = "It was stopped"
RUNNING = b"running "
"""A runner prints a line that starts so as each test begins; or each file, or the whole command."""


class Patience(NamedTuple):
    """A worker gets this as `Source.machine["patience"]`."""

    known_s: Mapping[str, float]
    """The limit for each name that `Ran.seconds` has had."""
    other_s: float
    """The limit for a test that has never been timed."""

    @classmethod
    def of(cls, machine: Json) -> Self:
        return cls(*machine["patience"])

    def limit_s(self, name: str) -> float:
        return self.known_s.get(name, self.other_s)


def stopped(seconds: float) -> str:
    """Return the first line of a stopped test's explanation."""
    return f"{STOPPED}, since it had not ended after {seconds:.0f} s."


def announce(name: str) -> None:
    os.write(2, RUNNING + name.encode(errors="replace") + b"\n")
