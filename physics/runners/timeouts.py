"""How long a test may run before a runner stops it, and how a runner says what it is running.

A test that is stopped has failed. Its explanation starts with `STOPPED`, and the run goes on with
the other tests. The command works out each limit from the `seconds` of earlier runs.
"""

from collections.abc import Mapping
from typing import NamedTuple

STOPPED = "It was stopped"


class Timeouts(NamedTuple):
    """How long each test may run."""

    known_s: Mapping[str, float]
    """The limit for each name that `Ran.seconds` has had."""
    other_s: float
    """The limit for a test that has never been timed."""

    def limit_s(self, name: str) -> float:
        return self.known_s.get(name, self.other_s)


def stopped(seconds: float) -> str:
    """Return the first line of a stopped test's explanation."""
    return f"{STOPPED}, since it had not ended after {seconds:.0f} s."
