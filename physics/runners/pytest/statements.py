"""When the statements of one test say all that those of another do.

They must be the same but for local names and failure messages, and may go on for longer.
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

_LOOPS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_SEEING_NAMES = {"locals", "vars", "dir", "eval", "exec"}
_CATCHING = (ast.Try, ast.TryStar, ast.With, ast.AsyncWith, *_SCOPES)


@lru_cache(64)
def parsed(file: bytes) -> ast.Module | None:
    """It is shared, so copy it to change it."""
    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(file)
    return None


def function_in(tree: ast.Module | None, name: str) -> Function | None:
    """A test's definition; or that of a method which it inherits, if only one has its name."""
    *classes, last = function_of(name).split("::")[1:] or [""]
    body = tree.body if tree else []
    for each in classes:
        body = next(
            (n.body for n in body[::-1] if isinstance(n, ast.ClassDef) and n.name == each), []
        )
    own = [node for node in body if isinstance(node, Function) and node.name == last]
    if not own and tree:
        own = [node for node in ast.walk(tree) if isinstance(node, Function) and node.name == last]
        return own[0] if len(own) == 1 else None
    return own[-1] if own else None


def implies(new: Function, old: Function) -> bool:
    mine, theirs = statements_of(new), statements_of(old)
    if mine[: len(theirs)] != theirs or ast.dump(new.args) != ast.dump(old.args):
        return False
    # A later `yield` would make the whole a generator, and none of it would run.
    appended = (node for each in _code(new)[len(theirs) :] for node in _own_nodes(each))
    return not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in appended)


@lru_cache(4096)
def statements_of(function: Function) -> list[str]:
    """Each as text, with its local names numbered and its failure messages left out.

    A name that a later statement binds is local in the earlier ones too, and so shows there.
    """
    code = deepcopy(_code(function))
    nodes = [node for statement in code for node in ast.walk(statement)]
    bound = {name for statement in code for node in _own_nodes(statement) for name in _binds(node)}
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    # A name is numbered only if each of its bindings is a plain assignment, in this scope.
    fixed = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    fixed.update(name for n in nodes if not isinstance(n, ast.Name) for name in _binds(n))
    inner = (node for scope in nodes if isinstance(scope, _SCOPES) for node in ast.walk(scope))
    fixed.update(name for node in inner for name in _binds(node))
    if any(isinstance(node, ast.Name) and node.id in _SEEING_NAMES for node in nodes):
        fixed |= stored
    numbers: dict[object, str] = {}

    def visit(node: ast.AST, loops: dict[str, object], is_caught: bool) -> None:
        if isinstance(node, ast.Name):
            if node.id not in fixed and (node.id in loops or node.id in bound):
                key = loops.get(node.id, node.id)
                node.id = numbers.setdefault(key, f"local {len(numbers)}")
            elif node.id in bound:
                node.id = f"local {node.id}"
        elif isinstance(node, ast.Assert) and not is_caught:
            node.msg = None  # it is evaluated only on the way to a failure
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith("assert"):
            node.keywords = [each for each in node.keywords if not _is_a_message(node, each)]
        elif isinstance(node, _LOOPS):
            visit(node.generators[0].iter, loops, is_caught)  # the one part that is outside
            targets = (each for loop in node.generators for each in ast.walk(loop.target))
            loops = loops | {t.id: (node, t.id) for t in targets if isinstance(t, ast.Name)}
            for child in _inside(node):
                visit(child, loops, is_caught)
            return
        for child in ast.iter_child_nodes(node):
            visit(child, loops, is_caught or isinstance(node, _CATCHING))

    for statement in code:
        visit(statement, {}, False)
    return list(map(ast.dump, code))


def _code(function: Function) -> list[ast.stmt]:
    return function.body[ast.get_docstring(function) is not None :]


def _is_a_message(call: ast.Call, keyword: ast.keyword) -> bool:
    is_unittests = getattr(getattr(call.func, "value", None), "id", None) == "self"
    return is_unittests and keyword.arg == "msg" and isinstance(keyword.value, ast.Constant)


def _inside(loop: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> list[ast.AST]:
    first, *rest = loop.generators
    results = [loop.key, loop.value] if isinstance(loop, ast.DictComp) else [loop.elt]
    return [first.target, *first.ifs, *rest, *results]


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Those in the function's own scope. A comprehension's targets are not."""
    yield node
    if not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.comprehension) and child is node.target):
                yield from _own_nodes(child)


def _binds(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return [name]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
        case ast.alias(name, other):
            return [other or name.partition(".")[0]]
    return [each for key in ("name", "rest") if isinstance(each := getattr(node, key, None), str)]
