"""Answer for a range of a shard: sweep it for hashes, then run the sample again for records."""

from typing import Any

import numpy as np

from .machine import DIGEST, run, workbench
from .tapes import MOST_RUNES, QUEUED_EFFECTS, TAPE_CELLS, write_base, write_variant
from .words import FNV_BASIS, Table, absorb, as_word, draw, kernel

SHARD_SIZE, VARIANTS, HORIZON, MOST_BRANCHES = 40_000, 11, 3, 16


@kernel("int64(int64, int64, int64[::1], int64[:, ::1], int64[:, ::1], int64[::1], int64[:, ::1])")
def sweep(
    seed: int, start: int, leaves: Table, tapes: Table, agenda: Table, scratch: Table, log: Table
) -> int:
    """Fill `leaves` for the executions from `start` on, and return how many records that took."""
    base, tape = tapes[0], tapes[1]
    records = 0
    for offset in range(len(leaves)):
        write_base(base, seed, start + offset)
        leaf = FNV_BASIS
        for variant in range(VARIANTS):
            write_variant(tape, base, seed, start + offset, variant)
            run(tape, HORIZON, agenda, scratch, log)
            digest = scratch[DIGEST]
            for lane in range(48):
                digest = absorb(digest, tape[lane])
            leaf = absorb(absorb(leaf, digest & 0xFFFFFFFF), digest >> 32 & 0xFFFFFFFF)
            records += 1
        leaves[offset] = leaf
    return records


def parents(level: Table) -> Table:
    """Return the next level of the Merkle tree."""
    above = np.full((len(level) + 1) // 2, FNV_BASIS)
    for children in (level[0::2], level[1::2]):
        for half in (children & 0xFFFFFFFF, children >> 32 & 0xFFFFFFFF):
            above[: len(half)] = (above[: len(half)] ^ half) * 0x100000001B3
    return above


def in_hex(hashes: Table) -> list[str]:
    """Spell hashes as the semantics do."""
    return [format(word, "016x") for word in hashes.view(np.uint64).tolist()]


def whole_records(seed: int, execution: int) -> list[dict[str, Any]]:
    """Return the record of each variant of one execution."""
    base, tape = np.zeros((2, TAPE_CELLS), np.int64)
    agenda, scratch, log = workbench(QUEUED_EFFECTS, MOST_RUNES)
    write_base(base, seed, execution)
    records = []
    for variant in range(VARIANTS):
        write_variant(tape, base, seed, execution, variant)
        events = run(tape, HORIZON, agenda, scratch, log)
        records.append({"events": log[:events].tolist(), "lanes": tape[:48].tolist()})
    return records


def answer_range(given: dict[str, Any]) -> dict[str, Any]:
    """Return the Merkle tree and the sample of a range."""
    seed, start, count = as_word(given["seed"]), given["start"], given["count"]
    if start < 0 or count < 1 or start + count > SHARD_SIZE or given["sample"] < 0:
        raise ValueError("the range is empty or leaves the shard, or the sample is negative")
    level = np.empty(count, np.int64)
    tapes = np.zeros((2, TAPE_CELLS), np.int64)
    out: dict[str, Any] = {
        "records": sweep(seed, start, level, tapes, *workbench(QUEUED_EFFECTS, MOST_RUNES))
    }
    if given.get("replay"):
        out["leaves"] = in_hex(level)
    while len(level) > MOST_BRANCHES:
        level = parents(level)
    out["branches"] = in_hex(level)
    while len(level) > 1:
        level = parents(level)
    out["root"] = in_hex(level)[0]

    out["sample"] = []
    size = min(given["sample"], count)
    for item in range(size):
        low, high = item * count // size, (item + 1) * count // size
        execution = start + low + draw(draw(seed, 4), item) % 2**64 % (high - low)
        out["sample"].append({"execution": execution, "records": whole_records(seed, execution)})
    return out
