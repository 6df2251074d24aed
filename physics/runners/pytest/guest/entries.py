"""Having a few functions say when they are entered, so that nothing else need be traced.

Tracing a whole suite makes it three or four times as slow.
"""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import Any

ENTERED = "__physics_entered__"
"""The built-in name of what each of them calls first."""

_LATER = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith)
"""A function with one of these goes on after it has given way, with no new entry."""


def announcing(text: bytes, lines: Collection[int]) -> ast.Module | None:
    """The module, with that call in each function that has one of the lines.

    None if one of them can run outside such a call.
    """
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    texts = text.split(b"\n")
    left = {n for n in lines if n <= len(texts) and not texts[n - 1].lstrip().startswith(b"#")}
    wanted = set(left)
    for node in list(ast.walk(tree)):
        if isinstance(node, (ast.Lambda, ast.GeneratorExp)) and wanted & _span(node.lineno, node):
            return None
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        if inside := wanted & _span(_after_the_heading(node, texts), node):
            if any(isinstance(each, _LATER) for each in ast.walk(node)):
                return None
            left -= inside
            _announce(node)
    return None if left else tree


def _span(first: int, node: Any) -> set[int]:
    return set(range(first, node.end_lineno + 1))


def _after_the_heading(function: Any, texts: list[bytes]) -> int:
    first = function.body[0]
    return int(first.lineno) + bool(texts[first.lineno - 1][: first.col_offset].strip())


def _announce(function: Any) -> None:
    """On the heading's line, so that the first statement's own is still a new one to a tracer."""
    (call,) = ast.parse(f"try: {ENTERED}()\nexcept NameError: pass").body
    for node in ast.walk(call):
        vars(node).update(lineno=function.lineno, end_lineno=function.lineno)
        vars(node).update(col_offset=0, end_col_offset=0)
    function.body.insert(int(ast.get_docstring(function, clean=False) is not None), call)
