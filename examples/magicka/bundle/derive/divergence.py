"""The gate `executor-divergence`: who casts a program matters."""

from itertools import zip_longest
from typing import Any

from layout import TURN, VALUE, VARIANTS, WRITE

# The salt enters every rune, and two salts write the same value to the same lane once in 393,216
# times. Agreement on most of a cast of seven runes or more is therefore never chance.
LEAST_DIVERGENCE = 0.5


def divergence(records: list[dict[str, Any]]) -> float:
    """Return the share of one execution's runes whose write changes with the executor."""
    first, second = (
        [(event[WRITE], event[VALUE]) for event in records[variant]["events"] if event[TURN] == 0]
        for variant in (0, VARIANTS.index("executor"))
    )
    differing = sum(one != other for one, other in zip_longest(first, second))
    return differing / max(len(first), len(second), 1)


def measure(out: dict[str, Any]) -> dict[str, float]:
    """Return the divergence of two executors in each sampled execution."""
    return {f"execution {item['execution']}": divergence(item["records"]) for item in out["sample"]}


def faults(out: dict[str, Any]) -> list[str]:
    """List the executions in which two executors mostly agree."""
    return [
        f"{name}: two executors differ on {share:.0%} of the runes, under {LEAST_DIVERGENCE:.0%}"
        for name, share in measure(out).items()
        if share < LEAST_DIVERGENCE
    ]
