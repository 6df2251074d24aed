"""Adds a hook to the few functions that have traced lines, so that no other code is traced.

Tracing a whole suite makes it three or four times as slow.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

ENTERED = "__physics_entered__"
"""Such a function calls the built-in of this name on entry, and before each traced statement."""

_SUSPENDING = (ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith)
"""A function with one of these nodes can be suspended, and resumes with no new entry."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody")
_has_no_code = re.compile(rb"\s*(#|(else|finally):\s*(#|$))").match


def hooked_trees(lines: Mapping[str, Collection[int]], source: Collection[str]) -> dict[str, Any]:
    """Map each source file with traced lines to a function that makes its hooked tree.

    The result is empty unless hooks can cover every one of the lines.
    """
    trees = {}
    for path in lines.keys() & source:
        with open(path, "rb") as file:
            trees[path] = partial(with_entry_hooks, file.read(), lines[path])
    return trees if all(tree() for tree in trees.values()) else {}


def with_entry_hooks(text: bytes, lines: Collection[int]) -> ast.Module | None:
    """Return a module's tree with hooks in each function that has one of these lines.

    Return None if one of the lines can run without a hook being called first. Also return None if
    the text does not parse.
    """
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    texts = text.split(b"\n")
    uncovered = {n for n in lines if n <= len(texts) and not _has_no_code(texts[n - 1])}
    wanted = set(uncovered)
    tops = [node for node in tree.body if wanted & _span(node.lineno, node)]
    for node in [node for top in tops for node in ast.walk(top)][::-1]:
        if _is_deferred(node) and wanted & _span(node.lineno, node):  # type: ignore[attr-defined]
            return None
        if not isinstance(node, _FUNCTIONS):
            continue
        if inside := wanted & _span(_first_body_line(node, texts), node):
            if inside - _hook_statements(node, inside) and _can_suspend(node):
                return None
            uncovered -= inside
            start = 0 if ast.get_docstring(node, clean=False) is None else 1
            node.body.insert(start, _hook_call(node.lineno))
    return None if uncovered else tree


def _is_deferred(node: Any) -> bool:
    """Return whether a node is an expression that may run after its function has returned.

    A generator on one line does not count, since that line has already run where it is made.
    """
    is_long = isinstance(node, ast.GeneratorExp) and node.lineno != node.end_lineno
    return is_long or isinstance(node, ast.Lambda)


def _can_suspend(node: Any) -> bool:
    """Return whether a node has a `yield`, an `await` or an asynchronous loop or `with` in it."""
    return any(isinstance(e, _SUSPENDING) or getattr(e, "is_async", 0) for e in ast.walk(node))


def _hook_statements(function: Any, lines: set[int]) -> set[int]:
    """Put a hook before each statement that has one of the lines, and each `return` or `raise`.

    Return the lines that are sure to run straight after a hook.
    """
    sure: set[int] = set()
    blocks = (getattr(node, part, None) for node in ast.walk(function) for part in _BLOCKS)
    for block in [value for value in blocks if isinstance(value, list)]:
        for number, statement in [*enumerate(block)][::-1]:
            statement_lines = _span(statement.lineno, statement)
            if lines & statement_lines:
                sure |= {statement.lineno} if _can_suspend(statement) else statement_lines
            is_an_exit = isinstance(statement, (ast.Return, ast.Raise))
            is_a_text = isinstance(statement, ast.Expr) and type(statement.value) is ast.Constant
            if (lines & statement_lines or is_an_exit) and not is_a_text:
                block.insert(number, _hook_call(function.lineno))
    return sure


def _span(first: int, node: Any) -> set[int]:
    """Return the line numbers from `first` to the last line of a node."""
    return set(range(first, node.end_lineno + 1))


def _first_body_line(function: Any, texts: list[bytes]) -> int:
    """Return the first line of a function's body that it does not share with the signature."""
    first = function.body[0]
    shares_a_line = texts[first.lineno - 1][: first.col_offset].strip()
    return int(first.lineno + 1 if shares_a_line else first.lineno)


def _hook_call(line: int) -> ast.stmt:
    """Return a statement that calls the hook, and is placed on the given line.

    That is the line of the `def`, so that a tracer still sees the next statement as a new line.
    """
    (call,) = ast.parse(f"try: {ENTERED}()\nexcept NameError: pass").body
    for node in ast.walk(call):
        vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return call
