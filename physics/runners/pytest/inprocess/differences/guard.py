"""Keeps a varied program from harming the next one. The kernel keeps it from all else."""

from __future__ import annotations

import os
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .probes import OutOfTime

MORE_MEMORY = 512 << 20
"""Programs may use this many bytes more than the loaded project does."""

LARGEST_FILE = 16 << 20

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGE_FILES = frozenset(
    "os.remove os.rename os.rmdir os.mkdir os.truncate os.chmod os.chown os.link os.symlink"
    " os.utime shutil.rmtree sqlite3.connect".split()
)
_REACH_OUT = frozenset(
    "subprocess.Popen os.system os.exec os.fork os.forkpty os.posix_spawn os.spawn os.kill"
    " os.killpg signal.pthread_kill socket.connect socket.bind socket.sendto socket.getaddrinfo"
    " socket.gethostbyname webbrowser.open".split()
)


class Guard:
    """Refuses to let code start a process, use a socket, or write outside the temporary folder.

    A program that tries is never shown, so a difference is safe for a person to paste.
    """

    def __init__(self) -> None:
        """Start refusing, for the rest of this process's life."""
        self.has_refused = False
        self.writes = 0
        self._temporary = os.path.realpath(os.environ["TMPDIR"]) + "/"
        self.is_on = False
        sys.addaudithook(self._audit)
        take_signals()

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Raise `PermissionError` if an event is one that programs may not cause."""
        if not self.is_on:
            return
        if event == "open":
            paths = arguments[:1] if arguments[2] & _WRITES else ()
        elif event in _CHANGE_FILES:
            paths = arguments[:2]
        elif event in _REACH_OUT:
            paths = ("/",)
        else:
            return
        self.writes += len(paths)
        folder = arguments[1] if event in ("os.remove", "os.rmdir") else None
        for path in paths:
            if isinstance(path, (str, bytes, os.PathLike)) and not self._may_write(path, folder):
                self.has_refused = True
                raise PermissionError(f"physics does not allow {event} here")

    def _may_write(self, path: Any, folder: int | None) -> bool:
        """Return whether a path is temporary, cached bytecode, or no real file.

        A relative path starts from the descriptor `folder`, if there is one.
        """
        name = os.fsdecode(path)
        if name in (os.devnull, ":memory:") or "/__pycache__" in name:
            return True
        start = "" if folder in (None, -1) else f"/proc/self/fd/{folder}"
        return os.path.realpath(os.path.join(start, name)).startswith(self._temporary)

    @contextmanager
    def watching(self, cpu_s: float, wall_s: float) -> Iterator[None]:
        """Guard a block, and raise `OutOfTime` in it if it overruns.

        Compiled code does not see that, so the process dies a little later.
        """
        timers = {signal.ITIMER_VIRTUAL: cpu_s, signal.ITIMER_REAL: wall_s}
        timers[signal.ITIMER_PROF] = 2 * cpu_s
        self.has_refused, self.writes, self.is_on = False, 0, True
        try:
            for timer, seconds in timers.items():
                signal.setitimer(timer, seconds, 0.05)
            yield
        finally:
            for timer in timers:
                signal.setitimer(timer, 0)
            self.is_on = False


def take_signals() -> None:
    """Handle the signals of the timers, which an import may have taken over."""
    signal.signal(signal.SIGVTALRM, _stop)
    signal.signal(signal.SIGALRM, _stop)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)


def _stop(number: int, frame: object) -> None:
    """Stop whatever is running."""
    raise OutOfTime


def limit_resources() -> None:
    """Limit this process's memory and the size of its files."""
    take_signals()
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        size = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + MORE_MEMORY,) * 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE,) * 2)
