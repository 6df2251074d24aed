"""Time limits for single tests, and the wording for a test that exceeds its limit.

A test that is stopped has failed. Its explanation starts with `STOPPED`, and the run goes on with
the other tests. The command works out each limit from the `seconds` of earlier runs.
"""

from collections.abc import Mapping
from typing import NamedTuple

STOPPED = "It was stopped"


class Timeouts(NamedTuple):
    """How long each test may run."""

    known_s: Mapping[str, float]
    """These are the limits for the names that earlier runs have timed in `RunReport.seconds`."""
    other_s: float
    """This is the limit for a test that has never been timed."""

    def limit_s(self, name: str) -> float:
        """Return how many seconds the test of this name may run."""
        return self.known_s.get(name, self.other_s)


def stopped_message(seconds: float) -> str:
    """Return the first line of a stopped test's explanation."""
    return f"{STOPPED}, since it had not ended after {seconds:.0f} s."
