"""The pinned encoding that feeds every hash. `docs/format.md` specifies it, with vectors.

It is JSON with sorted keys and no spaces, in UTF-8. `NaN`, the infinities, integers of any size
and lone surrogates survive it exactly, which is why it rests on the standard library: the faster
JSON libraries each change one of those in silence.
"""

import json
import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

Json: TypeAlias = Any
_Result = TypeVar("_Result")

MAX_DEPTH = 200
"""Levels of nesting in one value: far more than data has, and far less than Python's stack."""

_SCALARS = frozenset({str, int, float, bool, type(None)})
_TEXT = frozenset({str})
_write = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, check_circular=False
).encode
_decoder = json.JSONDecoder()
_lifting_the_limit = allocate_lock()


class Unstorable(ValueError):
    """A value that the encoding would change or cannot hold."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what
        self.place = ""


def encode(value: Json) -> bytes:
    """The one byte string, with no tab or newline, for a value that passes `require_plain`."""
    try:
        text = _write(value)
    except ValueError:
        text = with_any_integer(_write, value)
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> Json:
    """Invert `encode`. Any other bytes raise `ValueError` or give some JSON value."""
    text = data.decode("utf-8", "surrogatepass")
    try:
        try:
            value, end = _decoder.raw_decode(text)  # a third faster, as it looks for no spaces
            return value if end == len(text) else _decoder.decode(text)
        except ValueError:
            return with_any_integer(_decoder.decode, text)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def with_any_integer(convert: Callable[[Any], _Result], argument: object) -> _Result:
    """Python refuses to convert integers of over 4,300 digits unless it is told to."""
    with _lifting_the_limit:  # all threads share it
        limit = sys.get_int_max_str_digits()
        sys.set_int_max_str_digits(0)
        try:
            return convert(argument)
        finally:
            sys.set_int_max_str_digits(limit)


def require_plain(value: object, depth: int = 0) -> None:
    """Raise `Unstorable` unless `value` is made of exactly the JSON types, and tuples.

    Subclasses are refused too: their behaviour would be lost, and that is a conversion.
    """
    kind = type(value)
    if kind in _SCALARS:
        return
    if depth >= MAX_DEPTH:
        raise Unstorable(f"more than {MAX_DEPTH} levels of nesting")
    container: Any = value
    if kind is list or kind is tuple:
        if _SCALARS.issuperset(map(type, container)):
            return
        items: Any = enumerate(container)
    elif kind is dict:
        if not _TEXT.issuperset(map(type, container)):
            odd = next(key for key in container if type(key) is not str)
            raise Unstorable(f"a key of type {type(odd).__name__}")
        items = container.items()
    else:
        raise Unstorable(f"a value of type {kind.__name__}")
    for key, item in items:
        if type(item) not in _SCALARS:
            try:
                require_plain(item, depth + 1)
            except Unstorable as error:
                error.place = f"[{json.dumps(key)}]{error.place}"[:200]
                raise


def strings_in(value: Json) -> Iterator[str]:
    """Every string in a value, keys apart."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)


@cache
def _defaults_of(kind: Any) -> list[tuple[str, object]]:
    return [
        (each.name, each.default if each.default_factory is MISSING else each.default_factory())
        for each in fields(kind)
    ]


def plain(value: object) -> Json:
    """A dataclass as JSON. Defaults are left out, so that a new field changes no old id."""
    kind: Any = type(value)
    if kind in _SCALARS:
        return value
    if is_dataclass(value):
        return {
            name: plain(item)
            for name, default in _defaults_of(kind)
            if (item := getattr(value, name)) != default
        }
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value
