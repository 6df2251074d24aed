"""Adding imports to the top of a Python file, in the order that isort and ruff keep by default."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

Import: TypeAlias = ast.Import | ast.ImportFrom

WIDTH = 88
_FUTURE, _STANDARD, _INSTALLED, _OWN, _RELATIVE = range(5)
"""These are the sections of a block of imports, in order."""


def add_imports(text: str, wanted: Iterable[str], paths: Sequence[str]) -> tuple[str, list[str]]:
    """Return a file's text with some imports, and those that were left out.

    One is left out if its name means something else in the file. `paths` are the project's files,
    which show what its own packages are.
    """
    left_out = []
    own = {path.removeprefix("src/").partition("/")[0].removesuffix(".py") for path in paths}
    for code in dict.fromkeys(one for statement in wanted for one in _single_imports(statement)):
        node, body = _parsed(code), ast.parse(text).body
        present = (other for other in body if isinstance(other, Import))
        if any(code in _single_imports(ast.unparse(other)) for other in present):
            continue
        # `import a.b` and `import a.c` both bind `a`, and to the same thing.
        rivals = [other for other in body if not (_is_plain(node) and _is_plain(other))]
        if names_bound_in([node]).isdisjoint(names_bound_in(rivals)):
            text = _with_import(text, node, own)
        else:
            left_out.append(code)
    return text, left_out


def names_bound_in(statements: Iterable[ast.AST]) -> set[str]:
    """Return the names that some statements define in their own scope."""
    names = set()
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias) and node.name != "*":
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            names |= names_bound_in(ast.iter_child_nodes(node))
    return names


def _parsed(code: str) -> Import:
    """Return the node of one import statement."""
    (node,) = ast.parse(code).body
    assert isinstance(node, Import), "Only imports are given."
    return node


def _is_plain(node: ast.stmt) -> bool:
    """Return whether a statement is an `import` with no `as`."""
    return isinstance(node, ast.Import) and not any(alias.asname for alias in node.names)


def _single_imports(statement: str) -> Iterator[str]:
    """Yield a statement for each name that an import statement imports."""
    node = _parsed(statement)
    for alias in list(node.names):
        node.names = [alias]
        yield ast.unparse(node)


def _with_import(text: str, node: Import, own: set[str]) -> str:
    """Return a file's text with one more name imported, if possible by an existing statement."""
    body, lines = ast.parse(text).body, text.split("\n")
    block = _first_imports(body)
    # A file that imports plain names from one module in two statements wants one name in each.
    is_one_a_line = any(_can_join(*pair) for pair in pairwise(block))
    for other in () if is_one_a_line else block:
        rows = slice(other.lineno - 1, other.end_lineno)
        is_alone = not any(mark in "".join(lines[rows]) for mark in "#;")
        if is_alone and _can_join(node, other):
            lines[rows] = _joined(node, other)
            return "\n".join(lines)
    code, key = ast.unparse(node), _order(node, own)
    neighbours = [other for other in block if _order(other, own)[0] == key[0]]
    if earlier := [other for other in neighbours or block if _order(other, own) <= key]:
        row, added = earlier[-1].end_lineno or 0, [code] if neighbours else ["", code]
    elif block:
        row, added = (neighbours or block)[0].lineno - 1, [code] if neighbours else [code, ""]
    elif body and ast.get_docstring(ast.Module(body, [])) is not None:
        row, added = body[0].end_lineno or 0, ["", code]
    else:  # Comments at the top may name the encoding or the licence.
        row = next(number for number, line in enumerate([*lines, ""]) if not line.startswith("#"))
        added = [code, "", ""] if body and lines[row] else [code]
    return "\n".join([*lines[:row], *added, *lines[row:]])


def _first_imports(body: Sequence[ast.stmt]) -> list[Import]:
    """Return the run of imports that a new one joins.

    That is the last run before any function or class, since a file may set up its path first.
    """
    block: list[Import] = []
    is_in_a_run = False
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            break
        if isinstance(node, Import):
            block = [*block, node] if is_in_a_run else [node]
        is_in_a_run = isinstance(node, Import)
    return block


def _order(node: Import, own: set[str]) -> tuple[int, bool, str, str]:
    """Return the key that sorts imports: by section, then `import` before `from`, then by name."""
    is_from = isinstance(node, ast.ImportFrom)
    module = (node.module or "") if isinstance(node, ast.ImportFrom) else node.names[0].name
    top = module.partition(".")[0]
    section = _OWN if top in own else _INSTALLED
    if getattr(node, "level", 0):
        section = _RELATIVE
    elif top in sys.stdlib_module_names:
        section = _FUTURE if top == "__future__" else _STANDARD
    return section, is_from, module.lower(), node.names[0].name.lower()


def _can_join(node: Import, other: Import) -> bool:
    """Return whether two statements import plain names from one module."""
    if not (isinstance(node, ast.ImportFrom) and isinstance(other, ast.ImportFrom)):
        return False
    is_plain = all(alias.name != "*" and not alias.asname for alias in (*node.names, *other.names))
    return is_plain and (node.module, node.level) == (other.module, other.level)


def _joined(node: Import, other: Import) -> list[str]:
    """Return the lines of one `from` statement with the names of two.

    Constants come first and classes next. A statement that had several lines still does.
    """
    names = sorted(
        (alias.name for alias in (*other.names, *node.names)),
        key=lambda name: (not (name.isupper() and name[1:]), not name[0].isupper(), name.lower()),
    )
    start = ast.unparse(node).rpartition(" ")[0]
    line = f"{start} {', '.join(names)}"
    if len(line) <= WIDTH and other.lineno == other.end_lineno:
        return [line]
    return [f"{start} (", *(f"    {name}," for name in names), ")"]
