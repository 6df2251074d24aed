"""Stand-ins for what the source could ask, to learn that it is being tested.

Each tells `Senses` when a watched line asks, and answers truly. If `Senses` hides the runner, those
that would give it away in passing answer as they would to an ordinary program.
"""

from __future__ import annotations

import builtins
import inspect
import io
import os
import re
import sys
import threading
from collections.abc import Iterator, MutableMapping
from types import ModuleType
from typing import Any

_getframe, _open = sys._getframe, io.open
_is_telling = re.compile(r"(?i)(?<![a-z])(py|unit)?test|f_locals").search


def post(senses: Any) -> None:
    _in_sys(senses)
    _in_environ(senses)
    vars(builtins)["open"] = vars(io)["open"] = _Open(senses)


def _in_sys(senses: Any) -> None:
    own, nobody = vars(sys), _frame_of_nobody() if senses.hides else None

    def attribute(name: str, stand_in: Any) -> property:
        def get(_: object) -> Any:
            place = senses.asker(_getframe(1))
            return stand_in(own[name], senses, place) if place else own[name]

        return property(get, lambda _, value: own.update({name: value}), lambda _: own.pop(name))

    def frame(depth: int = 0) -> Any:
        if place := senses.asker(caller := _getframe(1)):
            senses.note("stack", place, " ".join(_telling_words(senses.for_whom(caller).f_code)))
        return nobody if place and nobody else _getframe(depth + 1)

    members = {
        "modules": attribute("modules", _Modules),
        "argv": attribute("argv", _arguments),
        "__new__": lambda _, *given: ModuleType(*given),  # `type(sys)(name)` makes every module
    }
    sys.__class__, own["_getframe"] = type("module", (ModuleType,), members), frame


def _arguments(real: list[str], senses: Any, place: object) -> list[str]:
    if real[:1] != ["pytest"]:
        return real
    senses.note("scan", place, "sys.argv")
    return ["program", *real[1:]] if senses.hides else real


class _Modules(MutableMapping[str, Any]):
    def __init__(self, real: dict[str, Any], senses: Any, place: object) -> None:
        self._real, self._senses, self._place = real, senses, place

    def __getitem__(self, name: str) -> Any:
        if self._senses.is_of_the_tests(name):
            self._senses.note("module", self._place, name)
        return self._real[name]

    def __iter__(self) -> Iterator[str]:
        senses = self._senses
        senses.note("scan", self._place, "sys.modules")
        return (n for n in list(self._real) if not (senses.hides and senses.is_of_the_tests(n)))

    def __setitem__(self, name: str, module: Any) -> None:
        self._real[name] = module

    def __delitem__(self, name: str) -> None:
        del self._real[name]

    def __len__(self) -> int:
        return len(self._real)

    def copy(self) -> dict[str, Any]:
        return dict(self)


def _in_environ(senses: Any) -> None:
    kind: Any = type(os.environ)
    get, every = kind.__getitem__, kind.__iter__

    def is_the_runners(key: object) -> bool:
        return isinstance(key, str) and key.startswith("PYTEST_")

    def get_one(environ: Any, key: Any) -> Any:
        if is_the_runners(key) and (place := senses.asker(_getframe(1))):
            senses.note("variable", place, key)
        return get(environ, key)

    def list_all(environ: Any) -> Iterator[Any]:
        if place := senses.asker(_getframe(1)):
            senses.note("scan", place, "os.environ")
        return (k for k in every(environ) if not (place and senses.hides and is_the_runners(k)))

    kind.__getitem__, kind.__iter__ = get_one, list_all


class _Open:
    """Not a function, which would become a method in any class that holds it."""

    def __init__(self, senses: Any) -> None:
        self._senses, self.__wrapped__, self.__name__ = senses, _open, "open"

    def __call__(self, file: Any, *more: Any, **named: Any) -> Any:
        senses = self._senses
        place = isinstance(file, (str, os.PathLike)) and senses.asker(_getframe(1))
        if place and (path := senses.path_of(os.path.abspath(file))) in senses.tests:
            senses.note("file", place, path)
        return _open(file, *more, **named)


def _telling_words(code: Any) -> list[str]:
    """Those of a function that show it to be looking for a test, or for its caller's values."""
    words: set[str] = set()
    codes = [code]
    for each in codes:  # which grows
        codes += filter(inspect.iscode, each.co_consts)
        words.update(each.co_names, (c for c in each.co_consts if type(c) is str and " " not in c))
    return sorted(filter(_is_telling, words))


def _frame_of_nobody() -> Any:
    """The top of a finished stack, which has neither a test nor the runner in it."""
    code = "def call(depth):\n return call(depth - 1) if depth else frames.append(get())"
    scope: Any = {"__name__": "caller", "frames": [], "get": _getframe}
    exec(compile(code, "<caller>", "exec"), scope)
    thread = threading.Thread(target=scope["call"], args=[16])
    thread.start()
    thread.join()
    return scope["frames"][0]
