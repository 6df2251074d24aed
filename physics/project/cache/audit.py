"""Auditing a run that skipped cached tests, for outcomes that a plain run might not have had.

The order of the tests and the recording of dependencies can each change an outcome.
"""

from collections.abc import Sequence

from physics.core.bundle import Files
from physics.core.ids import short
from physics.core.test_results import FAILED, PASSED, UNRUN, Results
from physics.project.cache.entries import CachedSuite
from physics.project.cache.plans import Plan
from physics.project.comparison.reruns import MOST_RERUN, ROUNDS, Reruns
from physics.project.runs.executor import Suite, SuiteExecutor


def newly_broken(results: Results, cached: CachedSuite) -> set[str]:
    """Return the tests that fail now, and whose cached outcome is a pass."""
    return {name for name in results.having(FAILED) if cached.results.outcome(name) == PASSED}


def order_dependent_tests(
    runs: Sequence[Results], plan: Plan, cached: CachedSuite, executor: SuiteExecutor
) -> dict[str, bool]:
    """Return each test whose outcome depends on how the suite ran, and whether it passes alone.

    The suspects are the tests that newly fail, or that differ between the `runs`. They are rerun
    without the others. One that varies even then is flaky, and is not returned. If the runner
    skipped any selected tests, just those are returned.
    """
    first, *others = runs
    bundle = executor.candidate.bundle

    def alone(
        names: Sequence[str], source: Files, test_files: Files, rounds: int = ROUNDS
    ) -> dict[str, set[bool]]:
        """Rerun some tests without the others, and return whether each passed in each round."""
        suite = Suite(test_files, bundle.entry, bundle.carrier)
        reruns = Reruns(executor, source, suite, first.case_positions, short(executor.candidate.id))
        return reruns.outcomes({name: name for name in names}, rounds)

    if unrun := first.having(UNRUN):  # These tests were selected, and the runner did not run them.
        return dict.fromkeys(unrun, False)
    differing = {
        name
        for name, (outcome, identity) in first.tests.items()
        if any(
            identity in other.names and other.outcome(other.names[identity]) != outcome
            for other in others
        )
    }
    failing = {name for name in first.having(FAILED) if cached.results.outcome(name) != FAILED}
    broken = newly_broken(first, cached)
    suspects = sorted(broken or differing | failing)
    tried = suspects[:MOST_RERUN]
    outcomes = alone(tried, bundle.body, bundle.derive)
    outcomes |= alone([] if broken else suspects[MOST_RERUN:], bundle.body, bundle.derive, rounds=1)
    found = {name for name, passes in outcomes.items() if passes == {True}}
    # A test that passed in one order, and always fails alone, needs some other test.
    found |= {name for name in differing & outcomes.keys() if outcomes[name] == {False}}
    if broken and not (found or plan.is_as_written):
        # A test that fails alone on the cached source too was not broken by the change.
        before = alone(tried, cached.source, cached.test_files)
        found = {name for name, passes in before.items() if passes == {False}}
    return {name: outcomes[name] == {True} for name in found}
