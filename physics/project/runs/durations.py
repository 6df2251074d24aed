"""How long each test usually takes, so that one which hangs is stopped in proportion."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from physics.core.bundle import Files
from physics.core.encoding import decode, encode
from physics.core.errors import Refusal
from physics.engine.session import Session
from physics.execution.build_cache import build_cache_for
from physics.runners.timeouts import Timeouts

HEADROOM, LEAST_S = 10, 10
"""A test may take so many times as long as it has, and this much more, as on a loaded machine."""

UNTIMED_S = 60
"""This limits a test that has never been timed, in a project that has no budgets yet."""

AGAIN_S = 3
"""This limits a test that has timed out already, on the very same files."""


class Durations:
    """The longest time that each test has taken on this machine. It is kept outside the project."""

    def __init__(self, project: Path | None) -> None:
        """Load a project's saved times from its build cache. An unreadable file counts as empty."""
        self._timed: dict[str, tuple[float, str]] = {}
        """Each test has its seconds, and the start of the id of the file that it was last in."""
        self._stopped: dict[str, set[str]] = {}
        """This has the tests that timed out in this command, by the key of the run's files."""
        self._lock, self._file = threading.Lock(), None
        with suppress(Refusal, OSError, ValueError, TypeError):
            self._file = Path(build_cache_for(str(project)), "durations.json")
            rows = dict(decode(self._file.read_bytes())).items()
            self._timed = {name: (float(seconds), str(file)) for name, (seconds, file) in rows}

    def timeouts(self, key: str, test_files: Files, untimed_s: float) -> Timeouts:
        """Return the time limit of each test, for a run of the files with this key.

        A test that was never timed gets `untimed_s`. One whose file has been edited may well be
        slower, so it gets at least that.
        """
        with self._lock:
            stopped = self._stopped.get(key, set())
            known: dict[str, float] = dict.fromkeys(stopped, AGAIN_S)
            for name, (seconds, file) in self._timed.items():
                is_edited = file != _file_of(name, test_files) and name not in stopped
                known[name] = round(
                    max(LEAST_S + HEADROOM * seconds, untimed_s if is_edited else 0)
                )
        return Timeouts(known, untimed_s)

    def note_stopped(self, key: str, names: Iterable[str]) -> None:
        """Remember that some tests timed out on the files with this key."""
        with self._lock:
            self._stopped.setdefault(key, set()).update(names)

    def update(self, encoded: bytes, test_files: Files) -> None:
        """Save the times that a worker reported. Malformed times are ignored."""
        with self._lock, suppress(OSError, ValueError, TypeError):
            updates = {}
            for name, seconds in dict(decode(encoded)).items():
                before = self._timed.get(name, (-1, ""))
                now = max(before[0], round(seconds, 1)), _file_of(name, test_files)
                if now != before:
                    updates[name] = now
            self._timed |= updates
            if updates and self._file:
                self._file.write_bytes(encode({n: list(row) for n, row in self._timed.items()}))


def _file_of(name: str, test_files: Files) -> str:
    """Return the start of the id of a test's file, or "" if that is not a test file."""
    file = test_files.get(name.partition("::")[0])
    return file.id[:8] if file else ""


def durations(session: Session) -> Durations:
    """Return the project's test durations, which are read once in a command."""
    if "durations" not in session.memo:
        session.memo["durations"] = Durations(session.project_root)
    known: Durations = session.memo["durations"]
    return known
