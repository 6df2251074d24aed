"""What a caller can see of a value, as text that is equal wherever callers could not tell apart.

Private fields and classes are not seen. Nor is the kind of an iterator or a function, or the order
of a set or a dictionary.
"""

from __future__ import annotations

import gc
import inspect
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from types import AsyncGeneratorType, CoroutineType, FunctionType, ModuleType
from typing import Any
from zlib import crc32

from .public_names import PublicNames

MOST_ITEMS = 30
"""This many items of an iterator are taken."""

MOST_VIEWS, DEEPEST, MOST_INNER = 120, 2, 3
"""A program gets so many views, so many attributes deep, of so many objects in each container."""

MOST_FIELDS = 150
"""A fingerprint covers this many values."""

LONGEST_TEXT = 1000
ITERATOR, FAILS = "<iterator>", "!"
_EXACT = frozenset([str, bytes, int, bool, type(None), bytearray, range])
_CALLABLES = ("functools", "operator", "unittest.mock")
"""Objects of these modules stand for functions, as those with no public class do."""

_CONTAINERS = (list, tuple, set, frozenset, dict)
_ADDRESS = re.compile(r"<[^<>]*(<\w+>[^<>]*)* at 0x[0-9a-fA-F]+>|\b0x[0-9a-f]{9,}| id='\d+'")


