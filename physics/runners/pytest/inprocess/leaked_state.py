"""Finds the state that tests leak: variables and settings that differ from before the tests."""

from __future__ import annotations

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, count
from operator import is_
from time import thread_time as _cpu_s
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

MOST_VALUES = 1_000_000
"""At most this many values are followed. If the project has more, any test may have leaked."""

SECTION_ITEMS = 2000
"""State is compared in sections of about this many items, and only a changed one is searched."""

ANYWHERE = "*"
"""This place stands for state that cannot be seen."""

ADDED, OPAQUE = "+", "?"
"""These marks in the digest of a change are those of `runners/dependencies.py`."""

_PLAIN = frozenset({str, bytes, int, float, bool, type(None), ModuleType})
_END = (object(),)
"""This marks where the items of one holder end."""

_ALWAYS_CHANGING = ("_pytest", "pytest", "pluggy", "hypothesis", "coverage")
_NOT_FOLLOWED = (*_ALWAYS_CHANGING, "logging", "typing", "pathlib", "_frozen_importlib", "_io")
_OF_RUNNERS = ("tearDown_exceptions", "_class_cleanups", "_classSetupFailed")
_globals_of = vars(ModuleType)["__dict__"].__get__


class LeakDetector:
    """A record of the process's state, which `check` compares with the state as it is now.

    A place that the project's code can name is `module:name`, `module:name.attribute`,
    `module/Class:attribute` or `environ:NAME`, with the code's own words after the colon. In any
    other module only the globals are followed, as `module/name`.
    """

    def __init__(
        self, project_path: Callable[[object], str | None], digests: dict[str, Any]
    ) -> None:
        """Record the process's settings and the state of all loaded modules, as they are now.

        `project_path` gives a file's path in the project, or None for a file outside it. `digests`
        has the globals of `value_digests.py`.
        """
        self.look_s = 0.0
        """The last check took this long, apart from dealing with what it found."""
        self._project_path = project_path
        self._digest_of, self._outline_of = digests["digest_of"], digests["outline_of"]
        self._changes: dict[str, str] = {}
        self._own_modules: set[str] = set()
        self._values_left = MOST_VALUES
        self._places: dict[int, list[str]] = {}
        """Each value that is followed has its places, by its id."""
        self._names: dict[int, tuple[int, Any]] = {}
        """It also has its number among the values of its first place, and is kept alive here."""
        self._counts: dict[str, int] = {}
        self._ways: dict[int, _Way] = {}
        self._sections = [_Section()]
        self._process = _process_state()
        waiting: deque[tuple[str, Any]] = deque()
        for name, module in list(sys.modules.items()):
            if issubclass(type(module), ModuleType) and not self._is_of_the_runner(name, module):
                waiting += self._add_globals(name, _globals_of(module))
        self._follow(waiting)

    def _is_of_the_runner(self, name: str, module: Any) -> bool:
        """Return whether a module is of pytest or a like tool, whose state always changes."""
        return name.startswith(_ALWAYS_CHANGING) and not self._is_own(_globals_of(module))

    def _is_own(self, namespace: Any) -> bool:
        """Return whether a module with these globals is the project's, and not an installed one."""
        file = namespace.get("__file__")
        if not isinstance(file, str) or "-packages/" in file:
            return False
        return bool(self._project_path(file) or self._project_path(os.path.dirname(file) + "/_"))

    def add_module(self, namespace: Any) -> None:
        """Start following the globals of a project's module that a test has just loaded."""
        self._follow(deque(self._add_globals(str(namespace.get("__name__")), namespace)))

    def _add_globals(self, name: str, namespace: Any) -> list[tuple[str, Any]]:
        """Record a module's globals. If it is the project's, return the values to follow."""
        if not self._is_own(namespace):
            self._add_namespace(f"{name}/", namespace)
            return []
        if namespace["__file__"].endswith(".so"):  # What compiled code holds cannot be seen.
            self._changes[ANYWHERE] = ""
        self._own_modules.add(name)
        return self._add_namespace(f"{name}:", namespace)

    def _add_namespace(self, prefix: str, namespace: Any) -> list[tuple[str, Any]]:
        """Record a namespace, and return the place and value of each entry that may hold state."""
        before = dict(namespace)
        self._section_for(namespace, len(before)).namespaces.append((prefix, namespace, before))
        return [
            (f"{prefix}{key}", value)
            for key, value in before.items()
            if type(value) not in _PLAIN and key not in ("__builtins__", "__spec__", "__loader__")
        ]

    def _section_for(self, holder: Any, size: int) -> _Section:
        """Add what holds so many items to a section that has room, and return that."""
        if (section := self._sections[-1]).size > SECTION_ITEMS:
            self._sections.append(section := _Section())
        section.holders += holder, _END
        section.size += 1 + size
        return section

    def _follow(self, waiting: deque[tuple[str, Any]]) -> None:
        """Record all the collections and attributes that can be reached from these values.

        Only types are inspected, so that none of the project's code runs. `waiting` has the place
        and value of each, and is used up. If there are too many values, `ANYWHERE` has changed.
        """
        while waiting and self._values_left > 0:
            place, value = waiting.popleft()
            if places := self._places.get(id(value)):
                if places[-1] != place:
                    places.append(place)
                continue
            self._places[id(value)] = [place]
            self._counts[place] = number = self._counts.get(place, 0) + 1
            self._names[id(value)] = number, value
            way = self._way_of(type(value))
            # Asking for an object's attributes may change how it holds them, so that goes first.
            if way.attributes and (namespace := way.attributes(value)) is not None:
                waiting += self._add_namespace(_prefix(place, way.is_a_class), namespace)
            parts = way.parts(value) if way.parts else []
            if way.can_change:
                self._add_container(value, way, parts)
            self._values_left -= 1 + len(parts)
            waiting += [(place, part) for part in parts if type(part) not in _PLAIN]
        if waiting:
            self._changes[ANYWHERE] = ""

    def _add_container(self, value: Any, way: _Way, parts: list[Any]) -> None:
        """Record a value that holds some parts now, and may come to hold others."""
        section = self._section_for(value, len(parts))
        section.containers.append((value, parts))
        if way.parts is _items_of:
            section.views.append(dict.keys(value))  # The collector is not told of a text key.
        elif way.parts and type(value) in (bytearray, ContextVar, count):
            section.views.append(_View(way.parts, value))

    def _way_of(self, kind: Any) -> _Way:
        """Return how to follow the values of a class, which is worked out once."""
        if known := self._ways.get(id(kind)):
            return known
        module = _module_of(kind)
        is_own = module in self._own_modules
        attributes: Callable[[Any], Any] | None = None
        if issubclass(kind, type):
            attributes = self._members_of
        elif module == "_thread":  # Only its own method finds the attributes of a thread's local.
            attributes = partial(_attributes_of, find=getattr)
        elif is_own or not (module.startswith(_NOT_FOLLOWED) or issubclass(kind, ModuleType)):
            attributes = _attributes_of if module != "builtins" else None
        has_slots = is_own and bool(vars(kind).get("__slots__"))
        parts = next((one for base, one in _PARTS if issubclass(kind, base)), None)
        parts = parts or (gc.get_referents if has_slots else None)
        can_change = parts is not None and kind is not tuple
        if kind is FunctionType:
            parts = self._parts_of_function
        elif kind is MethodType:
            parts = _owner_of
        way = self._ways[id(kind)] = _Way(
            kind, attributes, parts, can_change, issubclass(kind, type)
        )
        return way

    def _members_of(self, kind: Any) -> Any:
        """Return the namespace of a class, if it is the project's."""
        if _module_of(kind) not in self._own_modules:
            return None
        return gc.get_referents(type.__getattribute__(kind, "__dict__"))[0]

    def _parts_of_function(self, function: Any) -> list[Any]:
        """Return the values that a function keeps between calls, if it is the project's."""
        if function.__module__ not in self._own_modules:
            return []
        parts = [*(function.__defaults__ or ()), *(function.__closure__ or ())]
        return [*parts, *(function.__kwdefaults__ or {}).values(), function.__dict__]

    def check(self) -> dict[str, str]:
        """Return each place whose state has changed since the last check, with a digest of that.

        The new values are followed from now on.
        """
        process, new = _process_state(), deque[tuple[str, Any]]()
        for key in {*process, *self._process}:
            if process.get(key) != self._process.get(key):
                self._record_change(key, process.get(key))
        self._process = process
        started = _cpu_s()
        changed = [section for section in self._sections if section.has_changed()]
        self.look_s = _cpu_s() - started
        for section in changed:
            for value, then in section.containers:
                new += self._check_container(value, then)
            for prefix, namespace, before in section.namespaces:
                new += self._check_namespace(prefix, namespace, before)
        self._follow(deque(pair for pair in new if type(pair[1]) not in _PLAIN and ":" in pair[0]))
        changes, self._changes = self._changes, {}
        return changes

    def _check_container(self, value: Any, then: list[Any]) -> list[tuple[str, Any]]:
        """Record how a container differs from `then`, update that, and return the new items.

        If items were only added, the others are no part of the change.
        """
        way = self._way_of(type(value))
        if _is_same(now := way.parts(value) if way.parts else [], then):
            return []
        has_grown = _is_same(now[: len(then)], then)
        items, places = now[len(then) :] if has_grown else now, self._places[id(value)]
        for place in set(places):
            self._record_change(place, (has_grown, items))
        then[:] = now
        return [(places[0], item) for item in items]

    def _check_namespace(
        self, prefix: str, namespace: Any, before: dict[str, Any]
    ) -> list[tuple[str, Any]]:
        """Record how a namespace differs from `before`, update that, and return the new values."""
        if _is_same([*namespace.values()], [*before.values()]):
            return []
        current, new = dict(namespace), []
        for key in sorted({*current, *before}, key=str):
            value, place = current.get(key, self), f"{prefix}{key}"
            if value is not before.get(key, self) and not _is_incidental(prefix, key, value):
                self._record_change(place, () if value is self else (value,), key not in before)
                new += [(place, value)] * (value is not self)
        before.clear()
        before.update(current)
        return new

    def _record_change(self, place: str, value: object, is_added: bool = False) -> None:
        """Add a change to those of its place, which may hold several values.

        In another package's state, only plain data is compared, and the classes of the rest.
        """
        name_of = self._name_of if ":" in place else self._outline_of
        earlier = self._changes.get(place, "")
        digest = None if earlier.endswith(OPAQUE) else self._digest_of((value, earlier), name_of)
        self._changes[place] = ADDED * is_added + (digest or OPAQUE)

    def _name_of(self, value: Any) -> str | None:
        """Return a name for a value that is followed, and whose own changes are therefore seen."""
        places = self._places.get(id(value))
        return f"{places[0]} {self._names[id(value)][0]}" if places else None


