"""Digests a value so that an equal value in another process gets the same digest.

None of the project's code runs meanwhile.
"""

from __future__ import annotations

import gc
import re
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

MOST_PARTS = 200_000
"""A value with more parts than this is not compared."""

_PLAIN = frozenset({str, bytes, float, bool, type(None)})
_DICTS = (dict, OrderedDict, defaultdict)
_COLLECTIONS = (list, tuple, set, frozenset, deque, bytearray)
_WRAPPERS = (partial, property, staticmethod, classmethod, MethodType, CellType, MappingProxyType)
_layouts: dict[int, tuple[type, Any, bool, bool]] = {}


def digest_of(value: Any, name_of: Callable[[Any], str | None]) -> str | None:
    """Return the digest of a value and its parts. A part that `name_of` names is not opened.

    Return None if some part cannot be seen into, or has an order that depends on addresses.
    """
    seen: dict[int, tuple[int, Any]] = {}
    words, waiting = [], [value]
    while waiting:
        part = waiting.pop()
        if type(part) in _PLAIN:
            words.append(ascii(part))
        elif type(part) is int:
            words.append(hex(part))
        elif id(part) in seen:
            words.append(f"part {seen[id(part)][0]}")
        elif name := name_of(part):
            words.append(ascii(name))
        elif len(words) > MOST_PARTS or (opened := _opened(part)) is None:
            return None
        else:
            seen[id(part)] = len(seen), part
            words.append(f"{_name_of_class(type(part))} {len(opened)}")
            waiting += opened
    return blake2b(ascii(words).encode(), digest_size=8).hexdigest()


def outline_of(value: Any) -> str | None:
    """Return the name of a value's class or function, or None if it is a built-in collection."""
    if type(value) in (dict, *_COLLECTIONS):
        return None
    return value.__qualname__ if type(value) is FunctionType else _name_of_class(type(value))


def _opened(value: Any) -> list[Any] | None:
    """Return all that a value is made of, or None if some of that cannot be seen."""
    kind = type(value)
    if issubclass(kind, type):
        return [_name_of_class(value)]
    if kind is ModuleType:
        return [vars(value).get("__name__")]
    if kind is FunctionType:
        defaults = value.__defaults__, value.__kwdefaults__
        return [value.__code__, *defaults, value.__closure__, value.__dict__]
    if kind is CodeType:
        return [value.co_name, value.co_code, value.co_names, value.co_consts]
    if issubclass(kind, BuiltinFunctionType):
        return [value.__name__, value.__self__]
    if kind is re.Pattern:
        return [value.pattern, value.flags]
    if kind is weakref.ref:
        return [value()]
    if kind in _WRAPPERS:
        return gc.get_referents(value)
    return _opened_instance(value)


def _opened_instance(value: Any) -> list[Any] | None:
    """Return an object's attributes, and what it holds as the built-in kind that it is."""
    if id(kind := type(value)) not in _layouts:
        _layouts[id(kind)] = (kind, *_layout_of(kind))
    _, built_in, has_attributes, has_slots = _layouts[id(kind)]
    parts = [object.__getattribute__(value, "__dict__")] if has_attributes else []
    if has_slots:
        parts += gc.get_referents(value)
    if built_in in _DICTS:
        return [*parts, *(part for item in built_in.items(value) for part in item)]
    if built_in in (set, frozenset):
        hashes: list[Any] = [type(one).__hash__ for one in built_in.__iter__(value)]
        if hashes.count(object.__hash__) > 1:
            return None
    if built_in in _COLLECTIONS:
        return [*parts, *built_in.__iter__(value)]
    if built_in in (object, SimpleNamespace) and (has_attributes or has_slots):
        return parts
    # A date or a decimal shows all of itself. What shows an address is never the same again.
    if built_in in (str, bytes, int, float) or not gc.get_referents(value):
        return [*parts, built_in.__repr__(value)]
    return None


def _layout_of(kind: type) -> tuple[Any, bool, bool]:
    """Return the built-in class that a class extends, and whether it adds attributes and slots."""
    classes = type.__getattribute__(kind, "__mro__")
    members = [type.__getattribute__(one, "__dict__") for one in classes]
    is_built_in = [type(own.get("__new__")) is BuiltinFunctionType for own in members]
    return (
        classes[is_built_in.index(True)],
        any("__dict__" in own for own in members),
        any("__slots__" in own for own in members),
    )


def _name_of_class(kind: Any) -> str:
    """Return a class's name, without running code of its metaclass."""
    return str(type.__getattribute__(kind, "__qualname__"))
