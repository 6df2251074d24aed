"""Compute and cache what derive makes from a scenario alone: fixtures and expected values."""

from collections.abc import Callable, Sequence
from time import perf_counter

from physics.core.bundle import Bundle
from physics.core.ids import hash_bytes
from physics.core.scenario import Scenario
from physics.engine.batches import LARGEST_BATCH, Backlog
from physics.engine.session import Session
from physics.execution.protocol import FAILED, Failure, Fault, Limits, Request, WorkerSpec

NO_VALUE = hash_bytes("fixtures", FAILED)
"""Every answer that failed has this digest, whatever its reason."""

MOST_FAILURES = 3
"""A worker may crash or overrun on this many scenarios before its code is given up on."""


DERIVED_MB = 256
"""One world's fixtures, or one value of an `expects`, may come to at most this size."""


def derive_all(
    spec: WorkerSpec,
    scenarios: Sequence[Scenario],
    lines_for: Callable[[Sequence[Scenario]], list[bytes]],
    limits: Limits,
    session: Session,
) -> Failure | None:
    """Compute and store a worker's value for each scenario that has none yet, in parallel.

    Return a failure if the code does not load or fails too often. Otherwise return None, and
    `digests_of` then has every scenario. `lines_for` encodes a batch for the worker.
    """
    index = session.store.index
    digests = digests_of(spec.key, session)
    backlog = Backlog((s for s in scenarios if s.id not in digests), first_size=1)
    failures: list[Failure] = []

    def should_give_up() -> bool:
        """Return whether the code does not load, or has failed on too many scenarios."""
        return len(failures) >= MOST_FAILURES or any(f.fault == Fault.UNLOADED for f in failures)

    def work() -> None:
        """Take batches from the backlog and store their values, until none is left."""
        while not should_give_up() and (batch := backlog.take()):
            start = perf_counter()
            lines = lines_for(batch)
            answers, failure = session.executor.run_to_the_end(Request(spec, lines, limits))
            results = [(answer, True) for answer in answers]
            if failure:
                failures.append(failure)
                if failure.fault == Fault.UNLOADED:
                    return
                results.append((FAILED + describe_failure(failure).encode(), False))
            backlog.push_front(batch[len(results) :])
            # One thread sees a batch through, so none may be large beside what is left.
            backlog.largest = min(LARGEST_BATCH, len(backlog) // (4 * session.executor.jobs))
            backlog.resize(len(results), perf_counter() - start, sum(map(len, [*lines, *answers])))
            rows = [
                (spec.key, scenario.id, _digest(answer), lasting, answer)
                for scenario, (answer, lasting) in zip(batch, results, strict=False)
            ]
            index.keep_derived(rows)
            digests.update((row[1], row[2]) for row in rows)

    if backlog:
        session.executor.in_parallel([work] * min(session.executor.jobs, len(backlog)))
        session.executor.release(spec)
    return failures[0] if should_give_up() else None


def digests_of(key: str, session: Session) -> dict[str, str]:
    """Return the digest of each known value of one world or `expects`, by the scenario's id."""
    if ("derived", key) not in session.memo:
        is_cached = session.options.cache
        session.memo["derived", key] = session.store.index.derived_digests(key) if is_cached else {}
    digests: dict[str, str] = session.memo["derived", key]
    return digests


def values_of(key: str, scenarios: Sequence[Scenario], session: Session) -> dict[str, bytes]:
    """Return the stored values of one world or `expects` for these scenarios, by their ids."""
    return session.store.index.derived_values(key, [scenario.id for scenario in scenarios])


def describe_failure(failure: Failure) -> str:
    """Describe the failure of a derive worker, naming a budget as the bundle's settings do."""
    if failure.fault == Fault.UNLOADED:
        return failure.detail
    budget = {"cpu_s": "derive_s", "wall_s": "derive_s", "memory_mb": "derive_mb"}
    return f"{failure.fault} {budget.get(failure.detail, failure.detail)}"


def _digest(answer: bytes) -> str:
    """Return the hash of a derived value, or `NO_VALUE` if the answer is a failure."""
    return NO_VALUE if answer.startswith(FAILED) else hash_bytes("fixtures", answer)


def derive_limits(bundle: Bundle) -> Limits:
    """Return the limits on each answer of a worker that runs a bundle's derive code."""
    return Limits(bundle.budgets.derive_s, bundle.budgets.derive_s, DERIVED_MB)
