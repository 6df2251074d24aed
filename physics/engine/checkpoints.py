"""Recording a long press as it goes, so that even SIGKILL or a power cut loses little of it."""

import threading
from collections.abc import Sequence
from time import perf_counter

from physics.engine.attempt import Attempt
from physics.engine.recording import record_so_far
from physics.engine.session import Session
from physics.engine.trial import Trial

EVERY_S = 30
"""Each checkpoint is one more ledger file, so a press that is shorter than this makes none."""


class Checkpoints:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._due = perf_counter() + EVERY_S
        self._saved: dict[Attempt, int] = {}
        self._lock = threading.Lock()

    def save_if_due(self, trials: Sequence[Trial]) -> None:
        """Any thread may call this between steps, while the others go on."""
        with self._lock:
            if self._session.commit is None or perf_counter() < self._due:
                return
            for trial in trials:
                for attempt in list(trial.attempts):
                    traces = attempt.traces.copy()
                    if len(traces) > self._saved.get(attempt, attempt.cached):
                        record_so_far(trial, attempt, traces, self._session)
                        self._saved[attempt] = len(traces)
            self._session.commit()
            self._due = perf_counter() + EVERY_S
