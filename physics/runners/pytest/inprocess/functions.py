"""A module as its top level and its functions' bodies: marking each, and telling which differ."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator
from typing import Any

COUNTS = "__physics_ran__"
"""The built-in name of the mapping in which each function counts its calls."""

LOADED = "__physics_loaded__"
"""The built-in name of a function that each module calls when it has loaded, if there is one."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def functions_in(block: Iterable[Any], scope: str = "") -> Iterator[tuple[str, Any]]:
    """The inner before the outer. Several can have one name, as a property's two halves do."""
    for node in block:
        is_named = isinstance(node, (*_FUNCTIONS, ast.ClassDef))
        name = f"{scope}.{node.name}".lstrip(".") if is_named else scope
        for part in _BLOCKS:
            yield from functions_in(getattr(node, part, ()), name)
        if isinstance(node, _FUNCTIONS):
            yield name, node


def count_from_now(bytecode: Any, paths: Iterable[str], counts: dict[str, int]) -> None:
    setattr(builtins, COUNTS, counts)
    bytecode.transform, bytecode.transformed = counting, set(paths)


def counting(path: str, module: Any) -> Any:
    """A module's text or tree, with a count as each function's first statement.

    Unlike tracing, that leaves the interpreter at its full speed. A function that is sent to
    another process finds no mapping there, and goes on.
    """
    try:
        tree = ast.parse(module)
    except (SyntaxError, ValueError):
        return module  # compiling it will say so, with the file's name
    for name, function in functions_in(tree.body):
        start = _start_of(function)
        counter = ast.Subscript(
            ast.Name(COUNTS, ast.Load()), ast.Constant(f"{path}::{name}"), ast.Store()
        )
        absent = ast.ExceptHandler(ast.Name("NameError", ast.Load()), None, [ast.Pass()])
        count = ast.Try([ast.AugAssign(counter, ast.Add(), ast.Constant(1))], [absent], [], [])
        first = function.body[min(start, len(function.body) - 1)]
        ast.copy_location(count, first).end_lineno = first.lineno
        count.end_col_offset = first.col_offset
        function.body.insert(start, ast.fix_missing_locations(count))
    if tree.body:
        (ending,) = ast.parse(f"try: {LOADED}()\nexcept NameError: pass").body
        line = tree.body[-1].lineno
        for node in ast.walk(ending):
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
        tree.body.append(ending)
    return tree


def take_bodies(block: Iterable[Any]) -> dict[str, list[str]]:
    """The text of each function's own statements. It is left with what shows without a call."""
    bodies: dict[str, list[str]] = {}
    for name, function in functions_in(block):
        start = _start_of(function)
        bodies.setdefault(name, []).append("\n".join(map(ast.dump, function.body[start:])))
        is_a_generator = any(map(_yields, function.body))
        function.body[start:] = [ast.Expr(ast.Yield(None)) if is_a_generator else ast.Pass()]
    return bodies


def _start_of(function: Any) -> int:
    return int(ast.get_docstring(function, clean=False) is not None)


def _yields(node: Any) -> bool:
    if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
        return False
    return isinstance(node, (ast.Yield, ast.YieldFrom)) or any(
        map(_yields, ast.iter_child_nodes(node))
    )
