"""Running mutants against the tests that cover them, on all cores and within a budget."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from difflib import SequenceMatcher
from math import ceil
from textwrap import dedent
from time import monotonic
from typing import TypeVar

from physics.core.words import truncate
from physics.engine.batches import Backlog
from physics.project.kept.results import MutantDiff
from physics.project.runs.results import TracedTest
from physics.project.runs.targets import MutantTask, SuiteOnSource
from physics.runners import find_runner
from physics.runners.mutants import Edit, Mutant, apply_edits, mutants

MOST_AT_ONCE = 200
"""One request has at most so many mutants, since the tests of all of them are collected even if
there is time for only a few.
"""

MOST_MUTANTS, MOST_BUILT_MUTANTS, MOST_TEST_RUNS = 600, 40, 10_000
"""A rule tries at most so many mutants, or so many where each needs a build, and runs at most so
many tests on them in all. These are counts, so that a slow machine gives the same answer.
"""

LEAST_MUTANTS = 30
"""So many mutants are tried however many test runs they take."""

MUTANTS_PER_JOB = 20
"""Each worker loads the project again, so one more is started only for every so many mutants."""

_Item = TypeVar("_Item")

SHOWN_LINES = 8


class Budget:
    """A limit on mutation runs: a time if one is given, and otherwise a count of mutants."""

    def __init__(self, seconds: float | None = None) -> None:
        """Start a budget of `seconds` from now. With None, only the counts limit it."""
        self._ends = None if seconds is None else monotonic() + seconds

    @property
    def is_spent(self) -> bool:
        """Return whether a time was given and has run out."""
        return self._ends is not None and monotonic() >= self._ends

    def affordable(
        self,
        items: Sequence[_Item],
        tests_of: Callable[[_Item], Sized],
        target: SuiteOnSource,
        share: int = 1,
    ) -> list[_Item]:
        """Return those of the mutants, in order, that the limits on counts allow.

        `tests_of` gives the tests that each would run, and `share` divides the limits. A budget of
        time allows them all.
        """
        if self._ends is not None:
            return list(items)
        is_built = find_runner(target.suite.carrier).versions.builds_each_mutant
        most_mutants = (MOST_BUILT_MUTANTS if is_built else MOST_MUTANTS) // share
        runs_left = MOST_TEST_RUNS // share
        taken = []
        counted = 0
        for item in items:
            if tests := len(tests_of(item)):  # A mutant that no test covers costs nothing.
                counted += 1
                runs_left -= tests
                if counted > most_mutants or (runs_left < 0 and counted > LEAST_MUTANTS // share):
                    continue
            taken.append(item)
        return taken


class LineCoverage:
    """An index of which tests run which lines of the source."""

    def __init__(self, traces: Mapping[str, TracedTest]) -> None:
        """Index the traces of some tests by file and line, with the quickest test first."""
        self.traces = dict(sorted(traces.items(), key=lambda pair: pair[1].seconds))
        self.lines: dict[str, dict[int, list[str]]] = {}
        for name, trace in self.traces.items():
            for path, lines in trace.lines.items():
                of_file = self.lines.setdefault(path, {})
                for line in lines:
                    of_file.setdefault(line, []).append(name)

    def tests_of(self, mutant: Mutant) -> list[str]:
        """Return the tests that run a mutant's lines, the quickest first."""
        of_file = self.lines.get(mutant.edit.path, {})
        names = {name for line in mutant.lines for name in of_file.get(line, ())}
        return sorted(names, key=lambda name: (self.traces[name].seconds, name))

    def task(self, edits: Sequence[Edit], names: Sequence[str]) -> MutantTask:
        """Return the task of running some tests on some edits, with the tests' usual time."""
        return MutantTask(edits, names, sum(self.traces[name].seconds for name in names))


