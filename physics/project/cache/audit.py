"""Auditing a run that skipped cached tests, for outcomes that a plain run might not have had.

The order of the tests and the recording of dependencies can each change an outcome. So can shared
state: tests may be skipped only if those that run neither use state that the suite leaks, nor leak
other state than they did. Otherwise the whole suite runs, in its written order.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from physics.core.bundle import Files
from physics.core.ids import short
from physics.core.test_results import FAILED, PASSED, UNRUN, Results
from physics.project.cache.entries import CachedSuite, MergedRun, file_of
from physics.project.cache.plans import Plan
from physics.project.comparison.reruns import MOST_RERUN, ROUNDS, Reruns
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.runners.dependencies import (
    ANYTHING,
    UNSEEN,
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
)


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


@dataclass(frozen=True)
class SharedStateCheck:
    """Tells whether the tests that run may share state with those that are skipped as cached."""

    cached: CachedSuite
    dependency_analysis: DependencyAnalysis
    edit: ProjectEdit
    cached_tests: Collection[str]

    def is_known_to_share(self) -> bool:
        """Return whether the cache already shows that the tests to be run use leaked state."""
        cached = self.cached
        bits = 0
        names = [name for name in cached.tests if name not in self.cached_tests]
        for name in names:
            bits |= cached.tests[name].dependencies
        return bool(names) and self._mentions_a_leak(
            cached.dependencies_in(bits), names, cached.leaks
        )

    def was_seen_to_share(
        self,
        runs: Sequence[MergedRun],
        changed: ChangedDependencies,
        run_on_cached_files: Callable[[], Sequence[MergedRun]],
    ) -> bool:
        """Return whether the runs just made show that their tests use or change leaked state.

        `run_on_cached_files` makes the same runs on the files as they were before the change.
        """
        # If an unchanged module now loads before any test, its side effects can reach them all.
        loaded = {dependency for run in runs for dependency in run.global_dependencies}
        effects = (
            name for name in loaded - self.cached.global_dependencies if name.endswith("<effects>")
        )
        if any(file_of(dependency) not in self.edit.before for dependency in effects):
            return True
        names = [name for run in runs for name in run.tests]
        leaks = self._shared_leaks({place for run in runs for place in run.leaks}, names)
        if not leaks.isdisjoint([ANYTHING, UNSEEN]):
            return True
        used = {
            dependency
            for run in runs
            for test in run.tests.values()
            for dependency in test.dependencies
        }
        used |= {dependency for dependency in changed.names if dependency in self.edit.test_paths}
        if names and self._mentions_a_leak(used, names, self.cached.leaks):
            return True
        # A few tests that run by themselves fill caches that others would have filled.
        # The change is not to blame if they leak just the same on the earlier source.
        if not leaks:
            return False
        leaked_before = [run.leaked_values for run in run_on_cached_files()]
        return leaked_before != [run.leaked_values for run in runs]

    def _mentions_a_leak(
        self, dependencies: Iterable[str], names: Sequence[str], leaks: set[str]
    ) -> bool:
        """Return whether these tests or their dependencies name a place where state is leaked."""
        places = self._shared_leaks(leaks, names)
        words = {word for place in places for word in re.findall(r"\w+", place.partition(":")[2])}
        code = {*dependencies, *map(file_of, names)}
        return not places.isdisjoint([ANYTHING, UNSEEN]) or (
            bool(words) and self.dependency_analysis.mentions_any(code, words, self.edit)
        )

    def _shared_leaks(self, places: set[str], names: Sequence[str]) -> set[str]:
        """Return the leaks, except those inside a test file that runs or is skipped as a whole."""
        files = (path for path in self.edit.with_tests if path in self.edit.test_paths)
        stems = {PurePosixPath(path).stem for path in files}
        split = {*map(file_of, names)} & {*map(file_of, self.cached_tests)}
        private = stems - {PurePosixPath(path).stem for path in split}
        modules = {place: re.split("[:/]", place)[0].rpartition(".")[2] for place in places}
        return {place for place in places if modules[place] not in private}
