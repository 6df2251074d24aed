"""Having a click's second run watch the changed lines, which spares `plays-fair` a third run."""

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


def instruments_for(tests: SuiteExecutor, since: CachedSuite | None) -> Instruments:
    """For a run of the tests that a change `since` a memory can reach; or of all, if None."""
    store, bundle = tests.session.store, tests.candidate.bundle
    if (click := store.click_of(tests.candidate.parent)) is None:
        return {}
    parent = store.bundle(click["bundle"])
    if not parent.project or (
        since and (since.source, since.test_files) != (parent.body, parent.derive)
    ):
        return {}
    lines = {path: sorted(its) for path, its in Change(parent, tests).lines.items()}
    return {
        "tracing": {"tests": [], "lines": lines, "loading": True, "only_if_cheap": True},
        "awareness": {"tests": sorted(bundle.derive), "hide": False},
    }


def undisturbed_second_run(
    replies: Sequence[list[RunResult]],
    way: RunVariant,
    plan: Plan,
    memory: CachedSuite,
    tests: SuiteExecutor,
) -> list[RunResult]:
    """The second run; or one in its place, if a test failed because it was watched.

    That must happen again, and not without the watching, so that a flaky test gets no other try.
    """
    first, second = map(_failures_in, replies)
    if first is None or second == first or not first.isdisjoint(memory.results.having(PASSED)):
        return replies[1]
    if second is not None:
        bundle, odd = tests.candidate.bundle, sorted(first ^ second)[:MOST_RERUN]
        alone = SuiteOnSource(tests, bundle.body, Suite.of(bundle), memory.results.places)
        watched, plain = alone.run(odd, None, **way.instruments), alone.run(odd)
        if all(watched.passed(name) == plain.passed(name) for name in odd):
            return replies[1]
    return plan.execute([RunVariant(way.backwards)], memory, tests)[0]


def traced_result(first: Sequence[RunResult], second: Sequence[RunResult]) -> RunResult | None:
    """None unless each part of the second run was watched, and it went as the first did."""
    parts = list(second) if _failures_in(first) == _failures_in(second) else []
    is_watched = all(
        "tracing" in part.observations and "awareness" in part.observations for part in parts
    )
    return reduce(RunResult.joined, parts) if parts and is_watched else None


def _failures_in(replies: Sequence[RunResult]) -> set[str] | None:
    """None if the run did not get through."""
    found: set[str] = set()
    for reply in replies:
        if (results := reply.results) is None:
            return None
        found.update(results.errors, results.having(FAILED))
    return found
