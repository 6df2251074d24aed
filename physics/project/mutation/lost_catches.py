"""Looking for bugs that earlier tests catch, and that the tree's tests do not."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from physics.core.test_results import PASSED, Results, function_of
from physics.project.comparison.earlier import Earlier
from physics.project.mutation.runs import Budget, LineCoverage, mutants_on, run_mutants, survivors
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners.mutants import Edit, Mutant
from physics.runners.syntax import span_of
from physics.runners.versions import is_a_check

BATCH_SIZE = 300
"""So many bugs go through every step together, so that the first findings come early."""

REPEATS = 8
"""A witness passes so often without the bug and fails as often with it. Chance does that once in
65,536 tries at most."""

LOADING_S = 30
"""Added to the time that a suite may take with a bug in it."""


@dataclass(eq=False)
class PreviousTests:
    """Earlier tests of one snapshot, on today's source."""

    target: SuiteOnSource
    coverage: LineCoverage
    tried: Counter[str] = field(default_factory=Counter)
    untried: Counter[str] = field(default_factory=Counter)
    """For each test: how many of the bugs in the lines that it runs."""
    settled: set[str] = field(default_factory=set)
    """Tests for which no more is sought: they have a bug of their own, or they vary."""

    @classmethod
    def of(cls, earlier: Earlier, tree: SuiteOnSource) -> "PreviousTests":
        for lenient in (False, True):
            probe = earlier.on(tree.source, tree.executor, lenient=lenient).probe
            watched = probe.trace(earlier.names, whole=earlier.names)
            if watched.results and not watched.results.errors:
                break
        changed = (path for path, file in probe.source.items() if tree.source.get(path) != file)
        moved = {path for path in changed if not _is_in_place(path, probe, tree)}
        seen = {
            name: its for name, its in watched.traced_tests.items() if moved.isdisjoint(its.lines)
        }
        return cls(probe, LineCoverage(seen))

    def unsettled_tests(self, mutant: Mutant) -> list[str]:
        return [name for name in self.coverage.tests_of(mutant) if name not in self.settled]


def _is_in_place(path: str, probe: SuiteOnSource, tree: SuiteOnSource) -> bool:
    """A file that holds both source and earlier tests may have its source elsewhere than today."""
    if not (code := tree.code(path)):
        return False
    source = (each.node for each in code.functions if not code.is_left_alone(each.node))
    return all(probe.read(path)[slice(*span_of(node))] == node.text for node in source)


class LostCatch(NamedTuple):
    edit: Edit
    previous: PreviousTests
    caught_by: Mapping[str, str]
    """With the explanation of each."""


class LostCatchSearch:
    """Each step is asked only about the bugs that are left, and costs more than the one before.

    The steps: the tree's likeliest tests miss it, an earlier test catches it, the rest of the
    tree's miss it too, and then ordinary runs of a source with the bug in it say the same.
    """

    def __init__(
        self,
        formers: Sequence[PreviousTests],
        tree: SuiteOnSource,
        results: Results,
        budget: Budget,
    ) -> None:
        """`results` are those of the tree's whole suite."""
        self._formers, self._tree, self._results, self._budget = formers, tree, results, budget
        self._lines: dict[str, set[int]] = {}
        for former in formers:
            for path, lines in former.coverage.lines.items():
                self._lines.setdefault(path, set()).update(lines)
        self._all: LineCoverage | None = None
        self.tried = self.untried = self.over_the_count = 0

    def search(self, likely: LineCoverage | None = None) -> Iterator[LostCatch]:
        """`likely` are the tests that took their place. By default, those of the same names."""
        seen = (its for former in self._formers for its in former.coverage.traces.values())
        mutants = mutants_on(self._lines, seen, self._tree)
        likely, every = likely or self._coverage_of_namesakes(), len(mutants)
        mutants = self._budget.affordable(mutants, self._tests_of, self._tree)
        self.over_the_count = every - len(mutants)
        for start in range(0, len(mutants), BATCH_SIZE):
            wave = mutants[start : start + BATCH_SIZE]
            wave = [m for m in wave if any(former.unsettled_tests(m) for former in self._formers)]
            left, untried = survivors(wave, likely, self._tree, self._budget)
            for former in self._formers:
                yield from self._lost_catches(left, former, untried)
            self.tried += len(wave) - len(set(untried))
            self.untried += len(set(untried))
            self._count(wave, set(untried))

    def _tests_of(self, mutant: Mutant) -> list[str]:
        return [name for former in self._formers for name in former.coverage.tests_of(mutant)]

    def _coverage_of_namesakes(self) -> LineCoverage:
        def own(name: str) -> str:
            return function_of(name).rpartition("::")[2]

        wanted = {own(name) for former in self._formers for name in former.coverage.traces}
        names = [name for name in self._results.having(PASSED) if own(name) in wanted]
        return LineCoverage(
            self._tree.trace(names, lines=self._lines).traced_tests if names else {}
        )

    def _lost_catches(
        self, mutants: Sequence[Mutant], former: PreviousTests, untried: list[Mutant]
    ) -> Iterator[LostCatch]:
        bugs = [former.coverage.task([m.edit], former.unsettled_tests(m)) for m in mutants]
        outcomes = run_mutants(bugs, former.target, self._budget, until_caught=False)
        caught = dict(zip(mutants, outcomes, strict=True))
        untried += [mutant for mutant in mutants if caught[mutant] is None]
        if not (mutants := [mutant for mutant in mutants if caught[mutant]]):
            return
        mutants, late = survivors(mutants, self._whole_coverage(), self._tree, self._budget)
        untried += late
        for mutant in mutants:
            if not (names := (caught[mutant] or {}).keys() - former.settled):
                continue
            if self._budget.is_spent:
                untried.append(mutant)
            elif why := self._confirm(mutant.edit, former, names):
                former.settled.update(why)
                yield LostCatch(mutant.edit, former, why)

    def _whole_coverage(self) -> LineCoverage:
        if self._all is None:
            is_wanted = not self._budget.is_spent
            self._all = LineCoverage(
                self._tree.trace(None, lines=self._lines).traced_tests if is_wanted else {}
            )
        return self._all

    def _confirm(self, edit: Edit, former: PreviousTests, names: Collection[str]) -> dict[str, str]:
        def run(probe: SuiteOnSource, reach: LineCoverage, some: Collection[str]) -> RunResult:
            known = [name for name in some if name in reach.traces]
            return probe.with_edits([edit]).run(some, LOADING_S + reach.task([], known).most_s)

        old = run(former.target, former.coverage, names)
        if not (names := sorted(name for name in names if not old.passed(name))):
            return {}
        pair = [former.coverage.task(edits, names) for edits in ([], [edit])]
        repeats = run_mutants(pair * REPEATS, former.target, Budget(), until_caught=False)
        varying = {name for its in repeats[::2] for name in its or ()}
        varying.update(n for n in names for its in repeats[1::2] if n not in (its or ()))
        former.settled |= varying
        former.untried.update(varying)
        passing = [name for name in self._results.having(PASSED) if not is_a_check(name)]
        if varying >= {*names} or not all(
            map(run(self._tree, self._whole_coverage(), passing).passed, passing)
        ):
            return {}
        return {name: old.why(name) for name in names if name not in varying}

    def _count(self, wave: Sequence[Mutant], untried: Collection[Mutant]) -> None:
        for former in self._formers:
            for mutant in wave:
                counter = former.untried if mutant in untried else former.tried
                counter.update(former.coverage.tests_of(mutant))
