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
from physics.engine.attempt import FinishedBatch
from physics.engine.evaluation import Evaluation
from physics.engine.recording import record_contacts
from physics.engine.schedule import Schedule, Task
from physics.engine.session import Evaluator, Session
from physics.execution.protocol import BATCH_BYTES
from physics.trace import store

RECENT_DELTAS = 100
"""This many of the ledger's latest delta entries decide which scenarios run first."""

WASTED_S = 10
"""A candidate is stopped after this many seconds in contacts that crash or overrun a budget."""

_WASTEFUL = (End.EXITED, End.CRASHED, End.GARBLED, End.OVERRAN)


def press(
    candidates: Sequence[Candidate],
    scenarios: Sequence[Scenario],
    *,
    session: Session,
    whole: bool = False,
    twice: bool = False,
) -> Iterator[list[Pressed]]:
    """Run the candidates on the scenarios, record the contacts, and yield results in groups.

    With `whole`, these are all the scenarios, so the press can also check that each claim can fail.
    With `twice`, a candidate that has no delta runs again, in other processes.
    """
    session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
    by_evaluator: dict[Evaluator, list[Candidate]] = {}
    for candidate in candidates:
        by_evaluator.setdefault(session.evaluator_for(candidate.bundle), []).append(candidate)
    for evaluator in sorted(by_evaluator, key=lambda evaluator: evaluator.order):
        group = by_evaluator[evaluator]
        yield from evaluator.evaluate(group, scenarios, session, whole=whole, twice=twice)


def work(
    evaluations: Sequence[Evaluation], session: Session, jobs: int = 0
) -> Iterator[list[Evaluation]]:
    """Run the evaluations to their end, and yield them in groups as they finish.

    An evaluation that has overrun a budget waits until the others are yielded, so it delays them by
    one budget at most. Its overruns are then tried again while nothing else runs. Up to `jobs`
    tasks run at once, or the executor's number if it is 0. On Ctrl-C, the contacts so far are
    recorded and `Interrupted` is raised.
    """
    schedule = Schedule(evaluations, _next_task, session)
    waiting = list(evaluations)
    overrun_too = False
    try:
        _put_killers_first(evaluations, session)
        while waiting:
            schedule.run(waiting, jobs or session.executor.jobs, overrun_too=overrun_too)
            finished = [evaluation for evaluation in waiting if evaluation.finished]
            waiting = [evaluation for evaluation in waiting if not evaluation.finished]
            if finished:
                yield finished
            if overrun_too:
                for evaluation in waiting:
                    session.executor.in_parallel([partial(_retry_alone, evaluation)])
            overrun_too = True
    except KeyboardInterrupt:
        for evaluation in waiting:
            record_contacts(evaluation)
        raise Interrupted from None


def _next_task(evaluation: Evaluation, is_idle: bool) -> Task | None:
    """Return an evaluation's next task, or None if it must wait.

    It loads cached results, diffs them, runs the rest, and ends the attempt once no task runs.
    """
    if not evaluation.attempts:
        return partial(_start_from_cache, evaluation) if is_idle else None
    attempt = evaluation.attempts[-1]
    if not evaluation.stopped:
        if batch := evaluation.cached.take():
            return partial(_diff_cached, evaluation, batch)
        if attempt.can_continue and (batch := attempt.backlog.take()):
            return partial(_run, evaluation, batch)
        if attempt.can_retry:
            return None
    return partial(_end_attempt, evaluation) if is_idle else None


def _start_from_cache(evaluation: Evaluation) -> None:
    """Start the first attempt from the cache, and queue what is left to run or to diff."""
    first, session = evaluation.attempt(1), evaluation.session
    tables = first.load_cached(evaluation.run, evaluation.scenarios)
    if first.backlog:
        session.executor.pool.prepare(1)
        if evaluation.twice:
            session.executor.pool.prepare(2)
        first.set_files(evaluation.body.files())
    if session.options.cache:
        evaluation.claims.load_findings(tables, or_the_last_green=bool(first.backlog))
    found = list(map(evaluation.claims.findings.get, first.traces.items()))
    evaluation.add_findings(list(first.traces), found)
    if None in found:
        new = {key for key, finding in zip(first.traces, found, strict=True) if finding is None}
        undiffed = [scenario for scenario in evaluation.scenarios if scenario.id in new]
        evaluation.cached.push_front(undiffed)
    evaluation.attempts.append(first)


