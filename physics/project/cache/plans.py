"""Which of a suite's tests to run, in which parts and in what order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from heapq import nsmallest

from physics.core.bundle import Files
from physics.project.cache.entries import CachedSuite, file_of
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners.dependencies import ChangedDependencies, DependencyAnalysis
from physics.runners.requests import DependencyRecording, Instruments, RunRequest

LEAST_PART_S = 1
"""Each part loads the project again, so none is made for less work than this."""

MOST_FIRST = 20
"""Tests that are taken out of their turn. Each may set up its file's fixtures once more."""


@dataclass(frozen=True)
class RunVariant:
    """Of making one run."""

    backwards: bool
    instruments: Instruments = field(default_factory=Instruments)
    """Besides `touch`."""
    files: tuple[Files, Suite] | None = None
    """A source and its tests, in place of the candidate's."""


class Plan:
    """The whole suite, in one part, as it is written."""

    def __init__(self, out: Collection[str]) -> None:
        self.killed = sorted(out)
        self.cached_tests: set[str] = set()
        self.parts: list[list[str]] = [[]]
        self.lists_suite = True
        """The first part lists the suite, and runs all that is neither spared nor in another."""
        self.first_tests: list[str] = []

    @property
    def is_whole(self) -> bool:
        return not self.cached_tests and len(self.parts) == 1

    @property
    def is_as_written(self) -> bool:
        return self.is_whole and not self.first_tests

    def execute(
        self, ways: Sequence[RunVariant], memory: CachedSuite, tests: SuiteExecutor
    ) -> list[list[RunResult]]:
        """For each run, the replies of its parts. Nothing more starts once one has overrun."""
        bundle, replies = tests.candidate.bundle, [[RunResult()] * len(self.parts) for _ in ways]

        def ask(run: int, part: int) -> None:
            if not any(part.has_overrun for part in replies[0]):
                orders = self._request(part, ways[run], memory)
                source, suite = ways[run].files or (bundle.body, Suite.of(bundle))
                replies[run][part] = tests.run(source, suite, orders, attempt=run + 1)

        pairs = ((run, part) for part in range(len(self.parts)) for run in range(len(ways)))
        tests.in_parallel([partial(ask, *pair) for pair in pairs], tests.runs_at_once)
        return replies

    def _request(self, part: int, way: RunVariant, memory: CachedSuite) -> RunRequest:
        lists = self.lists_suite and not part
        skipped = self.cached_tests.union(*self.parts[1:]) if lists else ()
        touch: DependencyRecording = {
            "skip": [
                (name, memory.tests[name].note) for name in memory.results.tests if name in skipped
            ],
            "files": sorted({*map(file_of, self.parts[part])}),
            "first": self.first_tests,
            "backwards": way.backwards,
            "apart": sorted(memory.ordered_files),
        }
        only = None if lists else self.parts[part]
        instruments: Instruments = {**way.instruments, "dependencies": touch}
        is_first_run = not (way.backwards or way.files)
        return RunRequest(only, {}, self.killed, instruments, announces_failures=is_first_run)


class SelectivePlan(Plan):
    """The tests that something `altered` can reach, and those that were `red`, in `most` parts."""

    def __init__(
        self,
        out: Collection[str],
        memory: CachedSuite,
        dependency_analysis: DependencyAnalysis,
        altered: ChangedDependencies | None,
        red: Collection[str],
        most: int,
    ) -> None:
        super().__init__(out)
        known = [name for name in memory.results.tests if name not in out]
        self.cached_tests = memory.unaffected_tests(altered, red) if altered else set()
        if not dependency_analysis.shares_a_process:
            units = {
                dependency_analysis.unit_of(file_of(n)) for n in known if n not in self.cached_tests
            }
            self.cached_tests -= {
                n for n in self.cached_tests if dependency_analysis.unit_of(file_of(n)) in units
            }
            self.cached_tests = set() if memory.results.errors else self.cached_tests
        names = [name for name in known if name not in self.cached_tests]
        self.lists_suite = (
            not (altered and self.cached_tests) or altered.must_list or memory.must_list(names)
        )
        if dependency_analysis.shares_a_process:
            new = altered.paths if altered and self.cached_tests else ()
            self.parts = split_into_parts(names, memory, most, new)
            self.first_tests = _likeliest_to_fail(
                names, memory, red, altered.names if altered else ()
            )
        else:
            self.parts, self.lists_suite = [names], self.lists_suite or bool(names)
        self.parts = self.parts if names or self.lists_suite else []


def split_into_parts(
    names: Sequence[str], memory: CachedSuite, most: int, new: Collection[str]
) -> list[list[str]]:
    """By whole files, into parts that take about as long. The first has what is little known."""
    staying = {
        *new,
        *memory.ordered_files,
        *(file_of(name) for name in names if name not in memory.tests),
    }
    seconds = defaultdict[str, float](float)
    for name in names:
        seconds[file_of(name)] += memory.tests[name].seconds if name in memory.tests else 0
    loads, homes = [0.0] * max(1, min(most, int(sum(seconds.values()) / LEAST_PART_S))), {}
    for file in sorted(seconds, key=lambda each: (each not in staying, -seconds[each])):
        homes[file] = 0 if file in staying else loads.index(min(loads))
        loads[homes[file]] += seconds[file]
    parts = [[name for name in names if homes[file_of(name)] == n] for n in range(len(loads))]
    return [parts[0], *filter(None, parts[1:])]


def _likeliest_to_fail(
    names: Sequence[str], memory: CachedSuite, red: Collection[str], altered: Collection[str]
) -> list[str]:
    """To fail: those that did last time, then those that do least besides what was altered."""
    bits = sum(memory.bits_of(memory.dependency_numbers.keys() & altered))

    def rank(name: str) -> tuple[bool, bool, int, float]:
        seconds, touched, _ = memory.tests[name]
        return name not in red, not touched & bits, touched.bit_count(), seconds

    free = (
        name for name in names if name in memory.tests and file_of(name) not in memory.ordered_files
    )
    return nsmallest(MOST_FIRST, free, key=rank)
