"""The gate `domain-participation`: no domain is decoration, or a copy of another."""

from itertools import combinations
from typing import Any

import numpy as np
from layout import DOMAINS
from structure import standardised, structure_of

# The rules treat all domains alike, so each expects an even share of every measure. A quarter of
# that is far below what 32 executions give by chance, and far above a decorative domain's nothing.
LEAST_SHARE = 1 / DOMAINS / 4
# Above this correlation, one domain accounts for most of the variance of another.
MOST_LIKENESS = 0.5**0.5
ROLES = ("reads", "writes", "influence")


def measure(out: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Return each domain's share of each role, and the likeness of each pair of domains.

    Likeness is the larger correlation, place by place, of their final values and of their writes.
    """
    structure = structure_of(out)
    shares = {}
    for role in ROLES:
        totals = structure.total(role).sum(axis=(0, 1, 3))
        for domain, total in enumerate(totals / max(totals.sum(), 1)):
            shares[f"domain {domain}'s share of {role}"] = float(total)

    likeness = np.zeros((DOMAINS, DOMAINS))
    for values in (structure.final, structure.total("writes")):
        columns = standardised(np.moveaxis(values, 2, -1).reshape(-1, DOMAINS))
        likeness = np.maximum(likeness, abs(columns.T @ columns) / len(columns))
    pairs = combinations(range(DOMAINS), 2)
    return {
        "shares": shares,
        "likeness": {f"domains {a} and {b}": float(likeness[a, b]) for a, b in pairs},
    }


def faults(out: dict[str, Any]) -> list[str]:
    """List the domains that take too small a part, and the pairs that mirror each other."""
    measured = measure(out)
    idle = [
        f"{name} is {share:.1%}, under {LEAST_SHARE:.1%}"
        for name, share in measured["shares"].items()
        if share < LEAST_SHARE
    ]
    return idle + [
        f"{pair} mirror each other: correlation {likeness:.2f}"
        for pair, likeness in measured["likeness"].items()
        if likeness > MOST_LIKENESS
    ]
