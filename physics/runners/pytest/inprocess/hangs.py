"""Stops a test that hangs. `runners/timeouts.py` says what the limits are.

pytest's process writes what it is doing into memory that it shares with the launcher. When that
takes too long, the launcher sends a signal that tests have no use for, and the test fails where it
is. If that does not end it, as in compiled code, the launcher kills pytest, and the worker starts
it again without that test.
"""

from __future__ import annotations

import faulthandler
import mmap
import os
import re
import signal
import struct
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from physics.runners.pytest.messages import Kill, LaunchRequest

    from .observer import Observer

GRACE_S = 4
"""A test has this many seconds to end after the signal."""

_SIGNAL = getattr(signal, "SIGRTMAX", signal.SIGUSR2)
_HEAD = struct.Struct("ddI")
_SIZE = 1 << 16
_now, _getpid = time.monotonic, os.getpid


class Watchdog:
    """A deadline in shared memory, which pytest's process sets and the launcher enforces.

    It must be made before the fork.
    """

    def __init__(self, request: LaunchRequest) -> None:
        """Allocate the shared memory, and start the clock of the whole run if it has a limit."""
        self._shared = mmap.mmap(-1, _SIZE)
        self._request = request
        self._final_deadline = _now() + request["most_s"] if request["most_s"] else float("inf")
        self._signalled = 0.0
        self.stack_file = f"{request['scratch']}/stack"
        self.kill: Kill | None = None
        """This says why pytest was killed, if it was."""

    def begin(self, name: str, limit_s: float) -> None:
        """Start the clock for a test, from pytest's process. A limit of 0 means no limit."""
        text = name.encode(errors="replace")[: _SIZE - _HEAD.size]
        data = _HEAD.pack(limit_s and _now() + limit_s, limit_s, len(text)) + text
        self._shared[: len(data)] = data

    def current(self) -> tuple[float, float, str]:
        """Return the deadline, the limit and the name of whatever is running."""
        deadline, limit_s, length = _HEAD.unpack_from(self._shared)
        name = self._shared[_HEAD.size : _HEAD.size + length].decode(errors="replace")
        return deadline, limit_s, name

    def wait(self, child: int) -> int:
        """Wait for pytest's process while enforcing its deadlines, and return its exit status."""
        signal.signal(signal.SIGALRM, lambda *_: self._enforce(child))
        signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)
        try:
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def _enforce(self, child: int) -> None:
        """Signal pytest's process if it is past its deadline, and kill it if that did not help.

        It is killed at once if the whole run is out of time. The reason for a kill is kept in
        `kill`.
        """
        deadline, limit_s, name = self.current()
        with suppress(OSError):
            if _now() > self._final_deadline:
                self.kill = {"overran": True}
                os.kill(child, signal.SIGKILL)
            elif deadline and _now() > deadline and self._signalled != deadline:
                self._signalled = deadline
                os.kill(child, _SIGNAL)
            elif deadline and _now() > deadline + GRACE_S:
                self.kill = {"name": name, "seconds": limit_s, "where": self._where()}
                os.kill(child, signal.SIGKILL)

    def _where(self) -> str:
        """Return the project's frames in the stack that pytest's process last dumped."""
        with suppress(OSError), open(self.stack_file, errors="replace") as file:
            frames = re.findall(r'File "(.*)", line (\d+) in (.*)', file.read().split("Stack")[-1])
            return _project_frames(frames[::-1], self._request["project"])
        return ""


def _project_frames(frames: Any, project: str) -> str:
    """Format the last few frames that are in the project, given a stack from the outermost."""
    own = [(f[len(project) + 1 :], n, name) for f, n, name, *_ in frames if f.startswith(project)]
    return "\n".join(f"{path}:{line}: in {name}" for path, line, name in own[-8:])


