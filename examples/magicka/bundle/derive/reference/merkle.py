"""The Merkle tree over a range of executions."""

from collections.abc import Iterable

import numpy as np
from arithmetic import Integers, fnv


def join(rows: Iterable[Integers]) -> Integers:
    """Hash each column of hashes into one."""
    return fnv((row >> shift) & 0xFFFFFFFF for row in rows for shift in (0, 32))


def level_within(nodes: Integers, most: int) -> Integers:
    """Return the first level, from `nodes` up, that has at most `most` nodes."""
    while len(nodes) > most:
        paired = len(nodes) // 2 * 2
        nodes = np.concatenate([join(nodes[:paired].reshape(-1, 2).T), join([nodes[paired:]])])
    return nodes


def spelled(hashes: Integers) -> list[str]:
    """Return hashes as 16 hex digits each."""
    return [f"{word:016x}" for word in hashes.view(np.uint64).tolist()]