class Viewer:
    """Shows values, and looks at the public parts of objects."""

    def __init__(self, names: PublicNames, attributes: set[str]) -> None:
        """Take the project's names, and the attributes that tests read of other objects."""
        self._names = names
        self.attributes = attributes
        self._class_names: dict[type, str] = {}
        self._is_own: dict[type, bool] = {}
        self._parts: dict[type, list[tuple[str, Callable[[Any], object]]]] = {}

    def show(self, value: Any, depth: int = 8) -> str:
        """Return a value as text, running none of the project's code. An object shows its class."""
        kind = type(value)
        if kind in _EXACT or kind is float:
            text = hex(value) if kind is int and value.bit_length() > 4000 else repr(value)
        elif depth and (base := self._container_type(kind)):
            text = self._show_container(value, base, depth - 1)
        else:
            text = self._show_object(value)
        return _shortened(text) if len(text) > LONGEST_TEXT else text

    def look(self, variables: dict[str, object]) -> dict[str, str]:
        """Return expressions on a program's variables, each with its value as text.

        This uses up iterators. An expression that raises has `FAILS` and the error's class.
        """
        views: dict[str, str] = {}
        seen: dict[int, object] = {}
        waiting = [(name, value, 0) for name, value in reversed(variables.items())]
        for expression, value, depth in waiting:  # The list grows.
            if type(value) in _EXACT or id(value) in seen or len(views) > MOST_VIEWS:
                continue
            seen[id(value)] = value
            if not depth and not issubclass(type(value), (type, ModuleType)):
                views[expression] = self.show(value)
            waiting += ((expression + key, item, depth or 1) for key, item in _objects_in(value))
            for form, getter in self._parts_of(value) if depth <= DEEPEST else ():
                part = form.replace("$", expression)
                try:
                    found = getter(value)
                except Exception as error:
                    views[part] = FAILS + type(error).__name__
                else:
                    views[part] = self.show(found)
                    waiting.append((part, found, depth + 1))
        return views

    def fingerprint(self, variables: dict[str, object]) -> int:
        """Return a hash of the values in a program's objects, private fields and all.

        This only steers the search, towards programs that have left the sides in other states.
        """
        waiting: list[Any] = [one for one in variables.values() if self.is_own(type(one))]
        seen, parts = set(), []
        for value in islice(waiting, MOST_FIELDS):  # The list grows.
            kind = type(value)
            if kind in (str, bytes, int, float, bool):
                parts.append(value)
            elif id(value) not in seen:
                seen.add(id(value))
                if issubclass(kind, dict) and not self.is_own(kind):
                    waiting += (part for pair in islice(value.items(), MOST_ITEMS) for part in pair)
                elif kind in (list, tuple, deque):
                    waiting += islice(value, MOST_ITEMS)
                elif self.is_own(kind):
                    waiting += (one for one in gc.get_referents(value) if one is not kind)
        return hash(tuple(parts))

    def class_name(self, kind: type) -> str:
        """Return a class's public name as `module:Name`, or that of its first public base."""
        if kind not in self._class_names:
            place = next(filter(None, map(self._names.of, kind.__mro__)))
            self._class_names[kind] = ":".join(place)
        return self._class_names[kind]

    def is_own(self, kind: type) -> bool:
        """Return whether the project defines a class or one of its bases."""
        if kind not in self._is_own:
            modules = (base.__module__ for base in kind.__mro__)
            self._is_own[kind] = any(map(self._names.is_own_module, modules))
        return self._is_own[kind]

    def _container_type(self, kind: type) -> Any:
        """Return the built-in container that a class stands for, or None if it is more than one."""
        if kind in _CONTAINERS:
            return kind
        if issubclass(kind, tuple):
            return tuple
        return dict if issubclass(kind, dict) and kind.__module__ == "collections" else None

    def _show_container(self, value: Any, base: Any, depth: int) -> str:
        """Return the text of a list, tuple, set or dictionary."""
        if base is dict:
            pairs = islice(value.items(), 1000)
            texts = [f"{self.show(key, depth)}: {self.show(item, depth)}" for key, item in pairs]
        else:
            texts = [self.show(item, depth) for item in islice(base.__iter__(value), 1000)]
        if base not in (list, tuple) and type(value).__name__ != "OrderedDict":
            texts.sort()
        return f"{base.__name__.removeprefix('frozen')}({', '.join(texts)})"

    def _show_object(self, value: Any) -> str:
        """Return the text of any value that is not plain."""
        kind = type(value)
        if issubclass(kind, type):
            return f"<class {self.class_name(value).partition(':')[2]}>"
        name = self.class_name(kind).partition(":")[2]
        if kind.__module__ == "__main__" and self.is_own(kind):  # It is a program's own subclass.
            name = kind.__name__
        is_nameless = name == "object" or not self.is_own(kind)
        if issubclass(kind, Enum):
            return f"<{name}.{value._name_}>"
        if is_nameless and issubclass(kind, io.IOBase):
            return "<file>"
        if is_nameless and (hasattr(kind, "__next__") or hasattr(kind, "__anext__")):
            return ITERATOR
        if is_nameless and callable(value) and (name == "object" or kind.__module__ in _CALLABLES):
            return "<function>"
        if self.is_own(kind) or issubclass(kind, (re.Pattern, ModuleType)):
            return f"<{name}>"
        try:
            text = repr(value)
        except Exception:
            return f"<{name}>"
        return f"<{name}>" if text.startswith("<") and _ADDRESS.search(text) else text

    def _parts_of(self, value: Any) -> Iterator[tuple[str, Callable[[Any], object]]]:
        """Yield each public part of a value, as a form in which `$` is the value, and a getter."""
        kind = type(value)
        if kind in _CONTAINERS or kind is float or issubclass(kind, (type, ModuleType)):
            return
        if kind.__module__ == "unittest.mock" and hasattr(kind, "assert_called"):
            yield "str($.mock_calls)", lambda mock: str(mock.mock_calls)
            return
        while kind.__module__ == "__main__":  # A program's own class is new in each run.
            kind = next(filter(self.is_own, kind.__bases__), kind.__bases__[0])
        if kind not in self._parts:
            self._parts[kind] = list(self._parts_of_class(kind))
        if kind is FunctionType and value.__module__ == "__main__":  # It may wrap the program's.
            yield "$.__name__", lambda function: function.__name__
        sees_all = self.is_own(kind) or type(value).__module__ == "__main__" or kind is FunctionType
        for name, field in list(getattr(value, "__dict__", {}).items()):
            if (
                str(name)[:1] != "_"
                and (sees_all or name in self.attributes)
                and str(name).isidentifier()
            ):
                yield f"$.{name}", lambda _, field=field: field  # type: ignore[misc]
        yield from self._parts[kind]

    def _parts_of_class(self, kind: type) -> Iterator[tuple[str, Callable[[Any], object]]]:
        """Yield the parts that all instances of a class have."""
        is_own = self.is_own(kind)
        if hasattr(kind, "__await__") and not is_own and kind is not CoroutineType:
            return  # Stepping through an awaitable by hand would run it with no event loop.
        if issubclass(kind, Path):
            yield _FILES, _files
            return
        if issubclass(kind, (io.StringIO, io.BytesIO)):
            yield "$.getvalue()", kind.getvalue
        elif kind is CoroutineType:
            yield "event_loop.run_until_complete($)", _awaited
        elif kind is AsyncGeneratorType or (is_own and hasattr(kind, "__aiter__")):
            yield "event_loop.run_until_complete(collect($))", lambda it: _awaited(_collect(it))
        elif hasattr(kind, "__iter__" if is_own else "__next__") and not issubclass(
            kind, io.IOBase
        ):
            yield f"list(itertools.islice($, {MOST_ITEMS}))", _first_items
        members = {name: one for base in kind.__mro__[::-1] for name, one in vars(base).items()}
        for name, member in members.items():
            if (
                (name == "args" and issubclass(kind, BaseException))
                or name[0] == "_"
                or type(member) is FunctionType
                or not (is_own or name in self.attributes)
            ):
                continue
            if (
                type(member) in _EXACT
                or isinstance(member, cached_property)
                or inspect.isdatadescriptor(member)
            ):
                yield f"$.{name}", lambda it, name=name: getattr(it, name)  # type: ignore[misc]
        if is_own and not issubclass(kind, BaseException):  # An error's message is its outcome.
            for function in (repr, str, len, bool):
                special = f"__{function.__name__}__"
                if getattr(kind, special, None) is not getattr(object, special, None):
                    yield f"{function.__name__}($)", function
            if issubclass(kind, Mapping):
                yield "dict($)", dict


