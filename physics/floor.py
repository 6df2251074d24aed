"""floor: run many contacts at once, and none whose result is known."""

from collections.abc import Iterator, Sequence
from functools import partial
from time import perf_counter

from physics.core.candidate import Candidate
from physics.core.errors import Interrupted
from physics.core.ids import hash_each
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.state import Kind
from physics.core.trace import End
from physics.engine.attempt import Done
from physics.engine.evaluation import Evaluation
from physics.engine.recording import record_contacts
from physics.engine.schedule import Schedule, Task
from physics.engine.session import Evaluator, Session
from physics.execution.protocol import BATCH_BYTES
from physics.trace import store

RECENT_DELTAS = 100
"""How many of the ledger's latest delta entries say which scenarios should run first."""

WASTED_S = 10
"""After this long in contacts that crash or run out of memory, the rest are left unpressed."""

_WASTEFUL = (End.EXITED, End.CRASHED, End.GARBLED, End.OVERRAN)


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
    session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
    kinds: dict[Evaluator, list[Candidate]] = {}
    for candidate in candidates:
        kinds.setdefault(session.evaluator_for(candidate.bundle), []).append(candidate)
    for evaluator in sorted(kinds, key=lambda each: each.order):
        yield from evaluator.evaluate(
            kinds[evaluator], scenarios, session, whole=whole, twice=twice
        )


def work(
    evaluations: Sequence[Evaluation], session: Session, jobs: int = 0
) -> Iterator[list[Evaluation]]:
    """The loop that every evaluator's trials go through. They come back in groups.

    One that has overrun a budget waits until the others are given back, so it delays them by one
    budget at most. Its overruns are then tried again while nothing else runs.
    """
    schedule, waiting, overrun_too = (
        Schedule(evaluations, _next_task, session),
        list(evaluations),
        False,
    )
    try:
        _put_killers_first(evaluations, session)
        while waiting:
            schedule.run(waiting, jobs or session.executor.jobs, overrun_too=overrun_too)
            finished = [evaluation for evaluation in waiting if evaluation.finished]
            waiting = [evaluation for evaluation in waiting if not evaluation.finished]
            if finished:
                yield finished
            for evaluation in waiting if overrun_too else ():
                session.executor.in_parallel([partial(_retry_alone, evaluation)])
            overrun_too = True
    except KeyboardInterrupt:
        for evaluation in waiting:
            record_contacts(evaluation)
        raise Interrupted from None


def _next_task(evaluation: Evaluation, is_idle: bool) -> Task | None:
    """Recall what is known; diff it; run the rest; and when all is still, end the attempt."""
    if not evaluation.attempts:
        return partial(_recall, evaluation) if is_idle else None
    attempt = evaluation.attempts[-1]
    if not evaluation.stopped:
        if batch := evaluation.cached.take():
            return partial(_diff_cached, evaluation, batch)
        if attempt.can_go_on and (batch := attempt.backlog.take()):
            return partial(_run, evaluation, batch)
        if attempt.can_retry:
            return None
    return partial(_end_attempt, evaluation) if is_idle else None


def _recall(evaluation: Evaluation) -> None:
    first, session = evaluation.attempt(1), evaluation.session
    tables = first.recall(evaluation.run, evaluation.scenarios)
    if first.backlog:
        for attempt in range(1, 2 + evaluation.twice):
            session.executor.pool.prepare(attempt)
        first.equip(evaluation.body.files())
    if session.options.cache:
        evaluation.claims.recall(tables, or_the_last_green=bool(first.backlog))
    found = list(map(evaluation.claims.findings.get, first.traces.items()))
    evaluation.note(list(first.traces), found)
    if None in found:
        new = {key for key, finding in zip(first.traces, found, strict=True) if finding is None}
        evaluation.cached.give_back(
            [scenario for scenario in evaluation.scenarios if scenario.id in new]
        )
    evaluation.attempts.append(first)


def _diff_cached(evaluation: Evaluation, batch: Sequence[Scenario]) -> None:
    start, ids = perf_counter(), [evaluation.attempts[0].traces[scenario.id] for scenario in batch]
    traces = evaluation.session.traces.encoded(ids, most_bytes=BATCH_BYTES)
    evaluation.cached.give_back(batch[len(traces) :])
    batch = batch[: len(traces)]
    evaluation.diff(
        Done(batch, evaluation.claims.worlds.given(batch), traces, {}), ids[: len(traces)]
    )
    evaluation.cached.learn(len(batch), perf_counter() - start, sum(map(len, traces)))


def _run(evaluation: Evaluation, batch: Sequence[Scenario], *, alone: bool = False) -> None:
    start, attempt = perf_counter(), evaluation.attempts[-1]
    done = attempt.perform(batch, alone=alone)
    if attempt is not evaluation.attempts[0]:
        return _compare(evaluation, done)
    ids = [store(trace, traces=evaluation.session.traces) for trace in done.traces]
    attempt.traces.update(zip([scenario.id for scenario in done.scenarios], ids, strict=True))
    if any(delta.cls in _WASTEFUL for delta in evaluation.diff(done, ids)):
        evaluation.wasted_s += perf_counter() - start
        evaluation.stopped |= evaluation.wasted_s > WASTED_S and not alone


def _compare(evaluation: Evaluation, done: Done) -> None:
    """Same bytes twice: a second attempt stops at the first trace that is not the first's."""
    (first, second), keys = evaluation.attempts, [scenario.id for scenario in done.scenarios]
    ids = hash_each("trace", done.traces)
    for key, identity, trace in zip(keys, ids, done.traces, strict=True):
        if identity == (same := first.traces[key]):
            second.traces[key] = same
        else:
            second.traces[key] = store(trace, traces=evaluation.session.traces)
            evaluation.stopped = True


def _retry_alone(evaluation: Evaluation) -> None:
    attempt = evaluation.attempts[-1]
    if attempt.can_retry and not evaluation.stopped:
        attempt.suspects.sort(key=lambda scenario: scenario.id)
        evaluation.session.executor.pool.dismiss(attempt.spec)
        _run(evaluation, [attempt.suspects.pop(0)], alone=True)


def _end_attempt(evaluation: Evaluation) -> None:
    """A green first attempt is followed by a second, if one is asked for, in the opposite order."""
    first, last = evaluation.attempts[0], evaluation.attempts[-1]
    if last.to_rerun and last.traces == first.traces:
        _compare(evaluation, last.rerun())
    if not evaluation.keeps_workers:
        evaluation.session.executor.release(last.spec)
    evaluation.deltas = evaluation.first_deltas() if last is first else evaluation.second_deltas()
    if last is first and evaluation.twice and evaluation.is_complete and not evaluation.deltas:
        second = evaluation.attempt(2)
        second.recall(evaluation.run, evaluation.scenarios[::-1])
        second.warm_up(first, evaluation.scenarios)
        if second.backlog:
            second.equip(evaluation.body.files())
        evaluation.attempts.append(second)
        return
    last.store_table(like=first if last is not first else None)
    evaluation.finished = True


def _put_killers_first(evaluations: Sequence[Evaluation], session: Session) -> None:
    """What killed one candidate is likely to kill the next."""
    rank: dict[str, int] = {}
    for entry in session.store.every(Kind.DELTA, limit=RECENT_DELTAS):
        for delta in entry["first"]:
            rank.setdefault(delta["scenario"], len(rank))
    for evaluation in evaluations if rank else ():
        killers = sorted(
            (s for s in evaluation.scenarios if s.id in rank), key=lambda s: rank[s.id]
        )
        evaluation.scenarios = [*killers, *(s for s in evaluation.scenarios if s.id not in rank)]
