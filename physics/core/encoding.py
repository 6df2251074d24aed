"""The pinned encoding that feeds every hash. `docs/reference/format.md` specifies it, with vectors.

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
"""A value may nest this deeply: far more than data does, and far less than Python's stack."""

_SCALARS = frozenset({str, int, float, bool, type(None)})
_TEXT = frozenset({str})
_write = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, check_circular=False
).encode
_decoder = json.JSONDecoder()
_digit_limit_lock = allocate_lock()


class Unstorable(ValueError):
    """A value that the encoding would change or cannot hold. `place` is the path to it."""

    def __init__(self, what: str) -> None:
        """Take a description of the value, such as "a key of type int"."""
        super().__init__(what)
        self.what = what
        self.place = ""


def encode(value: Json) -> bytes:
    """Return the canonical bytes of a value that passes `require_plain`.

    They contain no tab or newline.
    """
    try:
        text = _write(value)
    except ValueError:
        text = with_any_integer(_write, value)
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> Json:
    """Parse JSON bytes as `encode` writes them, or raise `ValueError` if they are not JSON."""
    text = data.decode("utf-8", "surrogatepass")
    try:
        try:
            value, end = _decoder.raw_decode(text)  # This is a third faster than `decode`.
            return value if end == len(text) else _decoder.decode(text)
        except ValueError:
            return with_any_integer(_decoder.decode, text)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def with_any_integer(convert: Callable[[Any], _Result], argument: object) -> _Result:
    """Call `convert` on `argument` with Python's limit of 4,300 digits for integers lifted."""
    with _digit_limit_lock:  # All threads share the limit.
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
            bad_key = next(key for key in container if type(key) is not str)
            raise Unstorable(f"a key of type {type(bad_key).__name__}")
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
    """Yield every string in a JSON value, except the keys of its mappings."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)


@cache
def _defaults_of(kind: Any) -> list[tuple[str, object]]:
    """Return the name and default value of each field of a dataclass."""
    return [
        (field.name, field.default if field.default_factory is MISSING else field.default_factory())
        for field in fields(kind)
    ]


def plain(value: object) -> Json:
    """Return a value with its dataclasses converted to JSON.

    Fields that have their default are left out, so that adding a field changes no existing id.
    """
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
