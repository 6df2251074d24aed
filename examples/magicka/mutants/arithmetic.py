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


def rewrite_each_node(node: ast.expr, rewrite: Rewrite) -> Iterator[ast.expr]:
    """Yield the formula once for each rewriting of one of its nodes."""
    yield from rewrite(node)
    if isinstance(node, ast.BinOp):
        yield from (
            ast.BinOp(left, node.op, node.right) for left in rewrite_each_node(node.left, rewrite)
        )
        yield from (
            ast.BinOp(node.left, node.op, right) for right in rewrite_each_node(node.right, rewrite)
        )


def edits(rewrite: Rewrite) -> Iterator[Edit]:
    """Apply a rewriting to every node of every formula."""
    for formula in FORMULAS:
        for changed in rewrite_each_node(ast.parse(formula, mode="eval").body, rewrite):
            yield Edit(formula, ast.unparse(changed))


def with_other_operator(node: ast.expr) -> Iterator[ast.expr]:
    """Yield an operation with another operator."""
    if isinstance(node, ast.BinOp):
        yield ast.BinOp(node.left, SWAPS[type(node.op)], node.right)


def with_nudged_operand(step: int, masks: Iterator[int], node: ast.expr) -> Iterator[ast.expr]:
    """Yield a constant raised by `step`, or any other operand with the next mask's bits flipped."""
    if isinstance(node, ast.Constant):
        yield ast.BinOp(node, ast.Add(), ast.Constant(step))
    else:
        yield ast.BinOp(node, ast.BitXor(), ast.Constant(next(masks)))


def swap_operator() -> Iterator[Edit]:
    """Yield edits that put the wrong operator in one place in a formula."""
    return edits(with_other_operator)


def nudge_operand() -> Iterator[Edit]:
    """Yield edits that make one operand of a formula slightly wrong."""
    masks = count(FIRST_MASK)
    for step in NUDGES:
        yield from edits(partial(with_nudged_operand, step, masks))
