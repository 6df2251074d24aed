"""The gate `replay`: the engine still does what it did when the corpus was recorded.

The corpus is the Merkle leaf of each of the first 10,000 executions of one shard, as 8 big-endian
bytes. A leaf covers the records of all 11 variants. This module only reads the file and imports no
engine, so a change that the body and the reference make together is still caught.
"""

from pathlib import Path
from typing import Any

CORPUS = Path(__file__).with_name("replay_corpus.bin")
CORPUS_SEED = 0
LEAF_BYTES = 8
MOST_FAULTS_SHOWN = 3


def recorded(start: int, count: int) -> list[str]:
    """Return the corpus's leaves for a range, or as many of them as it holds."""
    content = CORPUS.read_bytes()[start * LEAF_BYTES : (start + count) * LEAF_BYTES]
    return content.hex(" ", LEAF_BYTES).split()


def faults(given: dict[str, Any], out: dict[str, Any]) -> list[str]:
    """List the first cases whose leaf is not the recorded one."""
    start, count = given["start"], given["count"]
    expected, leaves = recorded(start, count), out.get("leaves", [])
    if given["seed"] != CORPUS_SEED or len(expected) != count:
        return [f"the corpus does not hold {count} cases from {start} on of seed {given['seed']}"]
    if len(leaves) != count:
        return [f"{len(leaves)} cases were replayed, expected {count}"]
    return [
        f"case {case} hashes to {leaf}, recorded as {right}"
        for case, (leaf, right) in enumerate(zip(leaves, expected, strict=True), start=start)
        if leaf != right
    ][:MOST_FAULTS_SHOWN]
