"""Sharing the cores fairly among trials."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TypeAlias

from physics.engine.batches import in_threads
from physics.engine.checkpoints import Checkpoints
from physics.engine.session import Session
from physics.engine.trial import Trial

QUANTUM_S = 1
"""A candidate keeps its thread this long, and ten times its loading, before it must give way."""

Task: TypeAlias = Callable[[], None]


class Schedule:
    """`next_task` gives a trial's next piece of work, if any; it is told if the trial is idle."""

    def __init__(
        self,
        trials: Sequence[Trial],
        next_task: Callable[[Trial, bool], Task | None],
        session: Session,
    ) -> None:
        self._trials = trials
        self._next_task = next_task
        self._progress = session.options.progress
        self._stop = session.workers.pool.stop
        self._checkpoints = Checkpoints(session)
        self._used_s = dict.fromkeys(trials, 0.0)
        self._busy: Counter[Trial] = Counter()
        self._changed = threading.Condition()

    def run(self, trials: Sequence[Trial], jobs: int, *, overrun_too: bool) -> None:
        """Return when none of these trials has any task left."""

        def work() -> None:
            while taken := self._take(trials, overrun_too):
                self._do(*taken)
                self._checkpoints.save_if_due(trials)
                if self._progress:
                    every = self._trials
                    self._progress(sum(t.done for t in every), sum(t.expected for t in every))

        in_threads(work, jobs, self._stop)

    def _take(self, trials: Sequence[Trial], overrun_too: bool) -> tuple[Trial, Task] | None:
        with self._changed:
            while not self._stop.is_set():
                for trial in sorted((t for t in trials if not t.finished), key=self._rank):
                    allowed = overrun_too or not trial.has_overrun
                    if allowed and (task := self._next_task(trial, not self._busy[trial])):
                        self._busy[trial] += 1
                        return trial, task
                if not self._busy.total():
                    break
                self._changed.wait()
        return None

    def _do(self, trial: Trial, task: Task) -> None:
        start = perf_counter()
        try:
            task()
        except BaseException:
            self._stop.set()
            raise
        finally:
            with self._changed:
                self._busy[trial] -= 1
                self._used_s[trial] += perf_counter() - start
                self._changed.notify_all()

    def _rank(self, trial: Trial) -> tuple[float, int]:
        """Least served first. The order holds for a quantum, so a quick trial runs through."""
        load_s = trial.attempts[0].load_s if trial.attempts else 0
        return self._used_s[trial] // (QUANTUM_S + 10 * load_s), self._busy[trial]
