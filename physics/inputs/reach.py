"""Which files of `derive/` each of its modules can reach.

Workers are given exactly these files, so what this misses (a computed import, say) fails loudly
and cannot change a claim's meaning in silence.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping

from physics.core.errors import Refusal


def reach(derive: Mapping[str, bytes], shown_as: str) -> dict[str, list[str]]:
    """Return the files of derive that each of its top-level modules can reach.

    A module reaches the modules that it imports, and the data that its strings name. Both are taken
    whole, by their top-level name.
    """
    paths: dict[str, list[str]] = {}
    for path in sorted(derive):
        paths.setdefault(path.split("/")[0].removesuffix(".py"), []).append(path)
    modules = {name for name in paths if any(path.endswith(".py") for path in paths[name])}
    uses: dict[str, set[str]] = {name: set() for name in paths}
    for name in modules:
        for path in paths[name]:
            if path.endswith(".py"):
                tree = _parse(derive[path], f"{shown_as}/{path}")
                uses[name] |= modules.intersection(_imports(tree))
                uses[name] |= (paths.keys() - modules).intersection(_path_parts(tree))
    return {
        name: sorted(path for reached in _closure(name, uses) for path in paths[reached])
        for name in sorted(modules)
    }


def _parse(source: bytes, name: str) -> ast.Module:
    """Parse a module of derive, or refuse it with the line of its syntax error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, problem = getattr(error, "lineno", 1), getattr(error, "msg", "it cannot be parsed")
        raise Refusal(f"{name}:{line}: {problem}.", "Fix it: derive must be Python.") from None


def _imports(tree: ast.Module) -> Iterator[str]:
    """Yield the top-level name of each module that a module imports absolutely."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _path_parts(tree: ast.Module) -> Iterator[str]:
    """Yield the parts of each string literal in a module, split as if it were a path."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.split(r"[/\\]", node.value)


def _closure(start: str, uses: Mapping[str, set[str]]) -> set[str]:
    """Return `start` and every name that it uses, directly or through others."""
    reached, frontier = {start}, [start]
    while frontier:
        new = uses[frontier.pop()] - reached
        reached |= new
        frontier += new
    return reached
