"""Having many bugs meet the tests that run their lines, on all cores and within a budget."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from difflib import SequenceMatcher
from textwrap import dedent
from time import monotonic
from typing import TypeVar

from physics.core.words import cut
from physics.engine.batches import Backlog
from physics.project.kept.results import MutantDiff
from physics.project.runs.results import TracedTest
from physics.project.runs.targets import MutantTask, SuiteOnSource
from physics.runners import find_runner
from physics.runners.mutants import Edit, Mutant, apply_edits, mutants

MOST_AT_ONCE = 200
"""Bugs in one order. The tests of them all are collected, however few there is time for."""

MOST_MUTANTS, MOST_BUILT_MUTANTS, MOST_TEST_RUNS = 600, 40, 10_000
"""A rule plants at most so many bugs, or so many where each needs a build; and they meet at most so
many tests in all. These are counts, so that a slow machine gives the same answer."""

LEAST_MUTANTS = 30

_Item = TypeVar("_Item")

SHOWN_LINES = 8


class Budget:
    """A limit on planting bugs: a time if one is given, and otherwise a count."""

    def __init__(self, seconds: float | None = None) -> None:
        self._ends = None if seconds is None else monotonic() + seconds

    @property
    def is_spent(self) -> bool:
        return self._ends is not None and monotonic() >= self._ends

    def affordable(
        self,
        items: Sequence[_Item],
        tests_of: Callable[[_Item], Sized],
        probe: SuiteOnSource,
        share: int = 1,
    ) -> list[_Item]:
        """Return the first of some bugs, as many as one part in `share` of the counts allows."""
        if self._ends is not None:
            return list(items)
        is_built = find_runner(probe.suite.carrier).versions.builds_each_mutant
        bugs, runs, taken = (
            (MOST_BUILT_MUTANTS if is_built else MOST_MUTANTS) // share,
            MOST_TEST_RUNS // share,
            [],
        )
        planted = 0
        for item in items:
            if tests := len(tests_of(item)):  # a bug that meets no test costs nothing
                planted, runs = planted + 1, runs - tests
                if planted > bugs or (runs < 0 and planted > LEAST_MUTANTS // share):
                    continue
            taken.append(item)
        return taken


class LineCoverage:
    """Which tests run which lines of the source."""

    def __init__(self, seen: Mapping[str, TracedTest]) -> None:
        self.traces = dict(sorted(seen.items(), key=lambda pair: pair[1].seconds))
        self.lines: dict[str, dict[int, list[str]]] = {}
        for name, its in self.traces.items():
            for path, lines in its.lines.items():
                of_file = self.lines.setdefault(path, {})
                for line in lines:
                    of_file.setdefault(line, []).append(name)

    def tests_of(self, mutant: Mutant) -> list[str]:
        """The quickest first."""
        of_file = self.lines.get(mutant.edit.path, {})
        names = {name for line in mutant.lines for name in of_file.get(line, ())}
        return sorted(names, key=lambda name: (self.traces[name].seconds, name))

    def task(self, edits: Sequence[Edit], names: Sequence[str]) -> MutantTask:
        return MutantTask(edits, names, sum(self.traces[name].seconds for name in names))


def mutants_on(
    lines: Mapping[str, Collection[int]], seen: Iterable[TracedTest], probe: SuiteOnSource
) -> list[Mutant]:
    """In an order that depends on nothing but the source and the lines."""
    kinds: dict[str, dict[int, set[str]]] = {}
    for path, line, kind, _ in {each for its in seen for each in its.returns if each.kind}:
        kinds.setdefault(path, {}).setdefault(line, set()).add(kind)
    codes = filter(None, (probe.code(path) for path in lines))
    found = (m for code in codes for m in mutants(code, lines[code.path], kinds.get(code.path, {})))
    return sorted(found, key=lambda mutant: mutant[:2])


def run_mutants(
    bugs: Sequence[MutantTask], probe: SuiteOnSource, budget: Budget, *, until_caught: bool = True
) -> list[dict[str, str] | None]:
    """For each bug: the outcome of each test that caught it; or None, if there was no time."""
    outcomes: list[dict[str, str] | None] = [None if bug.tests else {} for bug in bugs]
    waiting = [n for n, bug in enumerate(bugs) if bug.tests]
    jobs = min(probe.executor.jobs, (len(waiting) + 19) // 20)
    backlog = Backlog(waiting, min(MOST_AT_ONCE, len(waiting) // max(1, jobs) + 1))

    def work() -> None:
        while not budget.is_spent and (batch := backlog.take()):
            caught = probe.run_mutants([bugs[n] for n in batch], until_caught=until_caught)
            backlog.give_back(batch[len(caught) :])
            for number, its in zip(batch, caught, strict=False):
                outcomes[number] = its

    probe.executor.in_parallel([work] * jobs)
    return outcomes


def survivors(
    planted: Sequence[Mutant], reach: LineCoverage, probe: SuiteOnSource, budget: Budget
) -> tuple[list[Mutant], list[Mutant]]:
    """Those that no test catches, and those that there was no time for."""
    outcomes = run_mutants(
        [reach.task([m.edit], reach.tests_of(m)) for m in planted], probe, budget
    )
    pairs = list(zip(planted, outcomes, strict=True))
    return [m for m, its in pairs if its == {}], [m for m, its in pairs if its is None]


def diff_of(edit: Edit, probe: SuiteOnSource) -> MutantDiff:
    data = probe.read(edit.path)
    start, end = data.rfind(b"\n", 0, edit.start) + 1, data.find(b"\n", edit.end)
    before = data[start : end if end >= 0 else None]
    after = apply_edits(before, [edit._replace(start=edit.start - start, end=edit.end - start)])
    old, new = (text.decode(errors="replace").splitlines() for text in (before, after))
    changes = [op for op in SequenceMatcher(None, old, new).get_opcodes() if op[0] != "equal"]
    gone = [line for _, first, last, _, _ in changes for line in old[first:last]]
    come = [line for _, _, _, first, last in changes for line in new[first:last]]
    stay = [] if gone else old[:1]  # what a new line comes before
    lines = iter(dedent("\n".join([*gone, *come, *stay])).split("\n"))
    parts = (("-", gone), ("+", come), (" ", stay))
    diff = [line for sign, its in parts for line in _marked(sign, [next(lines) for _ in its])]
    return MutantDiff(edit.path, data.count(b"\n", 0, start) + 1 + changes[0][1], "\n".join(diff))


def _marked(sign: str, lines: Sequence[str]) -> Iterator[str]:
    yield from (f"{sign} {cut(line, 200)}" for line in lines[:SHOWN_LINES])
    yield from [f"{sign} …"] * (len(lines) > SHOWN_LINES)
