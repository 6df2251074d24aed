"""Tracing the changed lines in a click's second run, so that `plays-fair` needs no third run."""

from collections.abc import Sequence
from functools import reduce

from physics.core.test_results import FAILED, PASSED
from physics.project.cache.entries import CachedSuite
from physics.project.cache.plans import Plan, RunVariant
from physics.project.comparison.change import Change
from physics.project.comparison.reruns import MOST_RERUN
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners.requests import Instruments


def instruments_for(executor: SuiteExecutor, since: CachedSuite | None) -> Instruments:
    """Return the instruments that trace the lines which are new since the parent click.

    `since` is the cached suite by which the run's tests were selected, or None if all run. If it is
    not the parent's, the run may skip tests that reach those lines, so nothing is traced.
    """
    store, bundle = executor.session.store, executor.candidate.bundle
    if (click := store.click_of(executor.candidate.parent)) is None:
        return {}
    parent = store.bundle(click["bundle"])
    if not parent.project or (
        since and (since.source, since.test_files) != (parent.body, parent.derive)
    ):
        return {}
    lines = {path: sorted(numbers) for path, numbers in Change(parent, executor).lines.items()}
    return {
        "tracing": {"tests": [], "lines": lines, "loading": True, "only_if_cheap": True},
        "awareness": {"tests": sorted(bundle.derive), "hide": False},
    }


def undisturbed_second_run(
    runs: Sequence[list[RunResult]],
    variant: RunVariant,
    plan: Plan,
    cached: CachedSuite,
    executor: SuiteExecutor,
) -> list[RunResult]:
    """Return the second of two runs, or run it again untraced if tracing may have spoiled it.

    That is so if it did not finish, or if a test's outcome differs from the first run's. Such a
    difference must repeat with tracing and not without, so that a flaky test gets no extra try.
    """
    first, second = map(_failures_in, runs)
    if first is None or second == first or not first.isdisjoint(cached.results.having(PASSED)):
        return runs[1]
    if second is not None:
        bundle = executor.candidate.bundle
        differing = sorted(first ^ second)[:MOST_RERUN]
        alone = SuiteOnSource(
            executor, bundle.body, Suite.of(bundle), cached.results.case_positions
        )
        traced, plain = alone.run(differing, None, **variant.instruments), alone.run(differing)
        if all(traced.passed(name) == plain.passed(name) for name in differing):
            return runs[1]
    return plan.execute([RunVariant(variant.backwards)], cached, executor)[0]


def traced_result(first: Sequence[RunResult], second: Sequence[RunResult]) -> RunResult | None:
    """Return the second run as one result, if all of it was traced and it agrees with the first."""
    parts = list(second) if _failures_in(first) == _failures_in(second) else []
    is_traced = all(
        "tracing" in part.observations and "awareness" in part.observations for part in parts
    )
    return reduce(RunResult.joined, parts) if parts and is_traced else None


def _failures_in(parts: Sequence[RunResult]) -> set[str] | None:
    """Return the tests and files that failed in a run, or None if some part did not finish."""
    found: set[str] = set()
    for part in parts:
        if (results := part.results) is None:
            return None
        found.update(results.errors, results.having(FAILED))
    return found