def mutants_on(
    lines: Mapping[str, Collection[int]], traces: Iterable[TracedTest], target: SuiteOnSource
) -> list[Mutant]:
    """Return the mutants of some lines, in an order that depends only on the source and lines."""
    kinds: dict[str, dict[int, set[str]]] = {}
    returns = {returned for trace in traces for returned in trace.returns if returned.kind}
    for path, line, kind, _ in returns:
        kinds.setdefault(path, {}).setdefault(line, set()).add(kind)
    codes = filter(None, (target.code(path) for path in lines))
    found = (
        mutant
        for code in codes
        for mutant in mutants(code, lines[code.path], kinds.get(code.path, {}))
    )
    return sorted(found, key=lambda mutant: mutant[:2])


def run_mutants(
    tasks: Sequence[MutantTask], target: SuiteOnSource, budget: Budget, *, until_caught: bool = True
) -> list[dict[str, str] | None]:
    """Run each mutant's tests, and return for each the outcomes of the tests that caught it.

    A mutant for which the budget had no time gets None.
    """
    outcomes: list[dict[str, str] | None] = [None if task.tests else {} for task in tasks]
    waiting = [index for index, task in enumerate(tasks) if task.tests]
    jobs = min(target.executor.jobs, ceil(len(waiting) / MUTANTS_PER_JOB))
    backlog = Backlog(waiting, min(MOST_AT_ONCE, len(waiting) // max(1, jobs) + 1))

    def work() -> None:
        """Run batches from the backlog until it is empty or the budget is spent."""
        while not budget.is_spent and (batch := backlog.take()):
            caught = target.run_mutants(
                [tasks[index] for index in batch], until_caught=until_caught
            )
            backlog.push_front(batch[len(caught) :])
            for number, failures in zip(batch, caught, strict=False):
                outcomes[number] = failures

    target.executor.in_parallel([work] * jobs)
    return outcomes


def survivors(
    candidates: Sequence[Mutant], coverage: LineCoverage, target: SuiteOnSource, budget: Budget
) -> tuple[list[Mutant], list[Mutant]]:
    """Return the mutants that no test catches, and those for which there was no time."""
    tasks = [coverage.task([mutant.edit], coverage.tests_of(mutant)) for mutant in candidates]
    outcomes = run_mutants(tasks, target, budget)
    pairs = list(zip(candidates, outcomes, strict=True))
    uncaught = [mutant for mutant, failures in pairs if failures == {}]
    untried = [mutant for mutant, failures in pairs if failures is None]
    return uncaught, untried


def diff_of(edit: Edit, target: SuiteOnSource) -> MutantDiff:
    """Return a mutant's edit as a short diff, with the line at which it starts."""
    data = target.read(edit.path)
    start, end = data.rfind(b"\n", 0, edit.start) + 1, data.find(b"\n", edit.end)
    before = data[start : end if end >= 0 else None]
    after = apply_edits(before, [edit._replace(start=edit.start - start, end=edit.end - start)])
    old, new = (text.decode(errors="replace").splitlines() for text in (before, after))
    changes = [op for op in SequenceMatcher(None, old, new).get_opcodes() if op[0] != "equal"]
    removed = [line for _, first, last, _, _ in changes for line in old[first:last]]
    added = [line for _, _, _, first, last in changes for line in new[first:last]]
    context = [] if removed else old[:1]  # A pure insertion is shown with the line that follows it.
    lines = iter(dedent("\n".join([*removed, *added, *context])).split("\n"))
    parts = (("-", removed), ("+", added), (" ", context))
    diff = [line for sign, group in parts for line in _marked(sign, [next(lines) for _ in group])]
    return MutantDiff(edit.path, data.count(b"\n", 0, start) + 1 + changes[0][1], "\n".join(diff))


def _marked(sign: str, lines: Sequence[str]) -> Iterator[str]:
    """Yield the first few lines, each after the diff's sign."""
    yield from (f"{sign} {truncate(line, 200)}" for line in lines[:SHOWN_LINES])
    if len(lines) > SHOWN_LINES:
        yield f"{sign} …"
