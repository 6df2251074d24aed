"""Outcomes that may be due to the order of the tests, to their being watched, or to running few."""

from collections.abc import Sequence

from physics.core.bundle import Files
from physics.core.ids import short
from physics.core.test_results import FAILED, PASSED, UNRUN, Results
from physics.project.cache.entries import CachedSuite
from physics.project.cache.plans import Plan
from physics.project.comparison.reruns import MOST_RERUN, Reruns
from physics.project.runs.executor import Suite, SuiteExecutor


def newly_broken(results: Results, memory: CachedSuite) -> set[str]:
    return {name for name in results.having(FAILED) if memory.results.outcome(name) == PASSED}


def order_dependent_tests(
    runs: Sequence[Results], plan: Plan, memory: CachedSuite, tests: SuiteExecutor
) -> dict[str, bool]:
    """Each such test, and whether it passes alone. One that varies by itself is not among them."""
    (first, *others), bundle = runs, tests.candidate.bundle

    def alone(
        names: Sequence[str], source: Files, derive: Files, **how: int
    ) -> dict[str, set[bool]]:
        suite = Suite(derive, bundle.entry, bundle.carrier)
        reruns = Reruns(tests, source, suite, first.places, short(tests.candidate.id))
        return reruns.outcomes({name: name for name in names}, **how)

    if unrun := first.having(UNRUN):
        return dict.fromkeys(unrun, False)
    differing = {
        name
        for name, (outcome, identity) in first.tests.items()
        if any(
            identity in its.names and its.outcome(its.names[identity]) != outcome for its in others
        )
    }
    failing = {name for name in first.having(FAILED) if memory.results.outcome(name) != FAILED}
    odd = sorted((broken := newly_broken(first, memory)) or differing | failing)
    seen = alone(tried := odd[:MOST_RERUN], bundle.body, bundle.derive)
    seen |= alone([] if broken else odd[MOST_RERUN:], bundle.body, bundle.derive, rounds=1)
    found = {name for name, its in seen.items() if its == {True}}
    found |= {name for name in differing & seen.keys() if seen[name] == {False}}
    if broken and not (found or plan.is_as_written):
        before = alone(tried, memory.source, memory.test_files)
        found = {name for name, its in before.items() if its == {False}}
    return {name: seen[name] == {True} for name in found}
