"""Narrow a range in which something differs down to one execution."""

from collections.abc import Callable
from itertools import pairwise

from .profiles import Setup

# Each round starts the body again, so few rounds matter more than few executions: a whole shard
# takes four.
PARTS = 16


def parts(setup: Setup) -> list[Setup]:
    """Cut a range into at most 16 that cover it.

    Each samples one execution: too few for the statistical gates to select it, and enough for a
    range of one to hold its records whole.
    """
    start, count = setup["start"], setup["count"]
    bounds = sorted({start + part * count // PARTS for part in range(PARTS + 1)})
    return [
        setup | {"start": low, "count": high - low, "sample": 1} for low, high in pairwise(bounds)
    ]


def narrow(setup: Setup, first_red: Callable[[list[Setup]], Setup | None]) -> Setup | None:
    """Return the setup of one red execution of a range, or None if no part of it is red alone.

    `first_red` presses some setups, and returns the first that yields a delta.
    """
    red = first_red(parts(setup))
    return red if red is None or red["count"] == 1 else narrow(red, first_red)
