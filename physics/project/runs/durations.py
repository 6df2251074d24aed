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
"""The limit for a test that has never been timed, in a project that has no budgets yet."""

AGAIN_S = 3
"""The limit for one that has used up that time already, on the very same files."""


class Durations:
    """The longest time that each test has taken on this machine. It is kept outside the project."""

    def __init__(self, project: Path | None) -> None:
        self._timed: dict[str, tuple[float, str]] = {}
        """By name: the seconds, and the start of the id of the file that the test was last in."""
        self._stopped: dict[str, set[str]] = {}
        """By the key of a run's files, the tests that this command has stopped there."""
        self._lock, self._file = threading.Lock(), None
        with suppress(Refusal, OSError, ValueError, TypeError):
            self._file = Path(build_cache_for(str(project)), "durations.json")
            rows = dict(decode(self._file.read_bytes())).items()
            self._timed = {name: (float(seconds), str(file)) for name, (seconds, file) in rows}

    def timeouts(self, key: str, derive: Files, untimed_s: float) -> Timeouts:
        """A test whose file has been edited may well be slower, so it counts as untimed too."""
        with self._lock:
            stopped = self._stopped.get(key, set())
            known: dict[str, float] = dict.fromkeys(stopped, AGAIN_S)
            for name, (seconds, file) in self._timed.items():
                is_edited = file != _file_of(name, derive) and name not in stopped
                known[name] = round(max(LEAST_S + HEADROOM * seconds, untimed_s * is_edited))
        return Timeouts(known, untimed_s)

    def note_stopped(self, key: str, names: Iterable[str]) -> None:
        with self._lock:
            self._stopped.setdefault(key, set()).update(names)

    def learn(self, encoded: bytes, derive: Files) -> None:
        """The times come from a worker, and can hold anything."""
        with self._lock, suppress(OSError, ValueError, TypeError):
            news = {}
            for name, seconds in dict(decode(encoded)).items():
                before = self._timed.get(name, (-1, ""))
                if (now := (max(before[0], round(seconds, 1)), _file_of(name, derive))) != before:
                    news[name] = now
            self._timed |= news
            if news and self._file:
                self._file.write_bytes(encode({n: list(row) for n, row in self._timed.items()}))


def _file_of(name: str, derive: Files) -> str:
    file = derive.get(name.partition("::")[0])
    return file.id[:8] if file else ""


def durations(session: Session) -> Durations:
    if "durations" not in session.memo:
        session.memo["durations"] = Durations(session.project_root)
    known: Durations = session.memo["durations"]
    return known
