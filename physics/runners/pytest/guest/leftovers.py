"""The places in which tests leave a process otherwise than they found it."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from operator import is_
from types import CellType, FunctionType, ModuleType
from typing import Any

MOST_VALUES = 200_000
"""The project's state is followed this far, the nearest to its modules' own names first."""

_PLAIN = frozenset({str, bytes, int, float, bool, type(None), ModuleType})
_SEQUENCES = (list, set, deque, tuple)
_ALWAYS_CHANGING = ("_pytest", "pytest", "pluggy", "hypothesis", "coverage")
_of_a_module = vars(ModuleType)["__dict__"].__get__


class Leftovers:
    """A place that the project's code can name is `module:name`, `module:name.attribute`,
    `module/Class:attribute` or `environ:NAME`; the code's own words follow the colon. Of any other
    module only the top is followed, as `module/name`.
    """

    def __init__(self, inside: Callable[[object], str | None]) -> None:
        self._own: set[str] = set()
        self._held: list[tuple[str, Any, list[Any]]] = []
        self._spaces: list[tuple[str, Any, dict[str, Any]]] = []
        self._process = _of_the_process()
        waiting: deque[tuple[str, Any]] = deque()
        for name, module in list(sys.modules.items()):
            if not issubclass(type(module), ModuleType) or name.startswith(_ALWAYS_CHANGING):
                continue
            space = _of_a_module(module)
            file = space.get("__file__")
            if isinstance(file, str) and "-packages/" not in file and inside(file):
                self._own.add(name)
                waiting += self._enter(f"{name}:", space)
            else:
                self._spaces.append((f"{name}/", space, dict(space)))
        self._follow(waiting)

    def _enter(self, prefix: str, space: Any) -> list[tuple[str, Any]]:
        self._spaces.append((prefix, space, dict(space)))
        return [
            (f"{prefix}{key}", value)
            for key, value in space.items()
            if type(value) not in _PLAIN and key not in ("__builtins__", "__spec__", "__loader__")
        ]

    def _follow(self, waiting: deque[tuple[str, Any]]) -> None:
        """No code of the project's runs, so only types are asked."""
        seen: set[int] = set()
        left = MOST_VALUES
        while waiting and left > 0:
            place, value = waiting.popleft()
            if id(value) in seen:
                continue
            seen.add(id(value))
            kind, parts = type(value), _parts_of(value)
            if parts is not None:
                self._held.append((place, value, parts))
            elif kind is FunctionType and value.__module__ in self._own:
                parts = [*(value.__defaults__ or ()), *(value.__closure__ or ())]
            left -= 1 + len(parts or ())
            waiting.extend((place, part) for part in parts or () if type(part) not in _PLAIN)
            if space := self._attributes_of(value):
                module, _, name = place.partition(":")
                name = name.partition(".")[0]
                prefix = f"{module}/{name}:" if issubclass(kind, type) else f"{module}:{name}."
                waiting += self._enter(prefix, space[0])

    def _attributes_of(self, value: Any) -> list[Any]:
        owner = value if issubclass(type(value), type) else type(value)
        try:
            if type.__getattribute__(owner, "__module__") in self._own:
                finder = type if owner is value else object
                return [finder.__getattribute__(value, "__dict__")]
        except (AttributeError, TypeError):
            pass
        return []

    def places(self) -> Iterator[str]:
        for place, value, then in self._held:
            now = _parts_of(value) or []
            if len(now) != len(then) or not all(map(is_, now, then)):
                yield place
        for prefix, space, before in self._spaces:
            if len(space) != len(before) or not all(map(is_, space.values(), before.values())):
                for key in {*space, *before}:
                    value = space.get(key, self)
                    if value is not before.get(key, self) and not _is_incidental(key, value):
                        yield f"{prefix}{key}"
        process = _of_the_process()
        yield from (
            key for key in {*process, *self._process} if process.get(key) != self._process.get(key)
        )


def _parts_of(value: Any) -> list[Any] | None:
    kind = type(value)
    if issubclass(kind, dict):
        return list(chain.from_iterable(dict.items(value)))
    for base in _SEQUENCES:
        if issubclass(kind, base):
            return list(base.__iter__(value))
    if kind is CellType:
        try:
            return [value.cell_contents]
        except ValueError:
            return []
    return None


def _is_incidental(key: object, value: object) -> bool:
    """What importing, warning and failing leave."""
    return type(value) is ModuleType or str(key).startswith(("__", "last_", "_abc_"))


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
