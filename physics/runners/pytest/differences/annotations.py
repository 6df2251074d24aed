"""Reading annotations, which a side reports as text with no module's name in it."""

import ast
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

_BUILT_IN = {
    "int": {"int", "bool"},
    "float": {"float", "int"},
    "none": {"NoneType"},
    "sequence": {"list", "tuple", "str", "bytes"},
    "collection": {"list", "tuple", "set", "dict", "str", "bytes"},
    "iterable": {"list", "tuple", "set", "dict", "str", "bytes", "iter"},
    "iterator": {"iter"},
    "mapping": {"dict"},
    **{name: {name} for name in "str bytes bool list tuple set dict".split()},
    **{name: set() for name in "callable path datetime date timedelta decimal".split()},
}
"""Each type admits these kinds of plain value."""

_DISPLAYS: dict[type, str] = {
    ast.List: "list",
    ast.Tuple: "tuple",
    ast.Set: "set",
    ast.Dict: "dict",
}


@lru_cache(maxsize=4096)
def split_annotation(annotation: str) -> tuple[str, list[str]]:
    """Return the name of an annotation's type, and the text of each of its arguments."""
    with suppress(SyntaxError, ValueError):
        match ast.parse(annotation, mode="eval").body:
            case ast.Subscript(value, inner):
                parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
                return ast.unparse(value), list(map(ast.unparse, parts))
            case ast.BinOp(left, ast.BitOr(), right):
                return "Union", [ast.unparse(left), ast.unparse(right)]
            case ast.Constant(str(text)):
                return split_annotation(text)
            case ast.Call(ast.Name("ForwardRef"), [ast.Constant(str(text)), *_]):
                return split_annotation(text)
    return annotation, []


def alternatives(annotation: str) -> list[str]:
    """Return the types of a union, or else the one type that an annotation names, if any."""
    head, inner = split_annotation(annotation)
    if head not in ("Union", "Optional"):
        return [annotation.replace("NoneType", "None")] if annotation else []
    return [one for part in inner for one in alternatives(part)] + ["None"] * (head == "Optional")


def plain_kind(value: ast.expr) -> str:
    """Return the name of a literal's type, `iter` for an iterator over one, or else ""."""
    match value:
        case ast.Constant(constant) | ast.UnaryOp(ast.USub(), ast.Constant(constant)):
            return type(constant).__name__
        case ast.Call(ast.Name("iter"), [_]):
            return "iter"
    return _DISPLAYS.get(type(value), "")


def admits(annotation: str, value: ast.expr, classes: Collection[str]) -> bool:
    """Return whether a value may be of an annotated type, given the project's class names.

    Whatever is not understood, of either, is admitted.
    """
    types = alternatives(annotation)
    return not (types and plain_kind(value)) or any(_is_of(one, value, classes) for one in types)


def _is_of(annotation: str, value: ast.expr, classes: Collection[str]) -> bool:
    """Return whether a literal may be of a type that is no union."""
    head, inner = split_annotation(annotation)
    if head == "Literal":
        return ast.unparse(value) in inner or not isinstance(value, ast.Constant)
    if head in classes or head.lower() not in _BUILT_IN:
        return head not in classes
    if plain_kind(value) not in _BUILT_IN[head.lower()]:
        return False
    if isinstance(value, ast.Call):
        value = value.args[0]
    items: list[ast.expr] = getattr(value, "elts", [])
    if isinstance(value, ast.Dict) and len(inner) == 2:
        items, inner = (
            [one for pair in zip(value.keys, value.values, strict=True) for one in pair if one],
            inner * len(value.keys),
        )
    elif len(inner) < 2 or "..." in inner:
        inner = inner[:1] * len(items)
    elif len(inner) != len(items):
        return False
    return all(admits(one, item, classes) for one, item in zip(inner, items, strict=False))
