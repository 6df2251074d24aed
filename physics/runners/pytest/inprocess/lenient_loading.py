"""Loads a module without the statements that fail, and with its line numbers unchanged."""

from __future__ import annotations

import ast
from copy import copy
from typing import Any

MARK = b"\n# physics loads as much of this file as still works.\n"
"""A file that ends with this is loaded leniently."""

_GUARD = "try: 0\nexcept (ImportError, NameError, AttributeError, TypeError): 0"


def guard(tree: Any) -> Any:
    """Put each statement of a module, and of its classes, in a `try` of its own.

    The tree is changed in place and returned. Each `try` ignores the errors that a missing name
    causes, and each imported name gets its own. Docstrings and `__future__` imports stay bare.
    """
    guarded = tree.body[: ast.get_docstring(tree, clean=False) is not None]
    for node in tree.body[len(guarded) :]:
        parts = [guard(node) if isinstance(node, ast.ClassDef) else node]
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            if getattr(node, "module", None) == "__future__":
                guarded.append(node)
                continue
            parts = [copy(node) for _ in node.names]
            for part, alias in zip(parts, node.names):
                part.names = [alias]
        for part in parts:
            (attempt,) = ast.parse(_GUARD).body
            for guard_node in ast.walk(attempt):
                ast.copy_location(guard_node, part)
            vars(attempt)["body"] = [part]
            guarded.append(attempt)
    tree.body = guarded
    return tree
