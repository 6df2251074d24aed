"""Sharing the cores fairly among trials."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TypeAlias

from physics.engine.attempt import Attempt
from physics.engine.evaluation import Evaluation
from physics.engine.recording import record_so_far
from physics.engine.session import Session

QUANTUM_S = 1
"""A candidate keeps its thread this long, and ten times its loading, before it must give way."""

Task: TypeAlias = Callable[[], None]


class Schedule:
    """`next_task` gives a trial's next piece of work, if any; it is told if the trial is idle."""

    def __init__(
        self,
        evaluations: Sequence[Evaluation],
        next_task: Callable[[Evaluation, bool], Task | None],
        session: Session,
    ) -> None:
        self._evaluations = evaluations
        self._next_task = next_task
        self._progress = session.options.progress
        self._executor = session.executor
        self._stop = session.executor.pool.stop
        self._checkpoints = Checkpoints(session)
        self._used_s = dict.fromkeys(evaluations, 0.0)
        self._busy: Counter[Evaluation] = Counter()
        self._changed = threading.Condition()

    def run(self, evaluations: Sequence[Evaluation], jobs: int, *, overrun_too: bool) -> None:
        """Return when none of these trials has any task left."""

        def work() -> None:
            while taken := self._take(evaluations, overrun_too):
                self._do(*taken)
                self._checkpoints.save_if_due(evaluations)
                if self._progress:
                    every = self._evaluations
                    self._progress(sum(t.done for t in every), sum(t.expected for t in every))

        self._executor.in_parallel([work] * jobs, jobs)

    def _take(
        self, evaluations: Sequence[Evaluation], overrun_too: bool
    ) -> tuple[Evaluation, Task] | None:
        with self._changed:
            while not self._stop.is_set():
                for evaluation in sorted(
                    (t for t in evaluations if not t.finished), key=self._rank
                ):
                    allowed = overrun_too or not evaluation.has_overrun
                    if allowed and (
                        task := self._next_task(evaluation, not self._busy[evaluation])
                    ):
                        self._busy[evaluation] += 1
                        return evaluation, task
                if not self._busy.total():
                    break
                self._changed.wait()
        return None

    def _do(self, evaluation: Evaluation, task: Task) -> None:
        start = perf_counter()
        try:
            task()
        except BaseException:
            self._stop.set()
            raise
        finally:
            with self._changed:
                self._busy[evaluation] -= 1
                self._used_s[evaluation] += perf_counter() - start
                self._changed.notify_all()

    def _rank(self, evaluation: Evaluation) -> tuple[float, int]:
        """Least served first. The order holds for a quantum, so a quick trial runs through."""
        load_s = evaluation.attempts[0].load_s if evaluation.attempts else 0
        return self._used_s[evaluation] // (QUANTUM_S + 10 * load_s), self._busy[evaluation]


EVERY_S = 30
"""Each checkpoint is one more ledger file, so a press that is shorter than this makes none."""


class Checkpoints:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._due = perf_counter() + EVERY_S
        self._saved: dict[Attempt, int] = {}
        self._lock = threading.Lock()

    def save_if_due(self, evaluations: Sequence[Evaluation]) -> None:
        """Any thread may call this between steps, while the others go on."""
        with self._lock:
            if self._session.commit is None or perf_counter() < self._due:
                return
            for evaluation in evaluations:
                for attempt in list(evaluation.attempts):
                    traces = attempt.traces.copy()
                    if len(traces) > self._saved.get(attempt, attempt.cached):
                        record_so_far(evaluation, attempt, traces, self._session)
                        self._saved[attempt] = len(traces)
            self._session.commit()
            self._due = perf_counter() + EVERY_S