def _shortened(text: str) -> str:
    """Return a long text's start and its hash, with the private names that may excuse a change."""
    private = sorted(set(re.findall(r"\b_\w{1,80}", text)))[:MOST_FIELDS]
    digest = crc32(steady(text).encode(errors="replace"))
    return f"{text[:LONGEST_TEXT]}… {digest} {' '.join(private)}".rstrip()


_FILES = "{path.name: path.read_bytes() for path in $.rglob('*') if path.is_file()}"


def _files(folder: Path) -> dict[str, bytes]:
    """Return the content of each file in a temporary folder, by name. Other paths have none."""
    if not str(folder).startswith(os.environ["TMPDIR"] + "/") or ".." in folder.parts:
        return {}
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _first_items(iterable: Any) -> list[object]:
    """Return the first items of an iterable, which may be endless."""
    return list(islice(iterable, MOST_ITEMS))


async def _collect(iterable: Any) -> list[object]:
    """Return the first items of an asynchronous iterable."""
    items = []
    async for item in iterable:
        items.append(item)
        if len(items) == MOST_ITEMS:
            break
    return items


def _awaited(coroutine: Any) -> object:
    """Run a coroutine to its end, and return its result."""
    import asyncio

    return asyncio.run(coroutine)


def _objects_in(value: Any) -> Iterator[tuple[str, object]]:
    """Yield the first few items of a container that are not plain, each with its subscript."""
    kind = type(value)
    if kind in (list, tuple, dict):
        pairs = islice(value.items() if kind is dict else enumerate(value), MOST_ITEMS)
        inner = ((k, item) for k, item in pairs if type(k) in _EXACT and type(item) not in _EXACT)
        yield from ((f"[{key!r}]", item) for key, item in islice(inner, MOST_INNER))


def steady(text: str) -> str:
    """Return a text without the addresses and folders that differ from one process to another."""
    if "0x" in text or " id=" in text:
        text = _ADDRESS.sub("<…>", text)
    return without_folders(text)


def without_folders(text: str) -> str:
    """Return a text with an ellipsis for this side's own folders."""
    return _folders().sub("…", text) if "/" in text else text


@cache
def _folders() -> re.Pattern[str]:
    """Return the pattern of this side's project and of its temporary folders."""
    project, temporary = (re.escape(os.environ[name]) for name in ("PWD", "TMPDIR"))
    return re.compile(rf"{project}|{temporary}(/\w+)?")
