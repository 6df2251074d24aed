"""Having a few functions say when they are entered, so that nothing else need be traced.

Tracing a whole suite makes it three or four times as slow.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

ENTERED = "__physics_entered__"
"""The built-in name of what each of them calls first, and before each watched statement."""

_LATER = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith)
"""A function with one of these goes on after it has given way, with no new entry."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody")
_has_no_code = re.compile(rb"\s*(#|(else|finally):\s*(#|$))").match


def trees_for(lines: Mapping[str, Collection[int]], source: Collection[str]) -> dict[str, Any]:
    """For each module of the source, what makes its tree. Empty unless all can be announced."""
    trees = {}
    for path in lines.keys() & source:
        with open(path, "rb") as file:
            trees[path] = partial(announcing, file.read(), lines[path])
    return trees if all(tree() for tree in trees.values()) else {}


def announcing(text: bytes, lines: Collection[int]) -> ast.Module | None:
    """The module, with that call in each function that has one of the lines.

    None if one of them can run outside such a call.
    """
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    texts = text.split(b"\n")
    left = {n for n in lines if n <= len(texts) and not _has_no_code(texts[n - 1])}
    wanted = set(left)
    tops = [node for node in tree.body if wanted & _span(node.lineno, node)]
    for node in [node for top in tops for node in ast.walk(top)][::-1]:
        if _is_put_off(node) and wanted & _span(node.lineno, node):  # type: ignore[attr-defined]
            return None
        if not isinstance(node, _FUNCTIONS):
            continue
        if inside := wanted & _span(_after_the_heading(node, texts), node):
            if inside - _announce_each(node, inside) and _gives_way(node):
                return None
            left -= inside
            node.body.insert(ast.get_docstring(node, clean=False) is not None, _call(node.lineno))
    return None if left else tree


def _is_put_off(node: Any) -> bool:
    """A generator on one line has begun that line where it is made."""
    is_long = isinstance(node, ast.GeneratorExp) and node.lineno != node.end_lineno
    return is_long or isinstance(node, ast.Lambda)


def _gives_way(node: Any) -> bool:
    return any(isinstance(e, _LATER) or getattr(e, "is_async", 0) for e in ast.walk(node))


def _announce_each(function: Any, lines: set[int]) -> set[int]:
    """Before each statement that has one of the lines, and each end. Return those that follow."""
    sure: set[int] = set()
    blocks = (getattr(node, part, None) for node in ast.walk(function) for part in _BLOCKS)
    for block in [each for each in blocks if isinstance(each, list)]:
        for number, statement in [*enumerate(block)][::-1]:
            if lines & (its := _span(statement.lineno, statement)):
                sure |= {statement.lineno} if _gives_way(statement) else its
            if lines & its or isinstance(statement, (ast.Return, ast.Raise)):
                is_a_text = (
                    isinstance(statement, ast.Expr) and type(statement.value) is ast.Constant
                )
                block[number:number] = [] if is_a_text else [_call(function.lineno)]
    return sure


def _span(first: int, node: Any) -> set[int]:
    return set(range(first, node.end_lineno + 1))


def _after_the_heading(function: Any, texts: list[bytes]) -> int:
    first = function.body[0]
    return int(first.lineno) + bool(texts[first.lineno - 1][: first.col_offset].strip())


def _call(line: int) -> ast.stmt:
    """On the heading's line, so that the next statement's own is still a new one to a tracer."""
    (call,) = ast.parse(f"try: {ENTERED}()\nexcept NameError: pass").body
    for node in ast.walk(call):
        vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return call
