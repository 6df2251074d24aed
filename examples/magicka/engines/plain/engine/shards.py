"""Run a range of a shard, and sum it up as a Merkle tree and a sample."""

from itertools import chain, pairwise
from typing import Any

from .arithmetic import WORD, fnv, join
from .cases import EXECUTORS, PROGRAMS, Case, stream, variants
from .rules import HORIZON, execute

MOST_BRANCHES = 16


def make_record(seed: int, case: Case) -> dict[str, Any]:
    """Execute one case to the horizon."""
    events, end = execute(case.state, case.program, stream(seed, 2, case.executor), HORIZON)
    return {"events": [event.fields() for event in events], "lanes": end.lanes}


def climb(level: list[int], most: int) -> list[int]:
    """Return the first level of the Merkle tree, from `level` up, with at most `most` nodes."""
    while len(level) > most:
        level = [join(level[left : left + 2]) for left in range(0, len(level), 2)]
    return level


def choose_sample(seed: int, start: int, count: int, size: int) -> set[int]:
    """Choose one execution from each of `size` even stretches of the range."""
    if size == 0:
        return set()
    bounds = [start + stretch * count // size for stretch in range(size + 1)]
    return {
        low + stream(seed, 4, stretch) % (high - low)
        for stretch, (low, high) in enumerate(pairwise(bounds))
    }


def run_range(seed: int, start: int, count: int, sample: int, replay: bool) -> dict[str, Any]:
    """Run every variant of every execution in the range."""
    if not 0 <= start < start + count <= PROGRAMS * EXECUTORS:
        raise ValueError("the range is empty or leaves the shard")
    if sample < 0 or not 0 <= seed < WORD:
        raise ValueError("sample cannot be negative, and a seed has 64 bits")
    chosen = choose_sample(seed, start, count, min(sample, count))
    made, leaves, kept = 0, [], []
    for execution in range(start, start + count):
        records = [make_record(seed, case) for case in variants(seed, execution)]
        made += len(records)
        leaves.append(join(fnv(chain(*record["events"], record["lanes"])) for record in records))
        if execution in chosen:
            kept.append({"execution": execution, "records": records})
    branches = climb(leaves, MOST_BRANCHES)
    out = {
        "records": made,
        "root": f"{climb(branches, 1)[0]:016x}",
        "branches": [f"{branch:016x}" for branch in branches],
        "sample": kept,
    }
    if replay:
        out["leaves"] = [f"{leaf:016x}" for leaf in leaves]
    return out