class _Way(NamedTuple):
    """How the values of one class are followed."""

    kind: type
    attributes: Callable[[Any], Any] | None
    """This returns a value's namespace, or None."""
    parts: Callable[[Any], list[Any]] | None
    """This returns what else a value holds now."""
    can_change: bool
    is_a_class: bool


class _Section:
    """Some containers and namespaces, with a test for changes that has no loop in Python."""

    def __init__(self) -> None:
        self.containers: list[tuple[Any, list[Any]]] = []
        self.namespaces: list[tuple[str, Any, dict[str, Any]]] = []
        self.holders: list[Any] = []
        """The garbage collector can list the items of these."""
        self.views: list[Iterable[Any]] = []
        """These give the items that it cannot."""
        self.size = 0
        self._items: list[Any] = []

    def has_changed(self) -> bool:
        """Return whether any item may have been added, removed or replaced since the last call."""
        before, self._items = self._items, gc.get_referents(*self.holders)
        self._items += chain.from_iterable(self.views)
        return not _is_same(before, self._items)


class _View:
    """A live iterable over the items of an object that cannot safely be iterated itself."""

    def __init__(self, parts_of: Callable[[Any], list[Any]], value: Any) -> None:
        """Wrap `value`, whose current items `parts_of(value)` returns."""
        self._parts_of, self._value = parts_of, value

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts_of(self._value))


