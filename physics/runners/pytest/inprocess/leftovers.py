"""The places in which a test leaves a process otherwise than the tests found it."""

from __future__ import annotations

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from itertools import chain, count
from operator import is_
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any
from zlib import crc32

MOST_VALUES = 1_000_000
"""The project's state is followed this far. If it has more, any test may have left something."""

MOST_WORDED = 100
"""A collection with more items than this is not compared with that of another run."""

ANYWHERE = "*"

_PLAIN = frozenset({str, bytes, int, float, bool, type(None), ModuleType})
_SEQUENCES = (list, set, deque, tuple, bytearray)
_ALWAYS_CHANGING = ("_pytest", "pytest", "pluggy", "hypothesis", "coverage")
_NOT_FOLLOWED = (*_ALWAYS_CHANGING, "logging", "typing", "pathlib", "_frozen_importlib", "_io")
_OF_UNITTEST = ("tearDown_exceptions", "_class_cleanups", "_classSetupFailed")
_random = os.urandom
_of_a_module = vars(ModuleType)["__dict__"].__get__


class Leftovers:
    """A place that the project's code can name is `module:name`, `module:name.attribute`,
    `module/Class:attribute` or `environ:NAME`; the code's own words follow the colon. Of any other
    module only the top is followed, as `module/name`.
    """

    def __init__(self, inside: Callable[[object], str | None]) -> None:
        self.places: set[str] = set()
        self.values: list[str] = []
        """A digest of what was left at a place, for each time that it changed."""
        self._inside, self._own, self._room = inside, set[str](), MOST_VALUES
        self._names: dict[int, tuple[Any, set[str]]] = {}
        self._held: list[tuple[Any, list[Any]]] = []
        self._spaces: list[tuple[str, Any, dict[str, Any]]] = []
        self._quick = _AllAtOnce()
        self._process = _of_the_process()
        waiting: deque[tuple[str, Any]] = deque()
        for name, module in list(sys.modules.items()):
            if issubclass(type(module), ModuleType) and not self._is_of_the_runner(name, module):
                waiting += self._enter_module(name, _of_a_module(module))
        self._follow(waiting)

    def _is_of_the_runner(self, name: str, module: Any) -> bool:
        return name.startswith(_ALWAYS_CHANGING) and not self._is_own(_of_a_module(module))

    def _is_own(self, space: Any) -> bool:
        file = space.get("__file__")
        if not isinstance(file, str) or "-packages/" in file:
            return False
        return bool(self._inside(file) or self._inside(os.path.dirname(file) + "/_"))

    def loaded(self, space: Any) -> None:
        """Follow a module of the project that has just been loaded by a test."""
        self._follow(deque(self._enter_module(str(space.get("__name__")), space)))

    def _enter_module(self, name: str, space: Any) -> list[tuple[str, Any]]:
        if not self._is_own(space):
            self._enter(f"{name}/", space)
            return []
        if space["__file__"].endswith(".so"):  # What compiled code holds cannot be seen.
            self.places.add(ANYWHERE)
        self._own.add(name)
        return list(self._enter(f"{name}:", space))

    def _enter(self, prefix: str, space: Any) -> Iterator[tuple[str, Any]]:
        self._spaces.append((prefix, space, before := dict(space)))
        self._quick.add(space.values())
        return (
            (f"{prefix}{key}", value)
            for key, value in before.items()
            if type(value) not in _PLAIN and key not in ("__builtins__", "__spec__", "__loader__")
        )

    def _follow(self, waiting: deque[tuple[str, Any]]) -> None:
        """No code of the project's runs, so only types are asked."""
        while waiting and self._room > 0:
            place, value = waiting.popleft()
            if id(value) in self._names:
                self._names[id(value)][1].add(place)
                continue
            self._names[id(value)] = value, {place}
            kind, parts = type(value), self._parts_of(value)
            if parts is not None and kind is not tuple:
                self._held.append((value, parts))
                self._quick.add(*self._views_of(value))
            elif kind is FunctionType and value.__module__ in self._own:
                parts = [*(value.__defaults__ or ()), *(value.__closure__ or ())]
                parts += [*(value.__kwdefaults__ or {}).values(), value.__dict__]
            elif kind is MethodType:
                parts = [value.__self__]
            self._room -= 1 + len(parts or ())
            waiting.extend((place, part) for part in parts or () if type(part) not in _PLAIN)
            if (space := self._attributes_of(value)) is not None:
                module, _, name = place.partition(":")
                name = name.partition(".")[0]
                prefix = f"{module}/{name}:" if issubclass(kind, type) else f"{module}:{name}."
                waiting += self._enter(prefix, space)
        if waiting:
            self.places.add(ANYWHERE)

    def _attributes_of(self, value: Any) -> Any:
        """Return those of the project's classes, and of nearly any object that it holds."""
        with suppress(AttributeError, TypeError):
            if issubclass(type(value), type):
                is_own = _module_of(value) in self._own
                return type.__getattribute__(value, "__dict__") if is_own else None
            module = _module_of(type(value))
            if module == "_thread":  # Only its own method finds the attributes of a thread's local.
                return value.__dict__
            is_followed = module != "builtins" and not module.startswith(_NOT_FOLLOWED)
            if module in self._own or (is_followed and not isinstance(value, ModuleType)):
                return object.__getattribute__(value, "__dict__")
        return None

    def _parts_of(self, value: Any) -> list[Any] | None:
        kind = type(value)
        if issubclass(kind, dict):
            return [*dict.keys(value), *dict.values(value)]
        for base in _SEQUENCES:
            if issubclass(kind, base):
                return list(base.__iter__(value))
        if kind is ContextVar:
            return [value.get(None)]
        if kind is count:
            return [sys.intern(repr(value))]
        has_slots = _module_of(kind) in self._own and vars(kind).get("__slots__")
        return gc.get_referents(value) if kind is CellType or has_slots else None

    def _views_of(self, value: Any) -> list[Any]:
        if issubclass(type(value), dict):
            return [dict.keys(value), dict.values(value)]
        return [value if type(value) in _SEQUENCES else _View(self._parts_of, value)]

    def look(self) -> None:
        """Note each place that has changed since the last look."""
        process = _of_the_process()
        for key in sorted({*process, *self._process}):
            if process.get(key) != self._process.get(key):
                self._note(key, process.get(key))
        self._process = process
        if not self._quick.has_changed():
            return
        for value, then in self._held:
            if not _is_same(now := self._parts_of(value) or [], then):
                for place in sorted(self._names[id(value)][1]):
                    self._note(place, now)
                then[:] = now
        for prefix, space, before in self._spaces:
            if len(space) != len(before) or not all(map(is_, space.values(), before.values())):
                now_there = dict(space)
                for key in sorted({*now_there, *before}, key=str):
                    value = now_there.get(key, self)
                    if value is not before.get(key, self) and not _is_incidental(key, value):
                        self._note(f"{prefix}{key}", value)
                before.clear()
                before.update(now_there)

    def _note(self, place: str, value: object) -> None:
        self.places.add(place)
        text = _worded(None if value is self else value, is_own=":" in place)
        self.values.append(f"{place} {crc32(text.encode())}")


