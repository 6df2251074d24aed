"""Splits a module into its top level and its functions' bodies, to count calls and compare them."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bytecode import BytecodeCache

COUNTS = "__physics_ran__"
"""Each function counts its calls in the mapping that has this built-in name."""

LOADED = "__physics_loaded__"
"""Each module calls the built-in of this name, if there is one, when it has loaded."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def functions_in(block: Iterable[Any], scope: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted name and node of each function in a block, inner before outer.

    Several functions can have one name, as a property's getter and setter do.
    """
    for node in block:
        is_named = isinstance(node, (*_FUNCTIONS, ast.ClassDef))
        name = f"{scope}.{node.name}".lstrip(".") if is_named else scope
        for part in _BLOCKS:
            yield from functions_in(getattr(node, part, ()), name)
        if isinstance(node, _FUNCTIONS):
            yield name, node


def start_counting(bytecode: BytecodeCache, paths: Iterable[str], counts: dict[str, int]) -> None:
    """Make the modules at these paths count their calls in `counts`, once they are loaded."""
    setattr(builtins, COUNTS, counts)
    bytecode.transform = with_call_counters
    bytecode.transformed = set(paths)


def with_call_counters(path: str, module: Any) -> Any:
    """Return a module's tree with a call counter as the first statement of each function.

    Unlike tracing, that leaves the interpreter at its full speed. A function that is sent to
    another process finds no counts there, and goes on. The module also calls `LOADED` at its end.
    `module` is its text or tree, and is returned as it is if it does not parse.
    """
    try:
        tree = ast.parse(module)
    except (SyntaxError, ValueError):
        return module  # Compiling it will report the error, with the file's name.
    for name, function in functions_in(tree.body):
        start = _index_after_docstring(function)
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
    """Remove the body of each function in a block, and return dumps of the bodies by name.

    A function keeps what can be seen without calling it: its docstring, and being a generator.
    """
    bodies: dict[str, list[str]] = {}
    for name, function in functions_in(block):
        start = _index_after_docstring(function)
        bodies.setdefault(name, []).append("\n".join(map(ast.dump, function.body[start:])))
        is_a_generator = any(map(_yields, function.body))
        function.body[start:] = [ast.Expr(ast.Yield(None)) if is_a_generator else ast.Pass()]
    return bodies


def _index_after_docstring(function: Any) -> int:
    """Return the index of a function's first statement after any docstring."""
    return int(ast.get_docstring(function, clean=False) is not None)


def _yields(node: Any) -> bool:
    """Return whether a node has a `yield` of its own, outside any nested function."""
    if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
        return False
    return isinstance(node, (ast.Yield, ast.YieldFrom)) or any(
        map(_yields, ast.iter_child_nodes(node))
    )
