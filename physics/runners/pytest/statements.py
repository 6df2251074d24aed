"""Decides whether a new version of a test checks all that an old version did.

The statements must be the same but for local names and failure messages. The new version may have
more statements at its end.
"""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from typing import TypeAlias

from physics.core.test_results import function_of

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_INTROSPECTING = {"locals", "vars", "dir", "eval", "exec"}
_CATCHING = (ast.Try, ast.TryStar, ast.With, ast.AsyncWith, *_SCOPES)


@lru_cache(64)
def parsed(file: bytes) -> ast.Module | None:
    """Return a file's syntax tree, or None if it does not parse.

    The tree is cached and shared, so copy it before changing it.
    """
    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(file)
    return None


def function_in(tree: ast.Module | None, name: str) -> Function | None:
    """Return the definition of the test with this name in a module, or None.

    An inherited method is found too, if the module has only one function of that name.
    """
    *classes, last = function_of(name).split("::")[1:] or [""]
    body = tree.body if tree else []
    for class_name in classes:
        definitions = (
            n for n in body[::-1] if isinstance(n, ast.ClassDef) and n.name == class_name
        )
        body = next((definition.body for definition in definitions), [])
    own = [node for node in body if isinstance(node, Function) and node.name == last]
    if not own and tree:
        own = [node for node in ast.walk(tree) if isinstance(node, Function) and node.name == last]
        return own[0] if len(own) == 1 else None
    return own[-1] if own else None


def implies(new: Function, old: Function) -> bool:
    """Return whether the new test has the old one's parameters, and starts with its statements.

    Local names and failure messages may differ. The answer is no if an added statement has a
    `yield`.
    """
    new_statements, old_statements = statements_of(new), statements_of(old)
    if new_statements[: len(old_statements)] != old_statements or ast.dump(new.args) != ast.dump(
        old.args
    ):
        return False
    # A later `yield` would make the whole a generator, and none of it would run.
    appended = (
        node for statement in _body_of(new)[len(old_statements) :] for node in _own_nodes(statement)
    )
    return not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in appended)


@lru_cache(4096)
def statements_of(function: Function) -> list[str]:
    """Return a test's statements as text, with local names numbered and no failure messages.

    A name that a later statement binds is local in the earlier ones too, and so shows there.
    """
    code = deepcopy(_body_of(function))
    nodes = [node for statement in code for node in ast.walk(statement)]
    bound = {
        name
        for statement in code
        for node in _own_nodes(statement)
        for name in _names_bound_by(node)
    }
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    # A name is numbered only if each of its bindings is a plain assignment, in this scope.
    fixed = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)}
    fixed.update(name for n in nodes if not isinstance(n, ast.Name) for name in _names_bound_by(n))
    inner = (node for scope in nodes if isinstance(scope, _SCOPES) for node in ast.walk(scope))
    fixed.update(name for node in inner for name in _names_bound_by(node))
    if any(isinstance(node, ast.Name) and node.id in _INTROSPECTING for node in nodes):
        fixed |= stored
    numbers: dict[object, str] = {}

    def visit(node: ast.AST, loops: dict[str, object], is_caught: bool) -> None:
        """Renumber the local names and drop the failure messages under a node, in place.

        `loops` has the variables of the enclosing comprehensions. `is_caught` says that the test
        may catch a failure here, and so may read its message.
        """
        if isinstance(node, ast.Name):
            if node.id not in fixed and (node.id in loops or node.id in bound):
                key = loops.get(node.id, node.id)
                node.id = numbers.setdefault(key, f"local {len(numbers)}")
            elif node.id in bound:
                node.id = f"local {node.id}"
        elif isinstance(node, ast.Assert) and not is_caught:
            node.msg = None  # It is evaluated only on the way to a failure.
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith("assert"):
            node.keywords = [part for part in node.keywords if not _is_a_message(node, part)]
        elif isinstance(node, _COMPREHENSIONS):
            # Only this part is in the outer scope.
            visit(node.generators[0].iter, loops, is_caught)
            targets = (part for loop in node.generators for part in ast.walk(loop.target))
            loops = loops | {t.id: (node, t.id) for t in targets if isinstance(t, ast.Name)}
            for child in _inner_parts(node):
                visit(child, loops, is_caught)
            return
        for child in ast.iter_child_nodes(node):
            visit(child, loops, is_caught or isinstance(node, _CATCHING))

    for statement in code:
        visit(statement, {}, False)
    return list(map(ast.dump, code))


def _body_of(function: Function) -> list[ast.stmt]:
    """Return a function's statements without its docstring."""
    return function.body if ast.get_docstring(function) is None else function.body[1:]


def _is_a_message(call: ast.Call, keyword: ast.keyword) -> bool:
    """Return whether a keyword is a constant `msg=` in a call of one of unittest's assertions."""
    is_unittests = getattr(getattr(call.func, "value", None), "id", None) == "self"
    return is_unittests and keyword.arg == "msg" and isinstance(keyword.value, ast.Constant)


def _inner_parts(
    loop: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp,
) -> list[ast.AST]:
    """Return the parts of a comprehension that are evaluated in its own scope."""
    first, *rest = loop.generators
    results = [loop.key, loop.value] if isinstance(loop, ast.DictComp) else [loop.elt]
    return [first.target, *first.ifs, *rest, *results]


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and its descendants in the same scope, without a comprehension's targets."""
    yield node
    if not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.comprehension) and child is node.target):
                yield from _own_nodes(child)


def _names_bound_by(node: ast.AST) -> list[str]:
    """Return the names that this one node binds, deletes or declares."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return [name]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
        case ast.alias(name, other):
            return [other or name.partition(".")[0]]
    names_or_nodes = (getattr(node, field, None) for field in ("name", "rest"))
    return [name for name in names_or_nodes if isinstance(name, str)]
