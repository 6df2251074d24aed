"""Comparing two snapshots by a measure that varies, such as time."""

from collections.abc import Sequence
from itertools import product

from physics.data.bounds import Bound
from physics.data.bundle import Files
from physics.evaluators.bounds.gauge import Gauge

RUNS = 9
"""Of each side. Of the 81 ways to set one run against another, `RUNS` may go the wrong way.

So one wild run hides nothing, and two sides that are alike differ by chance 1 time in 500.
"""


def numbers(gauge: Gauge, files: Files, runs: int = RUNS) -> list[float]:
    """Those of the runs that gave one."""
    readings = (gauge.read(files, attempt) for attempt in range(1, runs + 1))
    return [reading.number for reading in readings if not reading.problem]


def beats(bound: Bound, gauge: Gauge, one: Files, other: Files) -> bool:
    """They take turns to go first, and stop as soon as the answer is no."""
    for attempt in range(1, RUNS + 1):
        for files in (one, other)[:: 1 if attempt % 2 else -1]:
            gauge.read(files, attempt)
        if _upsets(bound, numbers(gauge, one, attempt), numbers(gauge, other, attempt)) > RUNS:
            return False
    return len(numbers(gauge, one)) == len(numbers(gauge, other)) == RUNS


def _upsets(bound: Bound, better: Sequence[float], worse: Sequence[float]) -> int:
    return sum(bound.badness(a) >= bound.badness(b) for a, b in product(better, worse))
