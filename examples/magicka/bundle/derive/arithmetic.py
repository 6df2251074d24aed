"""SplitMix64 and FNV-1a over arrays. A 64-bit word is held as the int64 with the same bits."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def words(*numbers: int) -> Integers:
    """Return unsigned 64-bit numbers as an array of words."""
    return np.array(numbers, np.uint64).view(np.int64)


GOLDEN_GAMMA = words(0x9E3779B97F4A7C15)
FNV_BASIS = words(0xCBF29CE484222325)
FNV_PRIME = 0x100000001B3


def mix(word: Integers) -> Integers:
    """Apply SplitMix64's finaliser to each word."""
    bits = word.astype(np.uint64)
    bits ^= bits >> 30
    bits *= 0xBF58476D1CE4E5B9
    bits ^= bits >> 27
    bits *= 0x94D049BB133111EB
    bits ^= bits >> 31
    return bits.view(np.int64)


def draw(seed: Integers, index: Integers | int) -> Integers:
    """Return outputs of SplitMix64, broadcasting seeds against indexes."""
    return mix(seed + (index + 1) * GOLDEN_GAMMA)


def pick(word: Integers, quarter: int, limit: Integers | int) -> Integers:
    """Scale one 16-bit quarter of each word to a choice below `limit`."""
    return ((word >> 16 * quarter) & 0xFFFF) * limit >> 16


def remainder(word: Integers, divisor: Integers | int) -> Integers:
    """Return each word, read as unsigned, modulo `divisor`."""
    return (word.view(np.uint64) % np.asarray(divisor, np.uint64)).astype(np.int64)


def fnv(rows: Iterable[Integers], digest: Integers = FNV_BASIS) -> Integers:
    """Hash each column of `rows` with FNV-1a, going on from `digest`."""
    for row in rows:
        digest = digest ^ row
        digest *= FNV_PRIME
    return digest
