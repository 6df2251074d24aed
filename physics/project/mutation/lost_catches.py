"""Searching for mutants that earlier tests catch and the current tests do not."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from physics.core.test_results import PASSED, Results, function_of
from physics.project.comparison.earlier import EarlierTests
from physics.project.mutation.runs import Budget, LineCoverage, mutants_on, run_mutants, survivors
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners.mutants import Edit, Mutant
from physics.runners.syntax import span_of
from physics.runners.versions import is_a_check

BATCH_SIZE = 300
"""So many mutants go through every step together, so that the first findings come early."""

REPEATS = 8
"""A test must pass so often without the mutant, and fail as often with it. Chance does that once in
65,536 tries at most.
"""

LOADING_S = 30
"""This is added to the time that a suite may take on a mutant."""


@dataclass(eq=False)
class PreviousTests:
    """The earlier tests of one snapshot, with the lines of today's source that they run."""

    target: SuiteOnSource
    coverage: LineCoverage
    tried: Counter[str] = field(default_factory=Counter)
    untried: Counter[str] = field(default_factory=Counter)
    """These two count, for each test, the mutants in the lines that it runs."""
    settled: set[str] = field(default_factory=set)
    """The search is over for these tests: each has a lost catch already, or is flaky."""

    @classmethod
    def of(cls, earlier: EarlierTests, current: SuiteOnSource) -> "PreviousTests":
        """Run some earlier tests on the current source, and return them with the lines they run.

        If their files do not load as they are, they run without the names that the source has
        dropped.
        """
        for lenient in (False, True):
            target = earlier.on(current.source, current.executor, lenient=lenient).target
            traced = target.trace(earlier.names, whole=earlier.names)
            if traced.results and not traced.results.errors:
                break
        changed = (path for path, file in target.source.items() if current.source.get(path) != file)
        moved = {path for path in changed if not _is_in_place(path, target, current)}
        traces = {
            name: trace
            for name, trace in traced.traced_tests.items()
            if moved.isdisjoint(trace.lines)
        }
        return cls(target, LineCoverage(traces))

    @classmethod
    def in_all_forms(cls, earlier: EarlierTests, current: SuiteOnSource) -> list["PreviousTests"]:
        """Return some earlier tests under the source's names, and as written any that fail so."""
        renamed = cls.of(earlier, current)
        others = [name for name in earlier.names if name not in renamed.coverage.traces]
        if not (others and earlier.follows_a_rename(current.source, current.executor)):
            return [renamed]
        return [renamed, cls.of(replace(earlier, names=others, as_written=True), current)]

    def unsettled_tests(self, mutant: Mutant) -> list[str]:
        """Return the tests that cover a mutant and for which the search goes on."""
        return [name for name in self.coverage.tests_of(mutant) if name not in self.settled]


def lines_run_by(groups: Sequence[PreviousTests]) -> dict[str, set[int]]:
    """Return the lines of today's source that any of some earlier tests run, by path."""
    found: dict[str, set[int]] = {}
    for previous in groups:
        for path, lines in previous.coverage.lines.items():
            found.setdefault(path, set()).update(lines)
    return found


def _is_in_place(path: str, target: SuiteOnSource, current: SuiteOnSource) -> bool:
    """Return whether a file's source functions are at the same offsets for the earlier tests.

    In a file that holds both source and tests, restoring earlier tests can move the source.
    """
    if not (code := current.code(path)):
        return False
    source = (function.node for function in code.functions if not code.is_left_alone(function.node))
    return all(target.read(path)[slice(*span_of(node))] == node.text for node in source)


class LostCatch(NamedTuple):
    """A mutant that some earlier tests catch and no current test does."""

    edit: Edit
    previous: PreviousTests
    caught_by: Mapping[str, str]
    """Each test that catches it is mapped to its failure message."""


