"""Stopping a test that hangs. `runners/timeouts.py` says when.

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
from typing import Any

GRACE_S = 4
"""A test has so long to end after the signal."""

_SIGNAL = getattr(signal, "SIGRTMAX", signal.SIGUSR2)
_HEAD = struct.Struct("ddI")
_SIZE = 1 << 16
_now, _getpid = time.monotonic, os.getpid


class Watch:
    """The launcher's end. It is made before the fork."""

    def __init__(self, order: Any) -> None:
        self._shared, self._order = mmap.mmap(-1, _SIZE), order
        self._last = _now() + order["most_s"] if order["most_s"] else float("inf")
        self._signalled = 0.0
        self.stack = f"{order['scratch']}/stack"
        self.verdict: Any = None
        """What pytest was killed in, after how long, and where it was."""

    def begin(self, name: str, limit_s: float) -> None:
        """In pytest's process: start the clock. A limit of 0 is none."""
        text = name.encode(errors="replace")[: _SIZE - _HEAD.size]
        data = _HEAD.pack(limit_s and _now() + limit_s, limit_s, len(text)) + text
        self._shared[: len(data)] = data

    def current(self) -> tuple[float, float, str]:
        deadline, limit_s, length = _HEAD.unpack_from(self._shared)
        name = self._shared[_HEAD.size : _HEAD.size + length].decode(errors="replace")
        return deadline, limit_s, name

    def wait(self, child: int) -> int:
        signal.signal(signal.SIGALRM, lambda *_: self._look_at(child))
        signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)
        try:
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def _look_at(self, child: int) -> None:
        deadline, limit_s, name = self.current()
        with suppress(OSError):
            if _now() > self._last:
                self.verdict = {"overran": True}
                os.kill(child, signal.SIGKILL)
            elif deadline and _now() > deadline and self._signalled != deadline:
                self._signalled = deadline
                os.kill(child, _SIGNAL)
            elif deadline and _now() > deadline + GRACE_S:
                self.verdict = {"name": name, "seconds": limit_s, "where": self._where()}
                os.kill(child, signal.SIGKILL)

    def _where(self) -> str:
        with suppress(OSError), open(self.stack, errors="replace") as file:
            frames = re.findall(r'File "(.*)", line (\d+) in (.*)', file.read().split("Stack")[-1])
            return _own_frames(frames[::-1], self._order["project"])
        return ""


def _own_frames(frames: Any, project: str) -> str:
    """Word the frames that are in the project, which are given from the outermost."""
    own = [(f[len(project) + 1 :], n, name) for f, n, name, *_ in frames if f.startswith(project)]
    return "\n".join(f"{path}:{line}: in {name}" for path, line, name in own[-8:])


def plugin(observer: Any, watch: Watch) -> object:
    """Return pytest's end. The launcher loads this module before there is any pytest."""
    import pytest

    order, facts, process = observer.order, observer.facts, _getpid()
    known_s, other_s = order["patience"]
    seconds, stopped = facts.setdefault("seconds", {}), facts.setdefault("stopped", {})
    stopped.update(order["stopped"])
    paused = [0.0]

    # Fixtures remember this kind of exception. Neither Hypothesis nor `except Exception` sees it.
    stop: Any = type("Stopped", (pytest.fail.Exception.__mro__[1],), {})

    def on_signal(_: int, frame: Any) -> None:
        deadline, limit_s, name = watch.current()
        if deadline and _now() > deadline:
            where = _own_frames(traceback.extract_stack(frame), order["project"])
            stopped.setdefault(name, [limit_s, where])
            raise stop("it was stopped")

    @contextmanager
    def timed(name: str, kind: str = "") -> Iterator[None]:
        """Blame `name` if the block takes longer than its `kind` may. Outer clocks stand still.

        A block of no kind is never timed, and has the limit of an untimed test.
        """
        if _getpid() != process:  # The fork that tries a planted bug has limits of its own.
            yield
            return
        deadline, limit_s, outer = watch.current()
        started, before = _now(), paused[0]
        watch.begin(name, known_s.get(kind, other_s))
        try:
            yield
        finally:
            watch.begin(outer, limit_s if deadline else 0)
            if kind and name not in stopped:
                seconds[kind] = max(seconds.get(kind, 0), _now() - started - paused[0] + before)
            paused[0] = before + _now() - started

    class Stopper:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self) -> Iterator[None]:
            with timed(""):
                yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
            name, collect = observer.name_of(collector.nodeid), collector.collect

            def collecting() -> Any:
                if name in stopped:
                    raise stop("it was stopped")
                try:
                    return list(collect())
                except SystemExit as leaving:  # This would end pytest, and lose every other file.
                    raise collector.CollectError(f"SystemExit: {leaving}") from None

            if isinstance(collector, pytest.File):
                observer.announce(name)
                vars(collector)["collect"] = collecting
            with timed(name, f"{name}::<loading>"):
                yield
            vars(collector).pop("collect", None)

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            name = observer.names.get(item.nodeid, item.nodeid)
            with timed(name, name):
                yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_teardown(self) -> Iterator[None]:
            """Any test may be the last to use a fixture that is slow to end."""
            with timed(watch.current()[2]):
                yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
            """A fixture of many tests has its own limit, since any of them may be the first."""
            if fixturedef.scope == "function":
                yield
                return
            file = (observer.place(fixturedef.func) or [""])[0]
            with timed(watch.current()[2], f"{file}::<setting up {fixturedef.argname}>"):
                yield

    signal.signal(_SIGNAL, on_signal)
    stack = os.open(watch.stack, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.register(_SIGNAL, stack, all_threads=False, chain=True)
    return Stopper()