def _items_of(mapping: Any) -> list[Any]:
    """Return the keys and values of a dictionary, by turns."""
    return list(chain.from_iterable(dict.items(mapping)))


def _elements_of(base: Any, collection: Any) -> list[Any]:
    """Return the elements of a collection, as the built-in class `base` has them."""
    return list(base.__iter__(collection))


def _owner_of(method: Any) -> list[Any]:
    """Return the object to which a method is bound."""
    return [method.__self__]


_PARTS: list[tuple[type, Callable[[Any], list[Any]]]] = [
    (dict, _items_of),
    *((base, partial(_elements_of, base)) for base in (list, set, deque, tuple, bytearray)),
    (ContextVar, lambda variable: [variable.get(None)]),
    (count, lambda counter: [sys.intern(repr(counter))]),
    (CellType, gc.get_referents),
]


def _attributes_of(value: Any, find: Callable[[Any, str], Any] = object.__getattribute__) -> Any:
    """Return the namespace of an object, or None if it has none."""
    try:
        namespace = find(value, "__dict__")
    except (AttributeError, TypeError):
        return None
    return namespace if type(namespace) is dict else None


@cache
def _prefix(place: str, is_a_class: bool) -> str:
    """Return how the places of the attributes start, for an object or a class in some place."""
    module, _, name = place.partition(":")
    name = name.partition(".")[0]
    return f"{module}/{name}:" if is_a_class else f"{module}:{name}."


