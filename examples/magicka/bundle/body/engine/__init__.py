"""The fast Magicka engine. Its Numba kernels are compiled when it is imported."""

from typing import Any

from .casts import answer_cast
from .ranges import answer_range


def solve(given: dict[str, Any]) -> dict[str, Any]:
    """Run one cast on a given state, or a range of a seeded shard."""
    return answer_cast(given) if "state" in given else answer_range(given)