class _AllAtOnce:
    """Tells whether any of many collections has changed, with no loop in Python."""

    def __init__(self) -> None:
        self._views: list[Any] = []
        self._items: list[Any] = []

    def add(self, *views: Any) -> None:
        for view in views:
            self._views += [view, (self,)]  # The second marks where the first ends.
            self._items += [*view, self]

    def has_changed(self) -> bool:
        before, self._items = self._items, list(chain.from_iterable(self._views))
        return not _is_same(before, self._items)


class _View:
    def __init__(self, parts_of: Callable[[Any], Any], value: Any) -> None:
        self._parts_of, self._value = parts_of, value

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts_of(self._value) or ())


def _is_same(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


def _module_of(kind: Any) -> str:
    try:
        return str(type.__getattribute__(kind, "__module__"))
    except AttributeError:
        return "builtins"


def _worded(value: Any, *, is_own: bool, depth: int = 4) -> str:
    """Return text that is the same for equal values in another process.

    Of another package's object only the class is compared. One of the project's never is the same.
    """
    kind = type(value)
    if kind in _PLAIN:
        return hex(value) if kind is int else ascii(value)
    if kind in (*_SEQUENCES, dict) and depth and len(value) <= MOST_WORDED:
        parts = value.items() if kind is dict else value
        words = [_worded(part, is_own=is_own, depth=depth - 1) for part in parts]
        return f"{kind.__name__}({','.join(sorted(words) if kind is set else words)})"
    return (
        _random(8).hex() if is_own else ascii(value.__qualname__ if kind is FunctionType else kind)
    )


def _is_incidental(key: object, value: object) -> bool:
    """Tell whether this is only what importing, warning, failing or unittest leaves."""
    is_named_so = str(key).startswith(("__", "_abc_")) or key in _OF_UNITTEST
    is_an_error = key in ("last_type", "last_value", "last_traceback", "last_exc")
    return type(value) is ModuleType or is_named_so or is_an_error


def _of_the_process() -> dict[str, object]:
    logging, decimal = (sys.modules.get(name) for name in ("logging", "decimal"))
    context = decimal and decimal.getcontext()
    settings = [
        os.path.realpath("/proc/self/cwd"),
        sys.getrecursionlimit(),
        logging and (logging.root.level, logging.root.manager.disable),
        context and (context.prec, context.rounding),
    ]
    variables = {f"environ:{name}": value for name, value in os.environ.items()}
    return {**variables, **{f"process/{n}": each for n, each in enumerate(settings)}}
