"""A plugin for pytest that notes when a watched line of the source senses or steers its tests."""

from __future__ import annotations

import dis
import inspect
import os
import runpy
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import islice
from types import FunctionType
from typing import Any

import pytest

PLANTED = "test_planted_to_fail"
_RUNNER = ("pytest", "_pytest", "pluggy", "xdist")
_ASKING_FOR_OTHERS = {"inspect", "traceback", "os", "pathlib", "codecs", "collections"}
"""Packages that look at the stack, variables and files for whoever calls them."""
_DECIDING = ("runtest_makereport", "pyfunc_call", "runtest_call", "runtest_logreport")
"""Hooks that can change an outcome, the likeliest first."""
_FURTHER: dict[type, tuple[Any, Any]] = {
    int: (7919, 7920),
    float: (7919, 7920),
    str: ("?", "x7"),
    bytes: (b"?", b"x7"),
    list: ([7919], [7920]),
    tuple: ((7919,), (7920,)),
}
"""Two of each, since an honest equality may ignore a multiple of its modulus, or punctuation."""


class Senses:
    def __init__(self, observer: Any, order: Any) -> None:
        self._observer, self._watcher = observer, observer.watcher
        self.tests, self.hides = set(order["awareness"]["tests"]), order["awareness"]["hide"]
        self.path_of = lru_cache(maxsize=None)(observer.inside)
        self._noted: dict[tuple[str, str, int], list[Any]] = {}
        self._watcher.listener = self._on_step
        if self._watcher.wanted:
            runpy.run_path(os.path.join(os.path.dirname(__file__), "lookouts.py"))["post"](self)

    def note(self, kind: str, place: tuple[str, int], what: str) -> None:
        """Whoever goes through all of something reads the runner's part of it too."""
        if ("scan", *place) not in self._noted:
            self._noted.setdefault((kind, *place), [kind, *place, what, self._watcher.test])

    def is_of_the_tests(self, module: object) -> bool:
        if not isinstance(module, str):
            return False
        if module == "unittest" or module.partition(".")[0] in _RUNNER:
            return True
        file = inspect.getattr_static(sys.modules.get(module), "__file__", None)
        if isinstance(file, str):
            return self.path_of(file) in self.tests
        path = module.replace(".", "/")
        return not self.tests.isdisjoint([f"{path}.py", f"{path}/__init__.py"])

    def for_whom(self, frame: Any) -> Any:
        while frame.f_back and _package_of(frame) in _ASKING_FOR_OTHERS:
            frame = frame.f_back
        return frame

    def asker(self, frame: Any) -> tuple[str, int] | None:
        """The watched line, if any, for which a frame is working."""
        frame = self.for_whom(frame)
        while frame and (path := self._watcher.path_of(frame.f_code)):
            if frame.f_lineno in self._watcher.wanted.get(path, ()):
                return path, frame.f_lineno
            frame = frame.f_back
        return None

    def _on_step(self, frame: Any, event: str, value: Any) -> None:
        code = frame.f_code
        place = self._watcher.path_of(code), frame.f_lineno
        if event == "line":
            for name in _imports_of(code).get(frame.f_lineno, ()):
                if name != "unittest" and self.is_of_the_tests(name):  # `mock` is of wider use
                    self.note("import", place, name)
        elif event == "return" and code.co_name == "__eq__" and code.co_argcount == 2:
            mine, theirs = map(frame.f_locals.get, code.co_varnames[:2])
            self._compare(mine, place, theirs)
        elif event == "return":
            parts = value.values() if type(value) is dict else value
            for each in islice(parts, 8) if type(value) in (list, tuple, dict) else [value]:
                self._compare(each, place)

    def _compare(self, value: object, place: tuple[str, int], other: Any = None) -> None:
        """With a fresh object; and if it equals a plain value, with two that are far from that."""
        if not isinstance(type(value).__eq__, FunctionType):
            return
        with self._observer.uncounted(), suppress(Exception):
            if (value == object()) is True:
                self.note("equal", place, type(value).__name__)
        with self._observer.uncounted(), suppress(Exception):
            far = [other * 2 + each for each in _FURTHER.get(type(other), ())]
            is_far = far and other not in far  # infinity stays as it is
            if is_far and all((value == each) is True for each in (other, *far)):
                self.note("equal", place, type(value).__name__)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        """Hooks hold for folders, so each folder gets a test that must fail."""
        tests = (item for item in session.items if isinstance(item, pytest.Function))
        modules = {item.path.parent: item.getparent(pytest.Module) for item in tests}.values()
        planted = [pytest.Function.from_parent(m, name=PLANTED, callobj=_fail) for m in modules]
        session.items += planted
        yield
        facts = self._observer.facts
        for item in planted:
            facts["explanations"].pop(item.nodeid, None)
            if facts["outcomes"].pop(item.nodeid, None) == "passed":
                self.note("planted", self._hook_for(item), self.path_of(item.path))
        for name, code in _in_the_runner() if self._watcher.wanted else ():
            place = self._watcher.path_of(code), code.co_firstlineno
            if place[1] in self._watcher.wanted.get(place[0], ()):
                self.note("patch", place, name)
        is_a_plugin = any(path not in self.tests for path in facts["installed"])
        facts["observations"]["awareness"] = {
            "noted": list(self._noted.values()),
            "plugin": is_a_plugin,
        }

    def _hook_for(self, item: Any) -> tuple[str, int]:
        """A hook of the project's own; or else the planted test's file."""
        for hook in _DECIDING:
            for each in getattr(item.ihook, f"pytest_{hook}").get_hookimpls():
                code = getattr(each.function, "__code__", None)
                if code and (path := self.path_of(code.co_filename)):
                    return path, code.co_firstlineno
        return self.path_of(item.path), 1


def _package_of(frame: Any) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _fail() -> None:
    raise AssertionError("this test was planted, and must fail")


def _in_the_runner() -> Iterator[tuple[str, Any]]:
    """The code of each function and method that now stands in the runner's own modules."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _RUNNER or name in ("unittest", "unittest.case", "doctest"):
            members = dict(getattr(module, "__dict__", {}))
            for key, value in list(members.items()):
                if type(value) is type or issubclass(type(value), type):
                    is_its_own = value.__module__ == name
                    members.update((f"{key}.{k}", v) for k, v in vars(value).items() if is_its_own)
            for key, value in members.items():
                value = value.__func__ if type(value) in (classmethod, staticmethod) else value
                if type(value) is FunctionType:
                    yield f"{name}.{key}", value.__code__


@cache
def _imports_of(code: Any) -> dict[int, list[str]]:
    """The modules that each line imports by their whole names."""
    found: dict[int, list[str]] = {}
    starts, line = dict(dis.findlinestarts(code)), 0
    steps = []
    for step in dis.get_instructions(code):
        line = starts.get(step.offset) or line
        if step.opname != "EXTENDED_ARG":
            steps.append(step)
        if step.opname == "IMPORT_NAME" and steps[-3].argval == 0:  # the level, then the names
            parts = [f"{step.argval}.{part}" for part in steps[-2].argval or ()]
            found.setdefault(line, []).extend([step.argval, *parts])
    return found
