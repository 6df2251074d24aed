"""How long each test usually takes, so that one which hangs is stopped in proportion."""

import threading
from contextlib import suppress
from pathlib import Path

from physics.data.encoding import decode, encode
from physics.data.errors import Refusal
from physics.engine.session import Session
from physics.runners.patience import Patience
from physics.sandbox.kept import kept_for

HEADROOM, LEAST_S = 10, 10
"""A test may take so many times as long as it has, and this much more, as on a loaded machine."""

UNTIMED_S = 60
"""The default limit for a test that has never been seen to end."""


class Durations:
    """The longest time that each test has taken on this machine. It is kept outside the project."""

    def __init__(self, project: Path | None) -> None:
        self._seconds: dict[str, float] = {}
        self._lock, self._file = threading.Lock(), None
        with suppress(Refusal, OSError, ValueError, TypeError):
            self._file = Path(kept_for(str(project)), "durations.json")
            self._seconds = {n: float(s) for n, s in dict(decode(self._file.read_bytes())).items()}

    def patience(self, untimed_s: float) -> Patience:
        with self._lock:
            known = {name: round(LEAST_S + HEADROOM * s) for name, s in self._seconds.items()}
        return Patience(known, untimed_s)

    def learn(self, encoded: bytes) -> None:
        """The times come from a worker, and can hold anything."""
        with self._lock, suppress(OSError, ValueError, TypeError):
            times = ((name, round(float(s), 1)) for name, s in dict(decode(encoded)).items())
            if longer := {name: s for name, s in times if s > self._seconds.get(name, -1)}:
                self._seconds |= longer
                if self._file:
                    self._file.write_bytes(encode(self._seconds))


def durations(session: Session) -> Durations:
    return session.cache.once("durations", lambda: Durations(session.project_root))
