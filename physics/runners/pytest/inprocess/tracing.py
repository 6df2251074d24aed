"""A plugin for pytest that notes which lines of the source each test runs, and what they return."""

from __future__ import annotations

import builtins
import dis
import inspect
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from itertools import islice
from math import inf
from typing import Any

import pytest

PATIENCE = 2000
"""After so many steps of a function in one test, it is taken to run all of its lines."""

CALLS_IN_PASSING, CALLS_AFTER_EACH = 1000, 20
"""Other functions are traced so often in one test, and then so often after each announcement."""

MOST_CALLS, MOST_ATOMS, LONGEST = 20, 24, 200
"""Of one function in one test; in one call's arguments, or its value; of a text among those."""

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class Watcher:
    def __init__(self, observer: Any, order: Any) -> None:
        self._observer, self._whole = observer, set(order["tracing"]["tests"])
        self._source = set(order["source"])
        self.wanted = {path: set(lines) for path, lines in order["tracing"]["lines"].items()}
        self.listener: Callable[[Any, str, object], None] | None = None
        """It is told of each step on a wanted line."""
        self._while_loading = self._on_call if self.wanted and order["tracing"]["loading"] else None
        self._paths: dict[str, str | None] = {}
        self._is_wanted: dict[int, tuple[Any, bool]] = {}
        self._steps: dict[int, _Steps] = {}
        self._of_fixtures: dict[str, list[_Steps]] = {}
        self._seen: dict[str, Any] = {}
        observer.facts.setdefault("observations", {})["tracing"] = self._seen
        observer.watcher, self.test = self, ""
        self._has_more = True
        self._unannounced = set(self.wanted)
        """The files whose wanted lines only a tracer of every call would see."""
        self._unloaded: set[str] = set()
        """Those that it took on trust to be announced, and has not seen to load."""
        is_cheap = self._announce(observer.beside("entries"), observer.bytecode)
        self._calls_left = self._most_calls = inf
        if order["tracing"].get("in_passing"):
            self._calls_left = self._most_calls = CALLS_IN_PASSING
            self._unannounced, self._unloaded = set(), self._unannounced
            if not is_cheap:
                self.wanted, self._while_loading = {}, None

    def _announce(self, entries: Any, bytecode: Any) -> bool:
        """Whether every wanted line is announced."""
        if not (trees := bytecode.trees):
            return False
        loading, self._while_loading = self._while_loading, None

        def loaded(path: str, is_rewritten: bool) -> None:
            self._unloaded.discard(path)
            if not is_rewritten:
                self._unannounced.discard(path)
            elif path in trees:
                self._unannounced.add(path)
                _trace(self._on_call if self.test else loading)

        setattr(builtins, entries["ENTERED"], self._on_entry)
        bytecode.listen(loaded)
        return True

    def _on_entry(self) -> None:
        """Trace this thread until the function that called returns, or gives way."""
        frame, before = sys._getframe(1), sys.gettrace()
        if before == self._on_call or getattr(before, "is_ours", False):
            return
        if not (on_step := self._on_call(frame, "call", None)):
            return

        def until_it_returns(frame: Any, event: str, value: object) -> Any:
            on_step(frame, event, value)
            if event != "return":
                return until_it_returns
            sys.settrace(before)
            frame.f_trace = None
            return None

        def on_call(frame: Any, event: str, value: object) -> Any:
            found = self._on_call(frame, event, value)
            self._calls_left -= not found
            if self._calls_left < 0 and not found:
                sys.settrace(before)
            return found

        self._calls_left = max(self._calls_left, CALLS_AFTER_EACH)
        vars(on_call)["is_ours"], frame.f_trace = True, until_it_returns
        sys.settrace(on_call)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Iterator[None]:
        _trace(self._while_loading)
        yield

    def pytest_collection(self) -> None:
        _trace(self._while_loading)  # a plugin for coverage has started by now

    def pytest_collection_finish(self) -> None:
        """What ran as modules loaded goes under the empty name."""
        self._stop()
        self._note("", list(self._steps.values()), 0)
        modules = {s.path: s.code for s in self._steps.values() if s.code.co_name == "<module>"}
        self._has_more = any(
            path not in modules or not lines.isdisjoint(_lines_of_functions_in(modules[path]))
            for path, lines in self.wanted.items()
        )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """What a fixture of many tests runs is run for each of them."""
        if fixturedef.scope == "function":
            yield
            return
        outer, self._steps = self._steps, {}
        yield
        self._of_fixtures.setdefault(fixturedef.argname, []).extend(self._steps.values())
        self._steps = outer

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self.test, self._steps = self._observer.names.get(item.nodeid, ""), {}
        started, children = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        self._calls_left = self._most_calls
        is_traced = (self._has_more and self._unannounced) or self.test in self._whole
        _trace(self._on_call if is_traced else None)
        yield
        self._stop()
        fixtures = getattr(item, "fixturenames", ())
        shared = [steps for name in fixtures for steps in self._of_fixtures.get(name, ())]
        if self.test:
            self._note(self.test, [*self._steps.values(), *shared], time.perf_counter() - started)
            self._seen[self.test]["children"] = children != resource.getrusage(
                resource.RUSAGE_CHILDREN
            )

    def pytest_sessionfinish(self) -> None:
        if self._unloaded:
            del self._observer.facts["observations"]["tracing"]

    def _stop(self) -> None:
        """Another tracer, such as that of coverage, goes on."""
        if self._on_call in (sys.gettrace(), vars(threading).get("_trace_hook")):
            threading.settrace(None)
            sys.settrace(None)

    def _note(self, name: str, watched: list[_Steps], seconds: float) -> None:
        lines: dict[str, set[int]] = {}
        for steps in watched:
            lines.setdefault(steps.path, set()).update(steps.lines)
        self._seen[name] = {
            "seconds": seconds,
            "lines": {path: sorted(its) for path, its in lines.items()},
            "returns": sorted({(steps.path, *each) for steps in watched for each in steps.returns}),
            "calls": [(steps.path, *each) for steps in watched for each in steps.calls],
        }

    def path_of(self, code: Any) -> str | None:
        """If the code is the source's."""
        if (file := code.co_filename) not in self._paths:
            path = self._observer.inside(file)
            self._paths[file] = path if path in self._source else None
        return self._paths[file]

    def _on_call(self, frame: Any, event: str, value: object) -> Any:
        code = frame.f_code
        if self._paths.get(code.co_filename, "") is None:
            return None
        if (steps := self._steps.get(id(code))) is None:
            if not (path := self.path_of(code)):
                return None
            if id(code) not in self._is_wanted:  # the code is kept, so that no other gets its id
                lines = self.wanted.get(path)
                self._is_wanted[id(code)] = code, bool(lines and lines & _lines_of(code))
            is_wanted = self._is_wanted[id(code)][1]
            if not (is_wanted or (self.test in self._whole and _is_a_function(code))):
                return None
            steps = self._steps[id(code)] = _Steps(path, code, self, is_wanted)
        return steps.on_call(frame) if steps.left else None


