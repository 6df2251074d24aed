"""The reference engine: what `solve(given)` must return, computed array-wise with NumPy."""

from typing import Any

import generators
import numpy as np
from arithmetic import Integers, words
from layout import HORIZON, MOST_BRANCHES, SHARD_EXECUTIONS, VARIANTS

from .batch import Batch
from .merkle import join, level_within, spelled

# Large enough to hide the cost of a NumPy call, small enough for a batch to stay in the cache.
BATCH_SIZE = 4_000


def solve(given: dict[str, Any]) -> dict[str, Any]:
    """Return the right answer to either kind of `given`."""
    return cast(given) if "state" in given else shard(given)


def leaves(seed: int, start: int, count: int) -> Integers:
    """Return the Merkle leaf of each execution in a range."""
    if not 0 <= start < start + count <= SHARD_EXECUTIONS:
        raise ValueError(f"a range is a non-empty part of executions 0 to {SHARD_EXECUTIONS - 1}")
    parts = []
    for low in range(start, start + count, BATCH_SIZE):
        variants = generators.variants(seed, np.arange(low, min(low + BATCH_SIZE, start + count)))
        parts.append(join(Batch(cases, HORIZON).digests() for cases in variants))
    return np.concatenate(parts)


def sample(seed: int, executions: Integers) -> list[dict[str, Any]]:
    """Return the whole records of some executions."""
    if not len(executions):
        return []
    by_variant = [
        Batch(cases, HORIZON).records() for cases in generators.variants(seed, executions)
    ]
    return [
        {"execution": execution, "records": records}
        for execution, *records in zip(executions.tolist(), *by_variant, strict=True)
    ]


def shard(given: dict[str, Any]) -> dict[str, Any]:
    """Return the right answer for a range of a shard."""
    seed, start, count = given["seed"], given["start"], given["count"]
    hashes = leaves(seed, start, count)
    branches = level_within(hashes, MOST_BRANCHES)
    out = {
        "records": len(hashes) * len(VARIANTS),
        "root": spelled(level_within(branches, 1))[0],
        "branches": spelled(branches),
        "sample": sample(seed, generators.sampled(seed, start, count, given["sample"])),
    }
    if given.get("replay"):
        out["leaves"] = spelled(hashes)
    return out


def cast(given: dict[str, Any]) -> dict[str, Any]:
    """Return the right answer for one cast, as a batch of one."""
    state = given["state"]
    cases = generators.Cases(
        lanes=np.array(state["lanes"])[:, None],
        coupling=np.array(state["coupling"])[:, :, None],
        queue=np.array(state["queue"], np.int64).reshape(-1, 4, 1),
        runes=np.array([token % 64 for token in given["program"]], np.int64)[:, None],
        salt=words(given["salt"]),
    )
    batch = Batch(cases, given["turns"])
    (record,) = batch.records()
    return {
        "events": record["events"],
        "state": {
            "lanes": record["lanes"],
            "coupling": state["coupling"],
            "queue": batch.waiting(0),
        },
    }
