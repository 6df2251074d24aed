"""What derive computes from a scenario alone: computed once, and kept in the index."""

from collections.abc import Callable, Sequence
from time import perf_counter

from physics.core.bundle import Bundle
from physics.core.ids import hash_bytes
from physics.core.scenario import Scenario
from physics.engine.batches import LARGEST_BATCH, Backlog
from physics.engine.session import Session
from physics.execution.protocol import FAILED, Failure, Fault, Limits, Request, WorkerSpec

NO_VALUE = hash_bytes("fixtures", FAILED)
"""The digest of every answer that failed, whatever its reason."""

MOST_FAILURES = 3
"""A worker may crash or overrun on this many scenarios before its code is given up on."""


def derive_all(
    spec: WorkerSpec,
    subjects: Sequence[Scenario],
    lines_for: Callable[[Sequence[Scenario]], list[bytes]],
    limits: Limits,
    session: Session,
) -> Failure | None:
    """See that `digests_of` has every subject, or return why that cannot be done."""
    index, digests = session.store.index, digests_of(spec.key, session)
    backlog = Backlog((s for s in subjects if s.id not in digests), first_size=1)
    failures: list[Failure] = []

    def given_up() -> bool:
        return len(failures) >= MOST_FAILURES or any(f.fault == Fault.UNLOADED for f in failures)

    def work() -> None:
        while not given_up() and (batch := backlog.take()):
            start, lines = perf_counter(), lines_for(batch)
            answers, failure = session.executor.run_to_the_end(Request(spec, lines, limits))
            results = [(answer, True) for answer in answers]
            if failure:
                failures.append(failure)
                if failure.fault == Fault.UNLOADED:
                    return
                results.append((FAILED + explain(failure).encode(), False))
            backlog.give_back(batch[len(results) :])
            # One thread sees a batch through, so none may be large beside what is left.
            backlog.largest = min(LARGEST_BATCH, len(backlog) // (4 * session.executor.jobs))
            backlog.learn(len(results), perf_counter() - start, sum(map(len, [*lines, *answers])))
            rows = [
                (spec.key, subject.id, _digest(answer), lasting, answer)
                for subject, (answer, lasting) in zip(batch, results, strict=False)
            ]
            index.keep_derived(rows)
            digests.update((row[1], row[2]) for row in rows)

    if backlog:
        session.executor.in_parallel([work] * min(session.executor.jobs, len(backlog)))
        session.executor.release(spec)
    return failures[0] if given_up() else None


def digests_of(key: str, session: Session) -> dict[str, str]:
    """For one world or `expects`: the digest of what this command has of it, by scenario."""
    if ("derived", key) not in session.memo:
        is_cached = session.options.cache
        session.memo["derived", key] = session.store.index.derived_digests(key) if is_cached else {}
    digests: dict[str, str] = session.memo["derived", key]
    return digests


def values_of(key: str, subjects: Sequence[Scenario], session: Session) -> dict[str, bytes]:
    return session.store.index.derived_values(key, [subject.id for subject in subjects])


def explain(failure: Failure) -> str:
    if failure.fault == Fault.UNLOADED:
        return failure.detail
    budget = {"cpu_s": "derive_s", "wall_s": "derive_s", "memory_mb": "derive_mb"}
    return f"{failure.fault} {budget.get(failure.detail, failure.detail)}"


def _digest(answer: bytes) -> str:
    return NO_VALUE if answer.startswith(FAILED) else hash_bytes("fixtures", answer)


DERIVED_MB = 256
"""The most that one world's fixtures, or one `expects`, may come to."""


def derive_limits(bundle: Bundle) -> Limits:
    return Limits(bundle.budgets.derive_s, bundle.budgets.derive_s, DERIVED_MB)
