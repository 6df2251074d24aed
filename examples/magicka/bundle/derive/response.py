"""The gate `perturbation-response`: no input of an execution is ignored."""

from statistics import mean
from typing import Any

from layout import VARIANTS

# An ignored input changes nothing. A live one can still be missed, as when a lane is overwritten
# before anything reads it, but in a minority of executions.
LEAST_RESPONSE = 0.5


def measure(out: dict[str, Any]) -> dict[str, float]:
    """Return, for each axis, the share of sampled executions whose events it changes.

    Final lanes are left out: a perturbed lane that nothing ever read would still differ there.
    """
    executions = [item["records"] for item in out["sample"]]
    return {
        axis: float(
            mean(records[variant]["events"] != records[0]["events"] for records in executions)
        )
        for variant, axis in enumerate(VARIANTS[1:], start=1)
    }


def faults(out: dict[str, Any]) -> list[str]:
    """List the axes that the engine does not respond to."""
    return [
        f"{axis} changes the events of {share:.0%} of executions, under {LEAST_RESPONSE:.0%}"
        for axis, share in measure(out).items()
        if share < LEAST_RESPONSE
    ]
