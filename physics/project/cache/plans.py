"""Planning which of a suite's tests to run, in which parts and in what order."""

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
"""So many tests may run ahead of their turn. Each may set up its file's fixtures once more."""


@dataclass(frozen=True)
class RunVariant:
    """The order, instruments and files with which a plan is run once."""

    backwards: bool
    instruments: Instruments = field(default_factory=Instruments)
    """Dependencies are always recorded, and these are used as well."""
    files: tuple[Files, Suite] | None = None
    """If this is set, that source and suite run in place of the candidate's."""


class Plan:
    """The plan that runs the whole suite, in one part and in its written order."""

    def __init__(self, killed: Collection[str]) -> None:
        """Plan to run every test except the `killed` ones."""
        self.killed = sorted(killed)
        self.cached_tests: set[str] = set()
        self.parts: list[list[str]] = [[]]
        self.lists_suite = True
        """If true, the first part lists the suite, and runs every test not accounted for."""
        self.first_tests: list[str] = []

    @property
    def is_whole(self) -> bool:
        """Return whether every test runs, and all in one process."""
        return not self.cached_tests and len(self.parts) == 1

    @property
    def is_as_written(self) -> bool:
        """Return whether every test runs in one process, with none moved to the front."""
        return self.is_whole and not self.first_tests

    def execute(
        self, variants: Sequence[RunVariant], cached: CachedSuite, executor: SuiteExecutor
    ) -> list[list[RunResult]]:
        """Run the plan once for each variant, and return the results of each run's parts.

        No further part starts once a part of the first run has gone over its budget.
        """
        bundle = executor.candidate.bundle
        results = [[RunResult()] * len(self.parts) for _ in variants]

        def run_part(run: int, part: int) -> None:
            """Run one part of one variant, and store its result."""
            if not any(part.has_overrun for part in results[0]):
                request = self._request(part, variants[run], cached)
                source, suite = variants[run].files or (bundle.body, Suite.of(bundle))
                results[run][part] = executor.run(source, suite, request, attempt=run + 1)

        pairs = ((run, part) for part in range(len(self.parts)) for run in range(len(variants)))
        executor.in_parallel([partial(run_part, *pair) for pair in pairs], executor.runs_at_once)
        return results

    def _request(self, part: int, variant: RunVariant, cached: CachedSuite) -> RunRequest:
        """Return the request for one part of one run."""
        lists_suite = self.lists_suite and not part
        skipped = self.cached_tests.union(*self.parts[1:]) if lists_suite else ()
        recording: DependencyRecording = {
            "skip": [
                (name, cached.tests[name].note) for name in cached.results.tests if name in skipped
            ],
            "files": sorted({*map(file_of, self.parts[part])}),
            "first": self.first_tests,
            "backwards": variant.backwards,
            "apart": sorted(cached.ordered_files),
        }
        only = None if lists_suite else self.parts[part]
        instruments: Instruments = {**variant.instruments, "dependencies": recording}
        is_first_run = not (variant.backwards or variant.files)
        return RunRequest(only, {}, self.killed, instruments, announces_failures=is_first_run)


class SelectivePlan(Plan):
    """A plan that skips the cached tests which a change cannot affect.

    The tests that failed last time always run. If `changed` is None, no test is skipped.
    """

    def __init__(
        self,
        killed: Collection[str],
        cached: CachedSuite,
        dependency_analysis: DependencyAnalysis,
        changed: ChangedDependencies | None,
        failed_before: Collection[str],
        most_parts: int,
    ) -> None:
        """Choose the tests to skip as cached, and split and order the rest.

        `failed_before` are the tests that failed last time, and `most_parts` limits how many
        processes share a run. If no test needs to run, the plan has no parts.
        """
        super().__init__(killed)
        known = [name for name in cached.results.tests if name not in killed]
        self.cached_tests = cached.unaffected_tests(changed, failed_before) if changed else set()
        if not dependency_analysis.shares_a_process:
            # Such a runner runs or skips a whole unit, such as a package.
            units = {
                dependency_analysis.unit_of(file_of(name))
                for name in known
                if name not in self.cached_tests
            }
            self.cached_tests -= {
                name
                for name in self.cached_tests
                if dependency_analysis.unit_of(file_of(name)) in units
            }
            if cached.results.errors:
                self.cached_tests = set()
        names = [name for name in known if name not in self.cached_tests]
        self.lists_suite = (
            not (changed and self.cached_tests) or changed.must_list or cached.must_list(names)
        )
        if dependency_analysis.shares_a_process:
            new = changed.paths if changed and self.cached_tests else ()
            self.parts = split_into_parts(names, cached, most_parts, new)
            self.first_tests = _likeliest_to_fail(
                names, cached, failed_before, changed.names if changed else ()
            )
        else:
            self.parts = [names]
            self.lists_suite = self.lists_suite or bool(names)
        if not (names or self.lists_suite):
            self.parts = []


def split_into_parts(
    names: Sequence[str], cached: CachedSuite, most_parts: int, edited_files: Collection[str]
) -> list[list[str]]:
    """Split tests by whole files into parts that take about equally long.

    The first part gets the files that were edited, that need their order, or that have new tests.
    """
    in_first_part = {
        *edited_files,
        *cached.ordered_files,
        *(file_of(name) for name in names if name not in cached.tests),
    }
    seconds = defaultdict[str, float](float)
    for name in names:
        seconds[file_of(name)] += cached.tests[name].seconds if name in cached.tests else 0
    part_count = max(1, min(most_parts, int(sum(seconds.values()) / LEAST_PART_S)))
    loads = [0.0] * part_count
    part_of = {}
    for file in sorted(seconds, key=lambda path: (path not in in_first_part, -seconds[path])):
        part_of[file] = 0 if file in in_first_part else loads.index(min(loads))
        loads[part_of[file]] += seconds[file]
    parts = [[name for name in names if part_of[file_of(name)] == n] for n in range(len(loads))]
    return [parts[0], *filter(None, parts[1:])]


def _likeliest_to_fail(
    names: Sequence[str],
    cached: CachedSuite,
    failed_before: Collection[str],
    changed: Collection[str],
) -> list[str]:
    """Return the tests to run first, so that a failure is reported early.

    Those that failed last time lead. Then come those that use changed code and little else.
    """
    bits = sum(cached.bits_of(cached.dependency_numbers.keys() & changed))

    def rank(name: str) -> tuple[bool, bool, int, float]:
        """Return a sort key that is lowest for the test that should run first."""
        seconds, dependencies, _ = cached.tests[name]
        return name not in failed_before, not dependencies & bits, dependencies.bit_count(), seconds

    movable = (
        name for name in names if name in cached.tests and file_of(name) not in cached.ordered_files
    )
    return nsmallest(MOST_FIRST, movable, key=rank)
