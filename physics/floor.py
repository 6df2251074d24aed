"""floor: run many contacts at once, and none whose result is known."""

from collections.abc import Iterator, Sequence
from functools import partial
from time import perf_counter

from physics.data.candidate import Candidate
from physics.data.ids import hash_each
from physics.data.results import Pressed
from physics.data.scenario import Scenario
from physics.data.state import Kind
from physics.data.trace import End
from physics.engine.attempt import Done
from physics.engine.batches import in_threads
from physics.engine.recording import record_contacts
from physics.engine.schedule import Schedule, Task
from physics.engine.session import Evaluator, Session
from physics.engine.trial import Trial
from physics.sandbox.protocol import BATCH_BYTES
from physics.trace import store

RECENT_DELTAS = 100
"""How many of the ledger's latest delta entries say which scenarios should run first."""

WASTED_S = 10
"""After this long in contacts that crash or run out of memory, the rest are left unpressed."""

_WASTEFUL = (End.EXITED, End.CRASHED, End.GARBLED, End.OVERRAN)


class Interrupted(KeyboardInterrupt):
    """A press was cut short, and the contacts that it finished are fit to commit."""


def press(
    candidates: Sequence[Candidate],
    scenarios: Sequence[Scenario],
    *,
    session: Session,
    whole: bool = False,
    twice: bool = False,
) -> Iterator[list[Pressed]]:
    """Every candidate's deltas, in groups as they finish, with its contacts added to the ledger.

    `whole` says that these are all the scenarios, so that the teeth of the claims can be tried.
    With `twice`, a candidate that has no delta runs again, in other processes.
    """
    session.workers.keep_from_derive(candidate.bundle for candidate in candidates)
    kinds: dict[Evaluator, list[Candidate]] = {}
    for candidate in candidates:
        kinds.setdefault(session.evaluator_for(candidate.bundle), []).append(candidate)
    for evaluator in sorted(kinds, key=lambda each: each.order):
        yield from evaluator.evaluate(
            kinds[evaluator], scenarios, session, whole=whole, twice=twice
        )


def work(trials: Sequence[Trial], session: Session, jobs: int = 0) -> Iterator[list[Trial]]:
    """The loop that every evaluator's trials go through. They come back in groups.

    One that has overrun a budget waits until the others are given back, so it delays them by one
    budget at most. Its overruns are then tried again while nothing else runs.
    """
    schedule, waiting, overrun_too = Schedule(trials, _next_task, session), list(trials), False
    try:
        _put_killers_first(trials, session)
        while waiting:
            schedule.run(waiting, jobs or session.workers.jobs, overrun_too=overrun_too)
            finished = [trial for trial in waiting if trial.finished]
            waiting = [trial for trial in waiting if not trial.finished]
            if finished:
                yield finished
            for trial in waiting if overrun_too else ():
                in_threads(partial(_retry_alone, trial), 1, session.workers.pool.stop)
            overrun_too = True
    except KeyboardInterrupt:
        for trial in waiting:
            record_contacts(trial)
        raise Interrupted from None


def _next_task(trial: Trial, is_idle: bool) -> Task | None:
    """Recall what is known; diff it; run the rest; and when all is still, end the attempt."""
    if not trial.attempts:
        return partial(_recall, trial) if is_idle else None
    attempt = trial.attempts[-1]
    if not trial.stopped:
        if batch := trial.cached.take():
            return partial(_diff_cached, trial, batch)
        if attempt.can_go_on and (batch := attempt.backlog.take()):
            return partial(_run, trial, batch)
        if attempt.can_retry:
            return None
    return partial(_end_attempt, trial) if is_idle else None


