"""Answer for one cast on a given state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .machine import DUE, SCHEDULER, run, workbench
from .words import as_word

LANE_BOUNDS = [(0, 0xFFFF)] * 48
COUPLING_ROW_BOUNDS = [(1, 255)] * 8
EFFECT_BOUNDS = [(1, 3), (0, 47), (0, 7), (0, 0xFFFF)]


def checked(name: str, row: Sequence[int], bounds: list[tuple[int, int]]) -> Sequence[int]:
    """Return a row that is safe on the tape. Kernels check no index, so nothing else may pass."""
    if len(row) != len(bounds):
        raise ValueError(f"{name} must have {len(bounds)} numbers, not {len(row)}")
    for number, (low, high) in zip(row, bounds, strict=True):
        if not low <= number <= high:
            raise ValueError(f"{name}: {number} is not between {low} and {high}")
    return row


def answer_cast(given: dict[str, Any]) -> dict[str, Any]:
    """Return the events of a cast, and the state that the next cast starts from."""
    state, program, turns = given["state"], given["program"], given["turns"]
    if turns < 0 or len(state["coupling"]) != 8:
        raise ValueError("turns cannot be negative, and the coupling has 8 rows")
    cells = list(checked("lanes", state["lanes"], LANE_BOUNDS))
    for row in state["coupling"]:
        cells += checked("a row of the coupling", row, COUPLING_ROW_BOUNDS)
    cells += [as_word(given["salt"]), len(state["queue"]), len(program)]
    for effect in state["queue"]:
        cells += checked("an effect", effect, EFFECT_BOUNDS)
    cells += [token & 63 for token in program]

    tape = np.array(cells, np.int64)
    agenda, scratch, log = workbench(len(state["queue"]), len(program))
    events = run(tape, turns, agenda, scratch, log)
    waiting = agenda[agenda[:, DUE] > turns, :SCHEDULER]
    waiting[:, DUE] -= turns
    return {
        "events": log[:events].tolist(),
        "state": {
            "lanes": tape[:48].tolist(),
            "coupling": state["coupling"],
            "queue": waiting.tolist(),
        },
    }
