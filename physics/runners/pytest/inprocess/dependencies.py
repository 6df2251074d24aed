"""A plugin for pytest that runs some of the tests in a given order, and notes what each touches.

`runners/dependencies.py` says what is asked and answered.
"""

from __future__ import annotations

import builtins
import linecache
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import compress
from operator import not_
from typing import Any
from zlib import crc32

import pytest

FIRST_LOOKS_S, LOOKING_SHARE = 1.0, 0.1
"""Looking for what tests leave may take so long, and this share of the tests' own time."""

CONSTANTS = "<constants>"
"""Hypothesis draws some of its examples from the constants of every module of the project."""

_is_the_runners = re.compile(
    r"(.*/)?(__pycache__|\.hypothesis|\.coverage.*|.*pytest.cache.*)"
).fullmatch
_now, _getpid, _getframe = time.perf_counter, os.getpid, sys._getframe


class Toucher:
    def __init__(self, observer: Any, order: Any) -> None:
        self._observer, self._order = observer, order["dependencies"]
        self._everywhere: set[str] = set()
        self._of_files: dict[str, set[str]] = {}
        self._of_tests: dict[str, tuple[float, list[Any]]] = {}
        self._fixtures: list[set[str]] = []
        """What each fixture of many tests touched, while that fixture lives."""
        self._sums: Counter[str] = Counter()
        self._mine: Counter[str] = Counter()
        self._process = _getpid()
        self._is_planted = False
        """The tests that `sense.py` adds come last, and count for nothing."""
        self._source, self._is_loading, self._opened = set(order["source"]), True, None
        paths = {*order["source"], *order["derive"]}
        with suppress(OSError, AttributeError):
            self._opened = observer.beside("opened")["Opened"](order["project"], paths)
        name, bytecode = observer.beside("functions")["COUNTS"], observer.bytecode
        self._counts: dict[str, int] = getattr(builtins, name)
        self._children = observer.beside("children")["Children"](order, name)
        if opened := self._opened:
            observer.for_children.append(self._children.folder)
            observer.uncounted = partial(_uncounted, name)
            bytecode.listen(self._loading)
            bytecode.reading = lambda path: opened.expected.update([path])

    def _loading(self, path: str, is_rewritten: bool) -> None:
        self._counts[f"{path}::<effects>" if self._is_loading else f"{path}::<module>"] += 1
        if path in self._source and is_rewritten:
            self._everywhere.add(f"{path}::<uncounted>")

    def _take(self, *, modules: bool = True) -> Counter[str]:
        if _getpid() != self._process:  # a forked test must leave all of it for its parent
            return Counter()
        taken = Counter(self._counts)
        self._counts.clear()
        taken.update(self._children.take())
        opened = self._opened.take() if self._opened else {}
        taken.update({p: n for p, n in opened.items() if modules or not p.endswith(".py")})
        return taken

    def _take_for_all(self, but: str | None = None) -> None:
        """Pytest lists every folder, and a new file is not left to be found by that."""
        taken = self._take()
        if but and taken.pop(but, 0):
            self._of_files[but] = {but}
        self._everywhere.update(thing for thing in taken if not thing.endswith("/"))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        """Reading a file to find its tests, as for doctests, concerns those tests alone."""
        self._take_for_all()
        yield
        self._take_for_all(but=self._observer.inside(collector.path))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        session.items[:] = self._ordered(session.items)
        leftovers = self._observer.beside("leftovers")["Leftovers"](self._observer.inside)
        self._leftovers, self._time_to_look_s = leftovers, FIRST_LOOKS_S
        hook = self._observer.beside("functions")["LOADED"]
        setattr(builtins, hook, lambda: leftovers.loaded(_getframe(1).f_globals))
        self._take_for_all()
        self._is_loading = False
        yield
        leftovers.look()
        self._left = sorted(leftovers.places)

    def _ordered(self, items: list[Any]) -> list[Any]:
        def name_of(item: Any) -> str:
            return str(self._observer.names[item.nodeid])

        order = self._order
        skip, apart = {name for name, _ in order["skip"]}, set(order["apart"])
        rank = {name: number for number, name in enumerate(order["first"])}
        items = [item for item in items if name_of(item) not in skip]
        items.sort(key=lambda item: rank.get(name_of(item), len(rank)))
        if not order["backwards"]:
            return items
        is_apart = [name_of(item).partition("::")[0] in apart for item in items]
        return [*compress(items, is_apart), *[*compress(items, map(not_, is_apart))][::-1]]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        root, name = self._observer.root, self._observer.names.get(item.nodeid)
        if name is None:
            self._is_planted = True
            yield
            self._take()
            return
        for file in [file for file in linecache.cache if str(file).startswith(root)]:
            if len(linecache.cache[file]) > 1 and linecache.cache[file][1] is not None:  # type: ignore[misc]
                del linecache.cache[file]  # so that each test which reads a module opens it
        self._mine, started = Counter(), _now()
        self._shared = [*self._fixtures, self._of_files.get(name.partition("::")[0], set())]
        self._shared += self._children.of_the_living()
        yield
        # Hypothesis reads every module once, for constants to try.
        self._mine += self._take(modules=not _is_drawn(item))
        self._add_to_sums(name, self._mine)
        self._of_tests[name] = _now() - started, [self._mine, *self._shared]
        if _is_drawn(item):
            self._mine[CONSTANTS] = 1
        self._look_for_leftovers(_now() - started)

    def _look_for_leftovers(self, seconds: float) -> None:
        """A later test may put back what this one left, so each is followed, while time allows."""
        started = _now()
        self._time_to_look_s += LOOKING_SHARE * seconds
        if self._time_to_look_s > 0:
            self._leftovers.look()
        else:
            self._leftovers.places.add("?")
        self._time_to_look_s -= _now() - started

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
        """Such a fixture counts for every test that runs while it lives, since any may meet what it
        leaves. Finalizers run from the last to the first, so these two stand round its own.
        """
        if fixturedef.scope == "function" or self._is_planted:
            yield
            return
        touched, name = set[str](), f"{request.node.nodeid} {fixturedef.argname}"

        def begin() -> None:
            self._mine += self._take()

        def end() -> None:
            new = self._take().keys() - touched
            touched.update(new)
            self._add_to_sums(name, dict.fromkeys(new, 1))

        def leave() -> None:
            end()
            self._fixtures[:] = [each for each in self._fixtures if each is not touched]

        begin()
        fixturedef.addfinalizer(leave)
        yield
        end()
        fixturedef.addfinalizer(begin)
        self._fixtures.append(touched)
        self._shared.append(touched)

    def _add_to_sums(self, name: str, counts: Any) -> None:
        weight = crc32(name.encode(errors="replace"))
        for thing, count in counts.items():
            self._sums[thing] += count * weight

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self, config: Any) -> None:
        if not (self._opened and hasattr(self, "_left")) or _has_totals(config):
            return
        if self._observer.coverage_floor(config):
            return
        plugins = (*self._observer.facts["plugins"], *self._observer.facts["installed"])
        self._everywhere.update(self._counts, (f"{path}::<plugin>" for path in plugins))
        numbers: dict[str, int] = {}
        tests = {
            name: [
                seconds,
                [numbers.setdefault(thing, len(numbers)) for thing in set().union(*its)],
            ]
            for name, (seconds, its) in self._of_tests.items()
        }
        written = (path for path in self._opened.written if not _is_the_runners(path))
        root = self._observer.root
        files = {
            f"file/{p}": _digest(root + p) for p in sorted(written) if os.path.lexists(root + p)
        }
        self._observer.facts.setdefault("observations", {})["dependencies"] = {
            "things": list(numbers),
            "tests": tests,
            "everywhere": sorted(self._everywhere),
            "sums": self._sums,
            "left": [*self._left, *files],
            "values": [*self._leftovers.values, *map(str, files.items())],
        }


@contextmanager
def _uncounted(name: str) -> Iterator[None]:
    counts = getattr(builtins, name)
    setattr(builtins, name, Counter())
    try:
        yield
    finally:
        setattr(builtins, name, counts)


def _digest(path: str) -> int:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return crc32(file.read() or b"")
    return 0


def _is_drawn(item: Any) -> bool:
    marks = ("hypothesis", "is_hypothesis_test")
    return isinstance(item, pytest.Function) and any(hasattr(item.function, m) for m in marks)


def _has_totals(config: Any) -> bool:
    """Whether the suite can fail by a sum over all of its tests."""
    limits = [config.getoption("max_warnings", None)]
    with suppress(ValueError):
        limits.append(config.getini("max_warnings") or None)
    return any(each is not None for each in limits)