def _recall(trial: Trial) -> None:
    first, session = trial.attempt(1), trial.session
    tables = first.recall(trial.run, trial.scenarios)
    if first.backlog:
        for attempt in range(1, 2 + trial.twice):
            session.workers.pool.prepare(attempt)
        first.equip(trial.body.files())
    if session.options.cache:
        trial.claims.recall(tables, or_the_last_green=bool(first.backlog))
    found = list(map(trial.claims.findings.get, first.traces.items()))
    trial.note(list(first.traces), found)
    if None in found:
        new = {key for key, finding in zip(first.traces, found, strict=True) if finding is None}
        trial.cached.give_back([scenario for scenario in trial.scenarios if scenario.id in new])
    trial.attempts.append(first)


def _diff_cached(trial: Trial, batch: Sequence[Scenario]) -> None:
    start, ids = perf_counter(), [trial.attempts[0].traces[scenario.id] for scenario in batch]
    traces = trial.session.traces.encoded(ids, most_bytes=BATCH_BYTES)
    trial.cached.give_back(batch[len(traces) :])
    batch = batch[: len(traces)]
    trial.diff(Done(batch, trial.claims.worlds.given(batch), traces, {}), ids[: len(traces)])
    trial.cached.learn(len(batch), perf_counter() - start, sum(map(len, traces)))


def _run(trial: Trial, batch: Sequence[Scenario], *, alone: bool = False) -> None:
    start, attempt = perf_counter(), trial.attempts[-1]
    done = attempt.perform(batch, alone=alone)
    if attempt is not trial.attempts[0]:
        return _compare(trial, done)
    ids = [store(trace, traces=trial.session.traces) for trace in done.traces]
    attempt.traces.update(zip([scenario.id for scenario in done.scenarios], ids, strict=True))
    if any(delta.cls in _WASTEFUL for delta in trial.diff(done, ids)):
        trial.wasted_s += perf_counter() - start
        trial.stopped |= trial.wasted_s > WASTED_S and not alone


def _compare(trial: Trial, done: Done) -> None:
    """Same bytes twice: a second attempt stops at the first trace that is not the first's."""
    (first, second), keys = trial.attempts, [scenario.id for scenario in done.scenarios]
    ids = hash_each("trace", done.traces)
    for key, identity, trace in zip(keys, ids, done.traces, strict=True):
        if identity == (same := first.traces[key]):
            second.traces[key] = same
        else:
            second.traces[key] = store(trace, traces=trial.session.traces)
            trial.stopped = True


def _retry_alone(trial: Trial) -> None:
    attempt = trial.attempts[-1]
    if attempt.can_retry and not trial.stopped:
        attempt.suspects.sort(key=lambda scenario: scenario.id)
        trial.session.workers.pool.dismiss(attempt.spec)
        _run(trial, [attempt.suspects.pop(0)], alone=True)


def _end_attempt(trial: Trial) -> None:
    """A green first attempt is followed by a second, if one is asked for, in the opposite order."""
    first, last = trial.attempts[0], trial.attempts[-1]
    if last.to_rerun and last.traces == first.traces:
        _compare(trial, last.rerun())
    if not trial.keeps_workers:
        trial.session.workers.release(last.spec)
    trial.deltas = trial.first_deltas() if last is first else trial.second_deltas()
    if last is first and trial.twice and trial.is_complete and not trial.deltas:
        second = trial.attempt(2)
        second.recall(trial.run, trial.scenarios[::-1])
        second.warm_up(first, trial.scenarios)
        if second.backlog:
            second.equip(trial.body.files())
        trial.attempts.append(second)
        return
    last.store_table(like=first if last is not first else None)
    trial.finished = True


def _put_killers_first(trials: Sequence[Trial], session: Session) -> None:
    """What killed one candidate is likely to kill the next."""
    rank: dict[str, int] = {}
    for entry in session.store.every(Kind.DELTA, limit=RECENT_DELTAS):
        for delta in entry["first"]:
            rank.setdefault(delta["scenario"], len(rank))
    for trial in trials if rank else ():
        killers = sorted((s for s in trial.scenarios if s.id in rank), key=lambda s: rank[s.id])
        trial.scenarios = [*killers, *(s for s in trial.scenarios if s.id not in rank)]
