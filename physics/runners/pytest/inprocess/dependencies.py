"""A pytest plugin that runs tests in a given order, and records the dependencies of each.

`DependencyRecording` and `RecordedDependencies` in `runners/requests.py` give the request and the
answer.
"""

from __future__ import annotations

import builtins
import doctest
import linecache
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any
from zlib import crc32

import pytest

if TYPE_CHECKING:
    from physics.runners.pytest.messages import LaunchRequest

    from .children import ChildLog
    from .file_events import FileEvents
    from .leaked_state import LeakDetector
    from .observer import Observer
    from .stretches import Stretches

CONSTANTS = "<constants>"
"""Every Hypothesis test has this dependency, since its examples come partly from the constants in
the project's modules."""

_is_written_by_pytest = re.compile(
    r"(.*/)?(__pycache__|\.hypothesis|\.coverage.*|.*pytest.cache.*)"
).fullmatch
_now, _getpid, _getframe, _exists = time.perf_counter, os.getpid, sys._getframe, os.path.lexists


class DependencyRecorder:
    """The plugin that records which functions and files each test uses, and what state it leaks."""

    def __init__(self, observer: Observer, request: LaunchRequest) -> None:
        """Start recording the files that are opened, the modules that load, and child processes.

        On a system without inotify, the run gives no record of dependencies.
        """
        self._observer = observer
        self._request = request["dependencies"]
        self._everywhere: set[str] = set()
        self._of_files: dict[str, set[str]] = {}
        self._of_tests: dict[str, tuple[float, list[Any]]] = {}
        self._fixtures: list[set[str]] = []
        """This has the dependencies of each shared fixture that is alive."""
        self._checksums: Counter[str] = Counter()
        self._of_this_test: Counter[str] = Counter()
        self._process = _getpid()
        self._is_in_canaries = False
        """This is true once the tests that `awareness.py` adds have begun. They are not
        recorded."""
        self._source = set(request["source_paths"])
        self._is_loading, self._has_run = True, False
        self._stretches: Stretches | None = None
        self._file_events: FileEvents | None = None
        paths = {*request["source_paths"], *request["test_paths"]}
        self._files = set(paths)
        """These files have existed, so that removing one is a leak."""
        with suppress(OSError, AttributeError):
            self._file_events = observer.load_sibling("file_events")["FileEvents"](
                request["project"], paths
            )
        name = observer.load_sibling("functions")["COUNTS"]
        bytecode = observer.bytecode
        self._counts: dict[str, int] = getattr(builtins, name)
        self._children: ChildLog = observer.load_sibling("children")["ChildLog"](
            request, "children", request["source_paths"]
        )
        self._children.count_in_forks(name)
        if events := self._file_events:
            observer.child_path.append(self._children.folder)
            observer.uncounted = partial(_uncounted, name)
            bytecode.listen(self._on_load)
            bytecode.before_reading = lambda path: events.expected.update([path])
            self._overlook_doctests_reading()

    def _overlook_doctests_reading(self) -> None:
        """Keep a module from being a dependency because doctest read it, to number its examples."""
        find = doctest.DocTestFinder.find

        @wraps(find)
        def find_unseen(*arguments: Any, **named: Any) -> Any:
            """Find doctests. While tests load, drop the modules that are opened meanwhile."""
            if not self._is_loading:
                return find(*arguments, **named)
            before = self._take()
            try:
                return find(*arguments, **named)
            finally:
                self._counts.update(before + self._take(modules=False))

        doctest.DocTestFinder.find = find_unseen  # type: ignore[method-assign]

    def _on_load(self, path: str, is_rewritten: bool) -> None:
        """Record that a module is loading. One that pytest compiles cannot count its calls."""
        self._counts[f"{path}::<effects>" if self._is_loading else f"{path}::<module>"] += 1
        if path in self._source and is_rewritten:
            self._everywhere.add(f"{path}::<uncounted>")

    def _take(self, *, modules: bool = True) -> Counter[str]:
        """Return the dependencies that were used since the last call, with their counts.

        If `modules` is false, Python files that were merely opened are left out. The counts are
        then reset. In a fork, nothing is returned or reset.
        """
        if _getpid() != self._process:  # A forked test must leave the events for its parent.
            return Counter()
        taken = Counter(self._counts)
        self._counts.clear()
        if in_children := self._children.take():
            taken.update(in_children)
        if events := self._file_events and self._file_events.take():
            taken.update({p: n for p, n in events.items() if modules or not p.endswith(".py")})
        return taken

    def _take_for_all(self, but: str | None = None) -> None:
        """Record the dependencies used since the last `_take` as those of every test.

        The file `but` counts only for its own tests. Folders are left out, since pytest lists them
        all.
        """
        taken = self._take()
        if but and taken.pop(but, 0):
            self._of_files[but] = {but}
        self._everywhere.update(dependency for dependency in taken if not dependency.endswith("/"))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        """Record what collection uses. A file that is read for its doctests concerns only those."""
        self._take_for_all()
        yield
        self._take_for_all(but=self._observer.project_path(collector.path))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        """Drop the cached tests and order the rest, and check for leaked state around the run.

        Whatever was used before the first test becomes a dependency of every test.
        """
        session.items[:] = self._ordered(session.items)
        if (known := self._request["stretches"]) is not None:
            self._follow_leaks([self._observer.names[item.nodeid] for item in session.items], known)
        self._take_for_all()
        self._is_loading = False
        yield
        if self._stretches:
            self._stretches.end()
        self._has_run = True

    def _follow_leaks(self, tests: list[str], known: Mapping[str, int]) -> None:
        """Record the state of the process now, to compare with after each stretch of the tests."""
        load = self._observer.load_sibling
        detector: LeakDetector = load("leaked_state")["LeakDetector"](
            self._observer.project_path, load("value_digests")
        )
        self._detector = detector
        hook = load("functions")["LOADED"]
        setattr(builtins, hook, lambda: detector.add_module(_getframe(1).f_globals))
        self._stretches = load("stretches")["Stretches"](
            tests, known, lambda: detector.check() | self._written_files()
        )

    def _written_files(self) -> dict[str, str]:
        """Return a checksum of each file that was changed since the last call, by its place."""
        if not (events := self._file_events):
            return {}
        found = {}
        for path in events.written:
            file = self._observer.root + path
            if _exists(file) and not _is_written_by_pytest(path):
                self._files.add(path)
            if path in self._files:
                events.expected[path] += _exists(file)
                found[f"file/{path}"] = str(_digest(file))
        events.written.clear()
        return found

    def _ordered(self, items: list[Any]) -> list[Any]:
        """Return the tests that are not skipped as cached, in the order that was requested."""
        names = self._observer.names
        skipped = {name for name, _ in self._request["skip"]}
        rank = {name: number for number, name in enumerate(self._request["first"])}
        items = [item for item in items if names[item.nodeid] not in skipped]
        items.sort(key=lambda item: rank.get(names[item.nodeid], len(rank)))
        if not self._request["backwards"]:
            return items
        apart = set(self._request["apart"])
        forwards, backwards = [], []
        for item in items:
            if names[item.nodeid].partition("::")[0] in apart:
                forwards.append(item)
            else:
                backwards.append(item)
        return forwards + backwards[::-1]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        """Record the time and the dependencies of one test, and check what state it leaked."""
        root = self._observer.root
        name = self._observer.names.get(item.nodeid)
        if name is None:
            self._is_in_canaries = True
            yield
            self._take()
            return
        for file in [file for file in linecache.cache if str(file).startswith(root)]:
            if len(linecache.cache[file]) > 1 and linecache.cache[file][1] is not None:  # type: ignore[misc]
                del linecache.cache[file]  # Each test that reads a module must open it again.
        self._of_this_test = Counter()
        started = _now()
        self._shared = [*self._fixtures, self._of_files.get(name.partition("::")[0], set())]
        self._shared += self._children.of_running_children()
        yield
        # Hypothesis reads every module once, for constants to try.
        uses_hypothesis = _uses_hypothesis(item)
        self._of_this_test.update(self._take(modules=not uses_hypothesis))
        self._add_to_checksums(name, self._of_this_test)
        self._of_tests[name] = _now() - started, [self._of_this_test, *self._shared]
        if uses_hypothesis:
            self._of_this_test[CONSTANTS] = 1
        if self._stretches:
            self._stretches.add(name, self._of_tests[name][0], self._detector.look_s)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
        """Record the dependencies of a shared fixture's setup and teardown.

        They count for every test that runs while the fixture is alive, since any of those may meet
        its effects. Finalizers run from last to first, so the two added here surround the fixture's
        own.
        """
        if fixturedef.scope == "function" or self._is_in_canaries:
            yield
            return
        used: set[str] = set()
        name = f"{request.node.nodeid} {fixturedef.argname}"

        def begin() -> None:
            """Record the dependencies used so far as the test's, before the fixture's code runs."""
            self._of_this_test += self._take()

        def end() -> None:
            """Record the dependencies used since `begin` as the shared fixture's."""
            new = self._take().keys() - used
            used.update(new)
            self._add_to_checksums(name, dict.fromkeys(new, 1))

        def leave() -> None:
            """Record the teardown, and stop counting the fixture for later tests."""
            end()
            self._fixtures[:] = [other for other in self._fixtures if other is not used]

        begin()
        fixturedef.addfinalizer(leave)
        yield
        end()
        fixturedef.addfinalizer(begin)
        self._fixtures.append(used)
        self._shared.append(used)

    def _add_to_checksums(self, name: str, counts: Any) -> None:
        """Add the use counts of a test or fixture to each dependency's checksum."""
        weight = crc32(name.encode(errors="replace"))
        for dependency, count in counts.items():
            self._checksums[dependency] += count * weight

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self, config: Any) -> None:
        """Add the recorded dependencies and leaks to the run's facts, as pytest ends.

        Nothing is added if they are incomplete, or if the suite has a threshold of coverage or
        warnings. A threshold is judged on the whole suite, so no test of such a suite may be
        skipped as cached.
        """
        if not (self._file_events and self._has_run) or _limits_warnings(config):
            return
        if self._observer.coverage_floor(config):
            return
        plugins = (*self._observer.facts["plugins"], *self._observer.facts["installed_plugins"])
        self._everywhere.update(self._counts, (f"{path}::<plugin>" for path in plugins))
        numbers: dict[str, int] = {}
        tests = {}
        for name, (seconds, groups) in self._of_tests.items():
            positions = [
                numbers.setdefault(dependency, len(numbers)) for dependency in set().union(*groups)
            ]
            tests[name] = [seconds, positions]
        self._observer.facts.setdefault("observations", {})["dependencies"] = {
            "names": list(numbers),
            "tests": tests,
            "everywhere": sorted(self._everywhere),
            "checksums": self._checksums,
            "stretches": self._stretches.rows if self._stretches else [],
        }


@contextmanager
def _uncounted(name: str) -> Iterator[None]:
    """Keep the calls that are made in this block out of the counts with this built-in name."""
    counts = getattr(builtins, name)
    setattr(builtins, name, Counter())
    try:
        yield
    finally:
        setattr(builtins, name, counts)


def _digest(path: str) -> int:
    """Return a checksum of a file's contents, or 0 if it cannot be read."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return crc32(file.read() or b"")
    return 0


def _uses_hypothesis(item: Any) -> bool:
    """Return whether a test gets its examples from Hypothesis."""
    marks = ("hypothesis", "is_hypothesis_test") if "hypothesis" in sys.modules else ()
    return isinstance(item, pytest.Function) and any(hasattr(item.function, m) for m in marks)


def _limits_warnings(config: Any) -> bool:
    """Return whether the suite can fail for the total number of its warnings."""
    limits = [config.getoption("max_warnings", None)]
    with suppress(ValueError):
        limits.append(config.getini("max_warnings") or None)
    return any(limit is not None for limit in limits)