def _is_same(one: list[Any], other: list[Any]) -> bool:
    """Return whether two lists hold the very same objects, in the same order."""
    return len(one) == len(other) and all(map(is_, one, other))


def _module_of(kind: Any) -> str:
    """Return the name of a class's module, without running code of its metaclass."""
    try:
        return str(type.__getattribute__(kind, "__module__"))
    except AttributeError:
        return "builtins"


def _is_incidental(prefix: str, key: object, value: object) -> bool:
    """Return whether a change is a by-product of an import, a warning, a failure or a runner."""
    is_named_so = str(key).startswith(("__", "_abc_")) or key in _OF_RUNNERS
    is_an_error = key in ("last_type", "last_value", "last_traceback", "last_exc")
    is_a_doctests_result = (prefix, key) == ("builtins/", "_")
    return type(value) is ModuleType or is_named_so or is_an_error or is_a_doctests_result


def _process_state() -> dict[str, object]:
    """Return the environment variables and the process-wide settings, by their places."""
    logging, decimal = (sys.modules.get(name) for name in ("logging", "decimal"))
    context = decimal and decimal.getcontext()
    settings = [
        _working_folder(),
        sys.getrecursionlimit(),
        logging and (logging.root.level, logging.root.manager.disable),
        context and (context.prec, context.rounding),
    ]
    variables = {f"environ:{name}": value for name, value in os.environ.items()}
    return {**variables, **{f"process/{n}": setting for n, setting in enumerate(settings)}}


def _working_folder(ask: Callable[[], str] = os.getcwd) -> str:
    """Return the working folder, even if a test has patched `os`, or "" if it is deleted."""
    try:
        return ask()
    except OSError:
        return ""
