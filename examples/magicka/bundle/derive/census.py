"""Count the distinct work in a set of ranges, by content and not by name. No claim uses this."""

from collections.abc import Iterable
from typing import Any

import generators
import numpy as np
from arithmetic import fnv, mix


def count_distinct(setups: Iterable[dict[str, Any]]) -> dict[str, int]:
    """Return how many different worlds, programs, executors and executions the ranges hold.

    Things are told apart by a 64-bit hash of their content, so a count can only be too low.
    """
    seen: dict[str, set[int]] = {
        name: set() for name in ("worlds", "programs", "executors", "executions")
    }
    for setup in setups:
        seed, executions = setup["seed"], setup["start"] + np.arange(setup["count"])
        parts = generators.worlds(seed, executions)
        world = mix(fnv(row for part in parts for row in part.reshape(-1, len(executions))))
        program = mix(fnv(generators.programs(seed, executions)))
        salt = generators.salts(seed, executions)
        hashes = (world, program, salt, fnv([world, program, salt]))
        for kind, found in zip(seen.values(), hashes, strict=True):
            kind.update(found.tolist())
    return {name: len(kind) for name, kind in seen.items()}
