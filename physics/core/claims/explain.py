"""Why a predicate is false: the values that it compared, and where they first differ."""

import ast
import reprlib
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from physics.core.claims.expressions import compile_function, free_names, parse
from physics.core.words import truncate

VALUE_CHARACTERS = 200
DIFFERENCE_CHARACTERS = 400
MOST_NAMES = 4

_shortener = reprlib.Repr()
_shortener.maxlist = _shortener.maxtuple = _shortener.maxset = 40
_shortener.maxdict = 12
_shortener.maxlevel = 4
_shortener.maxstring = _shortener.maxother = _shortener.maxlong = DIFFERENCE_CHARACTERS
_MISSING = type("Missing", (), {"__repr__": lambda self: "nothing"})()


def short_repr(value: object, limit: int = VALUE_CHARACTERS) -> str:
    """Return a value's `repr`, shortened to at most `limit` characters."""
    return truncate(_shortener.repr(value), limit)


class Explainer:
    """The explanation of one predicate, made by evaluating its parts again after it was false."""

    def __init__(self, source: str, scope: dict[str, Any]) -> None:
        """Parse a predicate's `source`, to be evaluated with `scope` as its globals."""
        self._source = source
        self._tree = parse(source)
        self._scope = scope
        self._compiled: dict[tuple[ast.AST, tuple[str, ...]], Any] = {}
        self._names: dict[ast.AST, set[str]] = {}

    def explain(self, bindings: dict[str, Any]) -> str:
        """Return the predicate's source, followed by the values that made it false."""
        try:
            lines = list(self._explain_part(self._tree, bindings))
        except Exception:  # A part may raise when it is evaluated on its own.
            lines = list(self._name_values(self._tree, bindings))
        return self._with_source(lines)

    def show(self, bindings: dict[str, Any]) -> str:
        """Return the predicate's source and the values of its names, without evaluating it."""
        return self._with_source(list(self._name_values(self._tree, bindings)))

    def _with_source(self, lines: list[str]) -> str:
        """Return the predicate's source on one line, with these lines indented below it."""
        source = truncate(" ".join(self._source.split()), 300)
        return "\n".join([source, *(f"  {line}" for line in lines)])

    def _evaluate(self, node: ast.expr, bindings: dict[str, Any]) -> Any:
        """Evaluate one part of the predicate, compiling it only the first time."""
        key = node, tuple(bindings)
        if key not in self._compiled:
            self._compiled[key] = compile_function(node, key[1], self._scope)
        return self._compiled[key](*bindings.values())

    def _explain_part(self, node: ast.expr, bindings: dict[str, Any]) -> Iterator[str]:
        """Yield lines that say why a part is false, looking into `and`, comparisons and `all`."""
        match node:
            case ast.BoolOp(ast.And(), parts):
                false = next(part for part in parts if not self._evaluate(part, bindings))
                yield f"fails at {ast.unparse(false)}"
                yield from self._explain_part(false, bindings)
            case ast.Compare(first, operators, others):
                yield from self._comparison([first, *others], operators, bindings)
            case ast.Call(ast.Name("all"), [ast.GeneratorExp() | ast.ListComp() as loop], []):
                yield from self._counterexample(loop, bindings)
            case _:
                yield from self._name_values(node, bindings)

    def _comparison(
        self, sides: list[ast.expr], operators: list[ast.cmpop], bindings: dict[str, Any]
    ) -> Iterator[str]:
        """Yield lines with each side's value in a comparison, and where an `==` first differs."""
        values = [self._evaluate(side, bindings) for side in sides]
        if len(sides) > 2:
            for side, value in zip(sides, values, strict=True):
                if not isinstance(side, ast.Constant):
                    yield f"{ast.unparse(side)} = {short_repr(value)}"
            return
        left, right = values
        place = _first_difference(left, right)[0]
        # Against an empty value, the first difference would only repeat the other side's start.
        differ = place and left and right and isinstance(operators[0], ast.Eq)
        yield f"left   {short_repr(left)}"
        yield f"right  {short_repr(right)}" + (
            f"      first difference at {place}" if differ else ""
        )
        if differ and max(len(short_repr(left)), len(short_repr(right))) > 60:
            yield from difference(left, right, ("left", "right"))

    def _counterexample(
        self, loop: ast.GeneratorExp | ast.ListComp, bindings: dict[str, Any]
    ) -> Iterator[str]:
        """Yield lines that show the first item for which an `all(…)` is false, and the reason."""
        targets = [part for clause in loop.generators for part in ast.walk(clause.target)]
        names = [part.id for part in targets if isinstance(part, ast.Name)]
        key = loop, tuple(bindings)
        if key not in self._compiled:
            row = ast.Tuple([loop.elt, *(ast.Name(name, ast.Load()) for name in names)], ast.Load())
            rows = ast.GeneratorExp(row, loop.generators)
            self._compiled[key] = compile_function(rows, key[1], self._scope)
        values = next(rest for held, *rest in self._compiled[key](*bindings.values()) if not held)
        found = dict(zip(names, values, strict=True))
        shown = (f"{name} = {short_repr(value, 80)}" for name, value in found.items())
        yield "fails for " + ", ".join(shown)
        sides = [loop.elt.left, *loop.elt.comparators] if isinstance(loop.elt, ast.Compare) else []
        if not all(isinstance(side, ast.Name | ast.Constant) for side in sides):
            yield from self._explain_part(loop.elt, {**bindings, **found})
        else:
            yield from self._name_values(loop, bindings)

    def _name_values(self, node: ast.expr, bindings: dict[str, Any]) -> Iterator[str]:
        """Yield `name = value` for the first few bound names that an expression uses."""
        if node not in self._names:
            self._names[node] = free_names(ast.unparse(node))
        for name in [name for name in bindings if name in self._names[node]][:MOST_NAMES]:
            yield f"{name} = {short_repr(bindings[name])}"


def difference(left: Any, right: Any, names: tuple[str, str]) -> list[str]:
    """Return two lines, labelled with `names`, that show where two values first differ."""
    place, *parts = _first_difference(left, right)
    width = max(map(len, names))
    return [
        f"{name:{width}} {place}  {short_repr(part, DIFFERENCE_CHARACTERS)}"
        for name, part in zip(names, parts, strict=True)
    ]


def _first_difference(left: Any, right: Any) -> tuple[str, Any, Any]:
    """Return the path to the first part in which two values differ, and that part of each.

    The path reads like `['a'][2]`. It is empty if the values are equal or cannot be looked into.
    """
    if isinstance(left, dict) and isinstance(right, dict):
        keys = [*left, *(key for key in right if key not in left)]
        pairs: Any = ((key, left.get(key, _MISSING), right.get(key, _MISSING)) for key in keys)
    elif isinstance(left, list | tuple | str) and type(left) is type(right):
        items = enumerate(zip_longest(left, right, fillvalue=_MISSING))
        pairs = ((position, *pair) for position, pair in items)
    else:
        return "", left, right
    for key, left_part, right_part in pairs:
        if left_part != right_part:
            if isinstance(left, str):
                return f"[{key}:]", left[key:], right[key:]
            place, left_part, right_part = _first_difference(left_part, right_part)
            return f"[{key!r}]{place}", left_part, right_part
    return "", left, right
