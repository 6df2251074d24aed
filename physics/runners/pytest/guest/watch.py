"""A plugin for pytest that notes which lines of the source each test runs, and what they return."""

from __future__ import annotations

import dis
import inspect
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import pytest

PATIENCE = 2000
"""After so many steps of a function in one test, it is taken to run all of its lines."""

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class Watcher:
    def __init__(self, observer: Any, order: Any) -> None:
        self._observer, self._wanted = observer, order["watch"]
        self._source = set(order["source"])
        self._paths: dict[str, str | None] = {}
        self._seen: dict[str, Any] = {}
        observer.facts.setdefault("probed", {})["watch"] = self._seen

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        name = self._observer.names[item.nodeid]
        self._is_whole = name in self._wanted["tests"]
        self._steps: dict[int, _Steps | None] = {}
        self._codes: list[Any] = []  # so that no id is used twice
        before, started = sys.gettrace(), time.perf_counter()
        if self._is_whole or self._wanted["lines"]:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        yield
        sys.settrace(before)
        threading.settrace(before)
        watched = [steps for steps in list(self._steps.values()) if steps]
        lines: dict[str, set[int]] = {}
        for steps in watched:
            lines.setdefault(steps.path, set()).update(steps.lines)
        self._seen[name] = {
            "seconds": time.perf_counter() - started,
            "lines": {path: sorted(its) for path, its in lines.items()},
            "returns": sorted((steps.path, *each) for steps in watched for each in steps.returns),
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
        if id(code) not in self._steps:
            self._codes.append(code)
            self._steps[id(code)] = self._steps_of(code)
        steps = self._steps[id(code)]
        return steps.on_step if steps and steps.left else None

    def _steps_of(self, code: Any) -> _Steps | None:
        if not (path := self.path_of(code)) or not code.co_flags & inspect.CO_NEWLOCALS:
            return None
        steps, wanted = _Steps(path, code, self), self._wanted["lines"].get(path)
        is_wanted = self._is_whole or (wanted and not steps.all_lines().isdisjoint(wanted))
        return steps if is_wanted else None


class _Steps:
    """Of one function, in one test."""

    def __init__(self, path: str, code: Any, watcher: Watcher) -> None:
        self.path, self._code, self._watcher = path, code, watcher
        self.lines: set[int] = set()
        self.returns: set[tuple[int, str, bool]] = set()
        self.left, self._raised = PATIENCE, False

    def all_lines(self) -> set[int]:
        return {line for _, line in dis.findlinestarts(self._code) if line}

    def on_step(self, frame: Any, event: str, value: object) -> Any:
        if event == "line":
            self.lines.add(frame.f_lineno)
            self.left = max(0, self.left - 1)
            if not self.left:
                self.lines |= self.all_lines()
                frame.f_trace_lines = False
        elif event == "return" and not self._code.co_name.startswith("<"):
            has_none = (self._raised and value is None) or self._code.co_flags & _RESUMABLE
            is_outermost = not (frame.f_back and self._watcher.path_of(frame.f_back.f_code))
            kind = "" if has_none else type(value).__name__
            self.returns.add((frame.f_lineno or self._code.co_firstlineno, kind, is_outermost))
        self._raised = event == "exception"
        return self.on_step
