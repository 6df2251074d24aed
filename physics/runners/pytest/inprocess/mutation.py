"""A plugin for pytest that tries many planted bugs, each in a fork of one collected suite.

A bug is put into the functions that are loaded already, and into their file. So it is not in what
those functions did while modules loaded, and what survives here has yet to meet an ordinary run.
"""

from __future__ import annotations

import gc
import os
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from types import CodeType, FunctionType
from typing import Any

import pytest

MORE_MEMORY = 1 << 30
"""What a bug may take, beyond what the collected suite has."""

WAITING = 4
"""A bug that sleeps or deadlocks is ended after this many times its seconds."""


class Planter:
    def __init__(self, observer: Any, order: Any) -> None:
        self._observer, self._order = observer, order["mutation"]
        self._caught: list[dict[str, str]] = []
        observer.facts.setdefault("observations", {})["mutation"] = self._caught

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        items = {self._observer.names[item.nodeid]: item for item in session.items}
        session.config.option.tbstyle = "native"  # the quickest, and nobody reads it
        self._loaded: dict[str, list[FunctionType]] = {}
        path_of = lru_cache(maxsize=None)(self._observer.inside)
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self._loaded.setdefault(path_of(each.__code__.co_filename), []).append(each)
        gc.freeze()
        deadline = time.monotonic() + self._order["seconds"]
        for number, bug in enumerate(self._order["bugs"]):
            if number and time.monotonic() > deadline:
                break
            self._caught.append(self._try(number, bug, items))
        return True

    def _try(self, number: int, bug: Any, items: dict[str, Any]) -> dict[str, str]:
        """The outcome of each test that did not pass. One that never ended is `unrun`."""
        before = {path: Path(self._observer.root, path).read_bytes() for path, *_ in bug["edits"]}
        after = dict(before)
        for path, start, end, text in sorted(bug["edits"], reverse=True):
            after[path] = after[path][:start] + text.encode() + after[path][end:]
        self._write(after, 2 * number + 1)
        names = [name for name in bug["tests"] if name in items]
        loaded = {path: self._loaded[path] for path in before if path in self._loaded}
        originals = {path: _compiled(before[path], its[0]) for path, its in loaded.items()}
        with TemporaryFile(buffering=0) as report:
            if not (child := os.fork()):
                try:
                    os.setpgid(0, 0)
                    for path, functions in loaded.items():
                        _swap(functions, originals[path], _compiled(after[path], functions[0]))
                    _limit(bug["seconds"])
                    self._run([items[name] for name in names], report.fileno())
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            report.seek(0)
            said = report.read().decode().split("\n")[1:]
        self._write(before, 0)
        return {name: how or "unrun" for name, how in zip(names, said) if how != "passed"}

    def _write(self, files: dict[str, bytes], second: int) -> None:
        """Bytecode knows its source by time and size, so each bug is written at another second."""
        for path, data in files.items():
            Path(self._observer.root, path).write_bytes(data)
            os.utime(Path(self._observer.root, path), (second, second))

    def _run(self, items: list[Any], report: int) -> None:
        for item, following in zip(items, [*items[1:], None]):
            os.write(report, b"\n")
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            outcome = self._observer.facts["outcomes"].get(self._observer.names[item.nodeid], "")
            os.write(report, outcome.encode())
            if outcome != "passed" and self._order["until_caught"]:
                break


def _limit(seconds: float) -> None:
    for timer, sign, most in (
        (signal.ITIMER_PROF, signal.SIGPROF, seconds),
        (signal.ITIMER_REAL, signal.SIGALRM, seconds * WAITING),
    ):
        signal.signal(sign, signal.SIG_DFL)
        signal.setitimer(timer, most)
    with suppress(OSError, ValueError):
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + MORE_MEMORY,) * 2)


@lru_cache(maxsize=8)
def _compiled(text: bytes, like: FunctionType) -> dict[str, CodeType]:
    return dict(_inside(compile(text, like.__code__.co_filename, "exec", dont_inherit=True)))


def _swap(
    functions: list[FunctionType], old: dict[str, CodeType], new: dict[str, CodeType]
) -> None:
    changed = {(c.co_firstlineno, c.co_name): new.get(place, c) for place, c in old.items()}
    for function in functions:
        code = function.__code__
        with suppress(KeyError, ValueError):  # it closes over other names now
            function.__code__ = changed[code.co_firstlineno, code.co_name]


def _inside(code: CodeType, place: str = "") -> Iterator[tuple[str, CodeType]]:
    """Each function and class, under a name that does not depend on its line."""
    names: list[str] = []
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        names.append(inner.co_name)
        its = f"{place}/{inner.co_name} {names.count(inner.co_name)}"
        yield its, inner
        yield from _inside(inner, its)
