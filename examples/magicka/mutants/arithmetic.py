"""Operators that walk the syntax trees of the engine's arithmetic.

Their mutants are other universes, mostly as rich as the real one. Statistics cannot tell them from
it; the replay corpus must.
"""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from ..bodies import Edit

# Each of these is scrambled or masked before use, so no change to it can make the engine crash.
FORMULAS = (
    "key ^ self.lanes[anchor] << 32",
    "(self.lanes[lane] + CONSTANTS[source]) * self.coupling[domain][source]",
    "surge + charge",
    "salt ^ (64 * position + rune)",
    "self.lanes[lane] + (inflows[lane] >> 3)",
    "anchor + PLACES + pick(surge, quarter, 37)",
)
SWAPS: dict[type[ast.operator], ast.operator] = {
    ast.Add: ast.Sub(),
    ast.Mult: ast.Add(),
    ast.BitXor: ast.Add(),
    ast.LShift: ast.RShift(),
    ast.RShift: ast.LShift(),
}
NUDGES = (1, 2, 3, 4)
# Each operand gets a mask of its own, or `(a ^ 1) ^ b` would repeat `a ^ (b ^ 1)`. Smaller masks
# would be lost in diffusion's shift.
FIRST_MASK = 8

Rewrite = Callable[[ast.expr], Iterator[ast.expr]]


def everywhere(node: ast.expr, rewrite: Rewrite) -> Iterator[ast.expr]:
    """Yield the formula once for each rewriting of one of its nodes."""
    yield from rewrite(node)
    if isinstance(node, ast.BinOp):
        yield from (ast.BinOp(left, node.op, node.right) for left in everywhere(node.left, rewrite))
        yield from (
            ast.BinOp(node.left, node.op, right) for right in everywhere(node.right, rewrite)
        )


def edits(rewrite: Rewrite) -> Iterator[Edit]:
    """Apply a rewriting to every node of every formula."""
    for formula in FORMULAS:
        for changed in everywhere(ast.parse(formula, mode="eval").body, rewrite):
            yield Edit(formula, ast.unparse(changed))


def swapped(node: ast.expr) -> Iterator[ast.expr]:
    """Yield an operation with another operator."""
    if isinstance(node, ast.BinOp):
        yield ast.BinOp(node.left, SWAPS[type(node.op)], node.right)


def nudged(step: int, masks: Iterator[int], node: ast.expr) -> Iterator[ast.expr]:
    """Yield a constant raised by `step`, or any other operand with the next mask's bits flipped."""
    if isinstance(node, ast.Constant):
        yield ast.BinOp(node, ast.Add(), ast.Constant(step))
    else:
        yield ast.BinOp(node, ast.BitXor(), ast.Constant(next(masks)))


def swap_operator() -> Iterator[Edit]:
    """One operator of a formula is the wrong one."""
    return edits(swapped)


def nudge_operand() -> Iterator[Edit]:
    """One operand of a formula is slightly off."""
    masks = count(FIRST_MASK)
    for step in NUDGES:
        yield from edits(partial(nudged, step, masks))