def timeout_plugin(observer: Observer, watchdog: Watchdog) -> object:
    """Return the pytest plugin that sets the deadlines and times each test.

    Its class is defined here because the launcher loads this module before pytest is imported. This
    also installs the handler of the signal that stops a test, and a dump of the stack on it.
    """
    import pytest

    request, facts = observer.request, observer.facts
    process = _getpid()
    known_s, other_s = request["timeouts"]
    seconds = facts.setdefault("seconds", {})
    stopped = facts.setdefault("stopped", {})
    stopped.update(request["stopped"])
    nested_s = 0.0  # This is the time that nested blocks have taken, which outer ones leave out.

    # Fixtures remember this kind of exception. Neither Hypothesis nor `except Exception` sees it.
    stop: Any = type("Stopped", (pytest.fail.Exception.__mro__[1],), {})

    def on_signal(_: int, frame: Any) -> None:
        """Fail whatever is running if its deadline has passed, and record where it was."""
        deadline, limit_s, name = watchdog.current()
        if deadline and _now() > deadline:
            where = _project_frames(traceback.extract_stack(frame), request["project"])
            stopped.setdefault(name, (limit_s, where))
            raise stop("it was stopped")

    @contextmanager
    def timed(name: str, kind: str = "") -> Iterator[None]:
        """Stop the test `name` if the block overruns its limit, and record the block's time.

        `kind` is the name under which the limit is looked up and the time is recorded. A block with
        no `kind` is not measured, and has the limit of a test that has never been timed. The clocks
        of outer blocks stand still meanwhile.
        """
        nonlocal nested_s
        if _getpid() != process:  # The fork that runs a mutant has limits of its own.
            yield
            return
        deadline, limit_s, outer = watchdog.current()
        started = _now()
        before = nested_s
        watchdog.begin(name, known_s.get(kind, other_s))
        try:
            yield
        finally:
            watchdog.begin(outer, limit_s if deadline else 0)
            if kind and name not in stopped:
                seconds[kind] = max(seconds.get(kind, 0), _now() - started - nested_s + before)
            nested_s = before + _now() - started

    class TimeLimits:
        """The hooks that put each step of a run under its time limit."""

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self) -> Iterator[None]:
            """Limit the time that the first conftest.py files take to load."""
            with timed(""):
                yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
            """Limit and measure the time that a file or class takes to collect.

            A file is also announced to the worker, and fails to load if it hung in an earlier
            attempt or calls `sys.exit`.
            """
            name = observer.name_of(collector.nodeid)
            collect = collector.collect

            def guarded_collect() -> Any:
                """Return a file's tests, or raise an error if an earlier attempt hung in it.

                A `SystemExit` from the file becomes an error of that file alone.
                """
                if name in stopped:
                    raise stop("it was stopped")
                try:
                    return list(collect())
                except (
                    SystemExit
                ) as exit_request:  # This would end pytest, and lose every other file.
                    raise collector.CollectError(f"SystemExit: {exit_request}") from None

            if isinstance(collector, pytest.File):
                observer.announce(name)
                vars(collector)["collect"] = guarded_collect
            with timed(name, f"{name}::<loading>"):
                yield
            vars(collector).pop("collect", None)

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            """Limit and measure the time that a test takes."""
            name = observer.names.get(item.nodeid, item.nodeid)
            with timed(name, name):
                yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_teardown(self) -> Iterator[None]:
            """Give teardown its own limit, since any test may be the last to use a slow fixture."""
            with timed(watchdog.current()[2]):
                yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
            """Give a shared fixture its own limit, since any test may be the first to use it."""
            if fixturedef.scope == "function":
                yield
                return
            place = observer.place(fixturedef.func)
            file = place[0] if place else ""
            with timed(watchdog.current()[2], f"{file}::<setting up {fixturedef.argname}>"):
                yield

    signal.signal(_SIGNAL, on_signal)
    stack_file = os.open(watchdog.stack_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.register(_SIGNAL, stack_file, all_threads=False, chain=True)
    return TimeLimits()
