"""The gate `compression-resistance`: no simple model explains the universe."""

from typing import Any

from .attacks import ATTACKS
from .study import study_of

# "Most of the variance is unexplained" means that a model explains less than half.
MOST_EXPLAINED = 0.5


def measure(given: dict[str, Any], out: dict[str, Any]) -> dict[str, float]:
    """Return the share of held-out variance that each attack explains."""
    study = study_of(given["seed"], out)
    return {name: attack(study) for name, attack in ATTACKS.items()}


def faults(given: dict[str, Any], out: dict[str, Any]) -> list[str]:
    """List the attacks that succeed, the most successful first."""
    ranked = sorted(measure(given, out).items(), key=lambda item: -item[1])
    return [
        f"{name} explains {share:.0%} of held-out variance"
        for name, share in ranked
        if share >= MOST_EXPLAINED
    ]
