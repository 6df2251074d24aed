"""Why a predicate is false: the values that it compared, and where they first differ."""

import ast
import reprlib
from collections.abc import Iterator
from typing import Any

from physics.core.claims.expressions import free_names, function, parse
from physics.core.words import cut

VALUE_CHARACTERS = 200
DIFFERENCE_CHARACTERS = 400
MOST_NAMES = 4

_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxset = 40
_brief.maxdict = 12
_brief.maxlevel = 4
_brief.maxstring = _brief.maxother = _brief.maxlong = DIFFERENCE_CHARACTERS
_MISSING = type("Missing", (), {"__repr__": lambda self: "nothing"})()


def brief(value: object, limit: int = VALUE_CHARACTERS) -> str:
    return cut(_brief.repr(value), limit)


class Explainer:
    """Evaluates the parts of one predicate again. It runs only after the whole was false."""

    def __init__(self, source: str, scope: dict[str, Any]) -> None:
        self._source = source
        self._tree = parse(source)
        self._scope = scope
        self._compiled: dict[tuple[ast.AST, tuple[str, ...]], Any] = {}
        self._names: dict[ast.AST, set[str]] = {}

    def explain(self, bindings: dict[str, Any]) -> str:
        try:
            lines = list(self._why(self._tree, bindings))
        except Exception:  # a part need not be able to stand alone
            lines = list(self._values(self._tree, bindings))
        return self._under_source(lines)

    def show(self, bindings: dict[str, Any]) -> str:
        """The predicate and the values of its names, without evaluating anything."""
        return self._under_source(list(self._values(self._tree, bindings)))

    def _under_source(self, lines: list[str]) -> str:
        source = cut(" ".join(self._source.split()), 300)
        return "\n".join([source, *(f"  {line}" for line in lines)])

    def _evaluate(self, node: ast.expr, bindings: dict[str, Any]) -> Any:
        key = node, tuple(bindings)
        if key not in self._compiled:
            self._compiled[key] = function(node, key[1], self._scope)
        return self._compiled[key](*bindings.values())

    def _why(self, node: ast.expr, bindings: dict[str, Any]) -> Iterator[str]:
        match node:
            case ast.BoolOp(ast.And(), parts):
                false = next(part for part in parts if not self._evaluate(part, bindings))
                yield f"fails at {ast.unparse(false)}"
                yield from self._why(false, bindings)
            case ast.Compare(first, operators, others):
                yield from self._comparison([first, *others], operators, bindings)
            case ast.Call(ast.Name("all"), [ast.GeneratorExp() | ast.ListComp() as loop], []):
                yield from self._counterexample(loop, bindings)
            case _:
                yield from self._values(node, bindings)

    def _comparison(
        self, sides: list[ast.expr], operators: list[ast.cmpop], bindings: dict[str, Any]
    ) -> Iterator[str]:
        values = [self._evaluate(side, bindings) for side in sides]
        if len(sides) > 2:
            for side, value in zip(sides, values, strict=True):
                if not isinstance(side, ast.Constant):
                    yield f"{ast.unparse(side)} = {brief(value)}"
            return
        left, right = values
        place = _first_difference(left, right)[0]
        # Against an empty value, the first difference would only repeat the other side's start.
        differ = place and left and right and isinstance(operators[0], ast.Eq)
        yield f"left   {brief(left)}"
        yield f"right  {brief(right)}" + (f"      first difference at {place}" if differ else "")
        if differ and max(len(brief(left)), len(brief(right))) > 60:
            yield from difference(left, right, ("left", "right"))

    def _counterexample(
        self, loop: ast.GeneratorExp | ast.ListComp, bindings: dict[str, Any]
    ) -> Iterator[str]:
        targets = [part for clause in loop.generators for part in ast.walk(clause.target)]
        names = [part.id for part in targets if isinstance(part, ast.Name)]
        key = loop, tuple(bindings)
        if key not in self._compiled:
            row = ast.Tuple([loop.elt, *(ast.Name(name, ast.Load()) for name in names)], ast.Load())
            rows = ast.GeneratorExp(row, loop.generators)
            self._compiled[key] = function(rows, key[1], self._scope)
        values = next(rest for held, *rest in self._compiled[key](*bindings.values()) if not held)
        found = dict(zip(names, values, strict=True))
        yield "fails for " + ", ".join(f"{name} = {brief(v, 80)}" for name, v in found.items())
        sides = [loop.elt.left, *loop.elt.comparators] if isinstance(loop.elt, ast.Compare) else []
        if not all(isinstance(side, ast.Name | ast.Constant) for side in sides):
            yield from self._why(loop.elt, {**bindings, **found})
        else:
            yield from self._values(loop, bindings)

    def _values(self, node: ast.expr, bindings: dict[str, Any]) -> Iterator[str]:
        if node not in self._names:
            self._names[node] = free_names(ast.unparse(node))
        for name in [name for name in bindings if name in self._names[node]][:MOST_NAMES]:
            yield f"{name} = {brief(bindings[name])}"


def difference(left: Any, right: Any, names: tuple[str, str]) -> list[str]:
    """Two lines that show where two values first differ."""
    place, *parts = _first_difference(left, right)
    width = max(map(len, names))
    return [
        f"{name:{width}} {place}  {brief(part, DIFFERENCE_CHARACTERS)}"
        for name, part in zip(names, parts, strict=True)
    ]


def _first_difference(left: Any, right: Any) -> tuple[str, Any, Any]:
    """The path to the first part in which two values differ, and that part of each."""
    if isinstance(left, dict) and isinstance(right, dict):
        keys = [*left, *(key for key in right if key not in left)]
        pairs: Any = ((key, left.get(key, _MISSING), right.get(key, _MISSING)) for key in keys)
    elif isinstance(left, list | tuple | str) and type(left) is type(right):
        pairs = (
            (n, left[n] if n < len(left) else _MISSING, right[n] if n < len(right) else _MISSING)
            for n in range(max(len(left), len(right)))
        )
    else:
        return "", left, right
    for key, mine, theirs in pairs:
        if mine != theirs:
            if isinstance(left, str):
                return f"[{key}:]", left[key:], right[key:]
            place, mine, theirs = _first_difference(mine, theirs)
            return f"[{key!r}]{place}", mine, theirs
    return "", left, right
