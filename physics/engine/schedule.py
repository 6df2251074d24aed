"""Sharing the lanes fairly among candidates."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter

from physics.engine.batches import in_threads
from physics.engine.checkpoints import Checkpoints
from physics.engine.recording import record_contacts
from physics.engine.session import Session
from physics.engine.trial import Trial

QUANTUM_S = 1
"""A candidate keeps its lane this long, and ten times its loading, before it must give way."""


class Interrupted(KeyboardInterrupt):
    """A press was cut short. The contacts that it finished are in the transaction, fit to commit."""


def finish(waiting: list[Trial], session: Session, jobs: int = 0) -> Iterator[list[Trial]]:
    """Give trials back as they finish. On Ctrl-C, record what the others have done."""
    try:
        for group in _take_turns(list(waiting), session, jobs):
            waiting = [trial for trial in waiting if trial not in group]
            yield group
    except KeyboardInterrupt:
        for trial in waiting:
            record_contacts(trial, session)
        raise Interrupted from None


def _take_turns(trials: Sequence[Trial], session: Session, jobs: int) -> Iterator[list[Trial]]:
    """Work until all trials are finished, and give them back in groups.

    One that has overrun waits until all that have not are finished and given back, so it delays
    them by one budget at most. Its overruns are tried again when every lane is still.
    """
    lanes = _Lanes(trials, session, jobs or session.jobs)
    waiting, lenient = list(trials), False
    while waiting:
        lanes.work(waiting, lenient=lenient)
        if finished := [trial for trial in waiting if trial.finished]:
            waiting = [trial for trial in waiting if not trial.finished]
            yield finished
        for trial in waiting if lenient else ():
            in_threads(trial.retry_alone, 1, session.pool.stop)
        lenient = True


class _Lanes:
    def __init__(self, trials: Sequence[Trial], session: Session, jobs: int) -> None:
        self._trials = trials
        self._jobs = jobs
        self._checkpoints = Checkpoints(session)
        self._session = session
        self._used_s = dict.fromkeys(trials, 0.0)
        self._busy: Counter[Trial] = Counter()
        self._changed = threading.Condition()

    def work(self, trials: Sequence[Trial], *, lenient: bool) -> None:
        def lane() -> None:
            while taken := self._next_turn(trials, lenient=lenient):
                trial, turn = taken
                start = perf_counter()
                try:
                    turn()
                except BaseException:
                    self._session.pool.stop.set()
                    raise
                finally:
                    with self._changed:
                        self._busy[trial] -= 1
                        self._used_s[trial] += perf_counter() - start
                        self._changed.notify_all()
                self._checkpoints.save_if_due(trials)
                if progress := self._session.options.progress:
                    every = self._trials
                    progress(sum(each.done for each in every), sum(each.expected for each in every))

        in_threads(lane, self._jobs, self._session.pool.stop)

    def _next_turn(
        self, trials: Sequence[Trial], *, lenient: bool
    ) -> tuple[Trial, Callable[[], None]] | None:
        with self._changed:
            while not self._session.pool.stop.is_set():
                for trial in sorted((t for t in trials if not t.finished), key=self._rank):
                    allowed = lenient or not trial.has_overrun
                    if allowed and (turn := trial.turn(idle=not self._busy[trial])):
                        self._busy[trial] += 1
                        return trial, turn
                if not self._busy.total():
                    break
                self._changed.wait()
        return None

    def _rank(self, trial: Trial) -> tuple[float, int]:
        """Least served first. The order holds for a quantum, so a quick trial runs through."""
        load_s = trial.attempts[0].load_s if trial.attempts else 0
        return self._used_s[trial] // (QUANTUM_S + 10 * load_s), self._busy[trial]