def _diff_cached(evaluation: Evaluation, batch: Sequence[Scenario]) -> None:
    """Diff a batch's stored traces with the claims, and requeue those past `BATCH_BYTES`."""
    start = perf_counter()
    ids = [evaluation.attempts[0].traces[scenario.id] for scenario in batch]
    traces = evaluation.session.traces.encoded(ids, most_bytes=BATCH_BYTES)
    evaluation.cached.push_front(batch[len(traces) :])
    batch, ids = batch[: len(traces)], ids[: len(traces)]
    evaluation.diff(FinishedBatch(batch, evaluation.claims.worlds.given(batch), traces, {}), ids)
    evaluation.cached.resize(len(batch), perf_counter() - start, sum(map(len, traces)))


def _run(evaluation: Evaluation, batch: Sequence[Scenario], *, alone: bool = False) -> None:
    """Run a batch, and store and diff its traces or, in a second attempt, compare them.

    The evaluation stops if crashes and overruns have cost `WASTED_S`, unless this runs `alone`.
    """
    start, attempt = perf_counter(), evaluation.attempts[-1]
    done = attempt.run_batch(batch, alone=alone)
    if attempt is not evaluation.attempts[0]:
        return _compare_with_first(evaluation, done)
    ids = [store(trace, traces=evaluation.session.traces) for trace in done.traces]
    attempt.traces.update(zip([scenario.id for scenario in done.scenarios], ids, strict=True))
    if any(delta.cls in _WASTEFUL for delta in evaluation.diff(done, ids)):
        evaluation.wasted_s += perf_counter() - start
        evaluation.stopped |= evaluation.wasted_s > WASTED_S and not alone


def _compare_with_first(evaluation: Evaluation, done: FinishedBatch) -> None:
    """Record a second attempt's traces, and stop it if any differs from the first attempt's."""
    first, second = evaluation.attempts
    ids = hash_each("trace", done.traces)
    for scenario, identity, trace in zip(done.scenarios, ids, done.traces, strict=True):
        if identity == (first_id := first.traces[scenario.id]):
            second.traces[scenario.id] = first_id
        else:
            second.traces[scenario.id] = store(trace, traces=evaluation.session.traces)
            evaluation.stopped = True


def _retry_alone(evaluation: Evaluation) -> None:
    """Run again, in a fresh worker, one scenario that overran a budget, if any awaits a retry."""
    attempt = evaluation.attempts[-1]
    if attempt.can_retry and not evaluation.stopped:
        attempt.timed_out_once.sort(key=lambda scenario: scenario.id)
        evaluation.session.executor.pool.end_idle_workers(attempt.spec)
        _run(evaluation, [attempt.timed_out_once.pop(0)], alone=True)


def _end_attempt(evaluation: Evaluation) -> None:
    """Set an evaluation's deltas and finish it or, if green and `twice`, rerun it in reverse."""
    first, last = evaluation.attempts[0], evaluation.attempts[-1]
    if last.to_rerun and last.traces == first.traces:
        _compare_with_first(evaluation, last.rerun())
    if not evaluation.keeps_workers:
        evaluation.session.executor.release(last.spec)
    evaluation.deltas = evaluation.first_deltas() if last is first else evaluation.second_deltas()
    if last is first and evaluation.twice and evaluation.is_complete and not evaluation.deltas:
        second = evaluation.attempt(2)
        second.load_cached(evaluation.run, evaluation.scenarios[::-1])
        second.warm_up(first, evaluation.scenarios)
        if second.backlog:
            second.set_files(evaluation.body.files())
        evaluation.attempts.append(second)
        return
    last.store_table(like=first if last is not first else None)
    evaluation.finished = True


def _put_killers_first(evaluations: Sequence[Evaluation], session: Session) -> None:
    """Reorder each evaluation's scenarios so that recent failures, likely to recur, run first."""
    rank: dict[str, int] = {}
    for entry in session.store.entries_of_kind(Kind.DELTA, limit=RECENT_DELTAS):
        for delta in entry["first"]:
            rank.setdefault(delta["scenario"], len(rank))
    if rank:
        for evaluation in evaluations:
            evaluation.scenarios = sorted(
                evaluation.scenarios, key=lambda scenario: rank.get(scenario.id, len(rank))
            )
