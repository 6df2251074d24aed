"""SplitMix64 and FNV-1a on Python's integers."""

from collections.abc import Iterable

WORD = 2**64


def mix(number: int) -> int:
    """Scramble 64 bits, so that every input bit reaches every output bit."""
    number %= WORD
    number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9 % WORD
    number = (number ^ number >> 27) * 0x94D049BB133111EB % WORD
    return number ^ number >> 31


def draw(seed: int, index: int) -> int:
    """Return one output of the SplitMix64 sequence that starts at `seed`."""
    return mix(seed + (index + 1) * 0x9E3779B97F4A7C15)


def pick(number: int, quarter: int, limit: int) -> int:
    """Scale one 16-bit quarter of `number` to a choice below `limit`."""
    return (number >> 16 * quarter & 0xFFFF) * limit >> 16


def fnv(words: Iterable[int]) -> int:
    """Hash words, in order, with FNV-1a."""
    digest = 0xCBF29CE484222325
    for word in words:
        digest = (digest ^ word) * 0x100000001B3 % WORD
    return digest


def join(hashes: Iterable[int]) -> int:
    """Hash hashes, in order: one node of the Merkle tree."""
    return fnv(half for digest in hashes for half in (digest & 0xFFFFFFFF, digest >> 32))