class LostCatchSearch:
    """Finds lost catches in four steps, each costlier than the last and given fewer mutants.

    First the likeliest current tests must miss the mutant. Then an earlier test must catch it. Then
    the other current tests must miss it too. Last, plain runs on the mutated source must agree.
    """

    def __init__(
        self,
        previous_tests: Sequence[PreviousTests],
        current: SuiteOnSource,
        results: Results,
        budget: Budget,
    ) -> None:
        """Prepare a search. `results` are those of the whole current suite."""
        self._previous_tests = previous_tests
        self._current = current
        self._results = results
        self._budget = budget
        self._lines = lines_run_by(previous_tests)
        self._suite_coverage: LineCoverage | None = None
        self.tried = self.untried = self.over_the_count = 0

    def search(self, likely: LineCoverage | None = None) -> Iterator[LostCatch]:
        """Yield each mutant that earlier tests catch and no current test does, once confirmed.

        `likely` has the tests that replaced the earlier ones. The default is those of the same
        names.
        """
        traces = (
            trace
            for previous in self._previous_tests
            for trace in previous.coverage.traces.values()
        )
        mutants = mutants_on(self._lines, traces, self._current)
        likely = likely or self._coverage_of_namesakes()
        total = len(mutants)
        mutants = self._budget.affordable(mutants, self._tests_of, self._current)
        self.over_the_count = total - len(mutants)
        for start in range(0, len(mutants), BATCH_SIZE):
            batch = mutants[start : start + BATCH_SIZE]
            batch = [
                mutant
                for mutant in batch
                if any(previous.unsettled_tests(mutant) for previous in self._previous_tests)
            ]
            uncaught, untried = survivors(batch, likely, self._current, self._budget)
            for previous in self._previous_tests:
                yield from self._lost_catches(uncaught, previous, untried)
            self.tried += len(batch) - len(set(untried))
            self.untried += len(set(untried))
            self._count(batch, set(untried))

    def _tests_of(self, mutant: Mutant) -> list[str]:
        """Return the earlier tests, of all snapshots, that cover a mutant."""
        return [
            name for previous in self._previous_tests for name in previous.coverage.tests_of(mutant)
        ]

    def _coverage_of_namesakes(self) -> LineCoverage:
        """Trace the passing current tests that are named like one of the earlier tests."""

        def bare_name(name: str) -> str:
            """Return a test's name without its file, class and case."""
            return function_of(name).rpartition("::")[2]

        wanted = {
            bare_name(name)
            for previous in self._previous_tests
            for name in previous.coverage.traces
        }
        names = [name for name in self._results.having(PASSED) if bare_name(name) in wanted]
        return LineCoverage(
            self._current.trace(names, lines=self._lines).traced_tests if names else {}
        )

    def _lost_catches(
        self, mutants: Sequence[Mutant], previous: PreviousTests, untried: list[Mutant]
    ) -> Iterator[LostCatch]:
        """Yield the mutants that these earlier tests catch and the whole current suite misses.

        The mutants for which there was no time are added to `untried`.
        """
        tasks = [
            previous.coverage.task([mutant.edit], previous.unsettled_tests(mutant))
            for mutant in mutants
        ]
        outcomes = run_mutants(tasks, previous.target, self._budget, until_caught=False)
        caught = dict(zip(mutants, outcomes, strict=True))
        untried += [mutant for mutant in mutants if caught[mutant] is None]
        if not (mutants := [mutant for mutant in mutants if caught[mutant]]):
            return
        mutants, late = survivors(mutants, self._whole_coverage(), self._current, self._budget)
        untried += late
        for mutant in mutants:
            if not (names := (caught[mutant] or {}).keys() - previous.settled):
                continue
            if self._budget.is_spent:
                untried.append(mutant)
            elif why := self._confirm(mutant.edit, previous, names):
                previous.settled.update(why)
                yield LostCatch(mutant.edit, previous, why)

    def _whole_coverage(self) -> LineCoverage:
        """Return the coverage of the whole current suite, which is traced at most once."""
        if self._suite_coverage is None:
            is_wanted = not self._budget.is_spent
            self._suite_coverage = LineCoverage(
                self._current.trace(None, lines=self._lines).traced_tests if is_wanted else {}
            )
        return self._suite_coverage

    def _confirm(
        self, edit: Edit, previous: PreviousTests, names: Collection[str]
    ) -> dict[str, str]:
        """Confirm a lost catch by plain runs, and return the message of each test that catches it.

        Return nothing if the earlier tests are flaky, or if a current test catches the mutant after
        all. Flaky ones are marked as settled, so that they are not tried again.
        """

        def run(
            target: SuiteOnSource, coverage: LineCoverage, chosen: Collection[str]
        ) -> RunResult:
            """Run some tests on a copy of the source that has the mutant in it."""
            known = [name for name in chosen if name in coverage.traces]
            return target.with_edits([edit]).run(
                chosen, LOADING_S + coverage.task([], known).most_s
            )

        old = run(previous.target, previous.coverage, names)
        if not (names := sorted(name for name in names if not old.passed(name))):
            return {}
        pair = [previous.coverage.task(edits, names) for edits in ([], [edit])]
        repeats = run_mutants(pair * REPEATS, previous.target, Budget(), until_caught=False)
        # A test is flaky if it ever fails without the mutant, or ever passes with it.
        varying = {name for failures in repeats[::2] for name in failures or ()}
        for failures in repeats[1::2]:
            varying.update(name for name in names if name not in (failures or ()))
        previous.settled |= varying
        previous.untried.update(varying)
        passing = [name for name in self._results.having(PASSED) if not is_a_check(name)]
        if varying >= {*names}:
            return {}
        now = run(self._current, self._whole_coverage(), passing)
        if not all(map(now.passed, passing)):
            return {}
        return {name: old.why(name) for name in names if name not in varying}

    def _count(self, batch: Sequence[Mutant], untried: Collection[Mutant]) -> None:
        """Count a batch's mutants as tried or untried for each earlier test that covers them."""
        for previous in self._previous_tests:
            for mutant in batch:
                counter = previous.untried if mutant in untried else previous.tried
                counter.update(previous.coverage.tests_of(mutant))
