"""Wrapping 64-bit arithmetic for the kernels.

Words travel as int64, so that Numba never widens a mixed expression to a float. They become
unsigned only inside these functions, where overflow and right shifts must be exact.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

FNV_BASIS = 0xCBF29CE484222325 - 2**64
unsigned: Any = np.uint64
signed: Any = np.int64


def kernel(signature: str) -> Callable[[Function], Function]:
    """Compile a function now, for one signature.

    Kernels allocate nothing and never divide by zero, so reference counts and division checks are
    left out. So is the C wrapper, which nothing calls and which would lengthen every start.
    """
    jit: Any = numba.njit
    compiler = jit(signature, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Callable[[Function], Function], compiler)


def as_word(number: int) -> int:
    """Return the int64 with the bits of an unsigned 64-bit number; refuse any other number."""
    if not 0 <= number < 2**64:
        raise ValueError(f"{number} is not an unsigned 64-bit number")
    return number - 2**64 if number >= 2**63 else number


@kernel("int64(int64, int64)")
def mix_sum(left: int, right: int) -> Any:
    """Return `mix(left + right)`."""
    bits = unsigned(left) + unsigned(right)
    bits = (bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return signed(bits ^ bits >> unsigned(31))


@kernel("int64(int64, int64)")
def draw(seed: int, index: int) -> Any:
    """Return one output of SplitMix64."""
    return mix_sum(seed, signed(unsigned(index + 1) * unsigned(0x9E3779B97F4A7C15)))


@kernel("int64(int64, int64, int64)")
def pick(word: int, quarter: int, limit: int) -> int:
    """Scale one 16-bit quarter of a word to a choice below `limit`."""
    return (word >> 16 * quarter & 0xFFFF) * limit >> 16


@kernel("int64(int64, int64)")
def absorb(digest: int, word: int) -> Any:
    """Take one step of FNV-1a."""
    return signed(unsigned(digest ^ word) * unsigned(0x100000001B3))