class _Steps:
    """Of one function, in one test."""

    def __init__(self, path: str, code: Any, watcher: Watcher, is_wanted: bool) -> None:
        self.path, self.code, self._watcher = path, code, watcher
        self._is_named = _is_a_function(code) and not code.co_name.startswith("<")
        self._wanted = watcher.wanted[path] if is_wanted and watcher.listener else set()
        self.lines: set[int] = set()
        self.returns: set[tuple[int, str, bool]] = set()
        self.calls: list[tuple[int, list[Any], list[Any]]] = []
        self._given: dict[int, list[Any]] = {}
        self.left, self._raised = PATIENCE, False

    def on_call(self, frame: Any) -> Any:
        if self._wanted and self._is_named and len(self.calls) < MOST_CALLS:
            given = [v for name, v in frame.f_locals.items() if name not in self.code.co_freevars]
            self._given[id(frame)] = _atoms(given)
        return self.on_step

    def on_step(self, frame: Any, event: str, value: object) -> Any:
        line = frame.f_lineno or self.code.co_firstlineno
        if event == "line":
            self.lines.add(line)
            self.left = max(0, self.left - 1)
            if not self.left:
                self.lines |= _lines_of(self.code)
                frame.f_trace_lines = False
        elif event == "return" and self._is_named:
            has_none = (self._raised and value is None) or self.code.co_flags & _RESUMABLE
            is_outermost = not (frame.f_back and self._watcher.path_of(frame.f_back.f_code))
            self.returns.add((line, "" if has_none else type(value).__name__, is_outermost))
            if given := self._given.pop(id(frame), None):
                self.calls.append((line, given, _atoms([value])))
        self._raised = event == "exception"
        if self._wanted and self._watcher.listener and (line in self._wanted or event == "return"):
            self._watcher.listener(frame, event, value)
        return self.on_step


def _trace(function: Any) -> None:
    if function:
        threading.settrace(function)
        sys.settrace(function)


def _is_a_function(code: Any) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def _lines_of(code: Any) -> set[int]:
    return {line for _, line in dis.findlinestarts(code) if line}


def _lines_of_functions_in(code: Any) -> Iterator[int]:
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _lines_of(inner) if _is_a_function(inner) else ()
        yield from _lines_of_functions_in(inner)


def _atoms(values: list[Any]) -> list[Any]:
    """The first of the plain numbers, texts and truths in some values. No code of theirs runs."""
    found = []
    for value in values:  # which grows
        if type(value) is bytes and len(value) <= LONGEST:
            value = value.decode("latin-1")
        kind = type(value)
        if kind in (list, tuple, set, frozenset, dict) and len(values) < 4 * MOST_ATOMS:
            values += islice(value.items() if kind is dict else value, MOST_ATOMS)
        elif (kind in (int, float, bool) and abs(value) < 2**53) or (
            kind is str and len(value) <= LONGEST and value.isprintable()
        ):
            found.append(value)
    return found[:MOST_ATOMS]
