"""Share the cores fairly among evaluations, and save their progress during a long press."""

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

EVERY_S = 30
"""Checkpoints are this far apart. Each is one more ledger file, so a shorter press makes none."""

Task: TypeAlias = Callable[[], None]


class Schedule:
    """A scheduler that gives each free thread to the evaluation that has had the least time.

    `next_task` returns an evaluation's next piece of work, if any. Its second argument says whether
    the evaluation has no task running.
    """

    def __init__(
        self,
        evaluations: Sequence[Evaluation],
        next_task: Callable[[Evaluation, bool], Task | None],
        session: Session,
    ) -> None:
        """Take all the evaluations of a press, and the function that gives each one's next task."""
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
        """Run these evaluations' tasks in `jobs` threads, until none has a task left.

        An evaluation with a contact that ran out of time is passed over, unless `overrun_too` is
        set.
        """

        def work() -> None:
            """Run tasks in turn, saving checkpoints and reporting progress between them."""
            while taken := self._take(evaluations, overrun_too):
                self._run_task(*taken)
                self._checkpoints.save_if_due(evaluations)
                if self._progress:
                    done = sum(evaluation.done for evaluation in self._evaluations)
                    expected = sum(evaluation.expected for evaluation in self._evaluations)
                    self._progress(done, expected)

        self._executor.in_parallel([work] * jobs, jobs)

    def _take(
        self, evaluations: Sequence[Evaluation], overrun_too: bool
    ) -> tuple[Evaluation, Task] | None:
        """Wait for the next task and return it with its evaluation, or None if none can come."""
        with self._changed:
            while not self._stop.is_set():
                unfinished = [evaluation for evaluation in evaluations if not evaluation.finished]
                for evaluation in sorted(unfinished, key=self._rank):
                    if evaluation.has_overrun and not overrun_too:
                        continue
                    if task := self._next_task(evaluation, not self._busy[evaluation]):
                        self._busy[evaluation] += 1
                        return evaluation, task
                if not self._busy.total():
                    break
                self._changed.wait()
        return None

    def _run_task(self, evaluation: Evaluation, task: Task) -> None:
        """Run a task, and charge its time to its evaluation. An exception stops every worker."""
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
        """Return a sort key that puts the least served evaluation first.

        The order holds for a whole quantum, so a quick evaluation finishes without a break.
        """
        load_s = evaluation.attempts[0].load_s if evaluation.attempts else 0
        return self._used_s[evaluation] // (QUANTUM_S + 10 * load_s), self._busy[evaluation]


class Checkpoints:
    """A periodic save of a press's finished contacts, so that an interrupted press can resume."""

    def __init__(self, session: Session) -> None:
        """Start the clock, so that the first checkpoint is due in `EVERY_S` seconds."""
        self._session = session
        self._due = perf_counter() + EVERY_S
        self._saved: dict[Attempt, int] = {}
        self._lock = threading.Lock()

    def save_if_due(self, evaluations: Sequence[Evaluation]) -> None:
        """Record the new contacts and commit the ledger, if that is due and the session can commit.

        Any thread may call this while others run.
        """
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
