"""Planning which of a suite's tests to run, in which parts and in what order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from heapq import nsmallest

from physics.core.bundle import Files
from physics.project.cache.entries import CachedSuite, file_of
from physics.project.cache.sharing import SharedState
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
        self.stretches: dict[str, int] = {}
        """These tests keep the stretches that they had."""

    @property
    def is_whole(self) -> bool:
        """Return whether every test runs, and all in one process."""
        return not self.cached_tests and len(self.parts) == 1

    @property
    def is_as_written(self) -> bool:
        """Return whether every test runs in one process, with none moved to the front."""
        return self.is_whole and not self.first_tests

    def runs_most_of(self, cached: CachedSuite) -> bool:
        """Return whether running this plan twice would take clearly longer than the whole suite."""
        skipped_s = cached.seconds_of(self.cached_tests)
        return cached.seconds_of(cached.tests) - skipped_s > skipped_s + LEAST_PART_S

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
            "stretches": None if variant.backwards else self.stretches,
        }
        only = None if lists_suite else self.parts[part]
        instruments: Instruments = {**variant.instruments, "dependencies": recording}
        is_first_run = not (variant.backwards or variant.files)
        return RunRequest(only, {}, self.killed, instruments, announces_failures=is_first_run)


class SelectivePlan(Plan):
    """A plan that skips the cached tests which a change cannot affect.

    If `changed` is None, no test is skipped.
    """

    def __init__(
        self,
        killed: Collection[str],
        cached: CachedSuite,
        dependency_analysis: DependencyAnalysis,
        changed: ChangedDependencies | None,
        sharing: SharedState,
        urgent: Collection[str],
        most_parts: int,
    ) -> None:
        """Choose the tests to skip as cached, and split and order the rest.

        The `urgent` tests run in any case, and first if they can. `most_parts` limits how many
        processes share a run. If no test needs to run, the plan has no parts.
        """
        super().__init__(killed)
        known = [name for name in cached.results.tests if name not in killed]
        self.cached_tests = cached.unaffected_tests(changed, urgent) if changed else set()
        affected = [name for name in known if name not in self.cached_tests]
        may_move = dependency_analysis.shares_a_process
        if dependency_analysis.shares_a_process:
            self.cached_tests -= sharing.with_companions(affected)
            if self.runs_most_of(cached) and sharing.places_of(affected):
                # If their leaks differed, the whole suite would have to run as well.
                self.cached_tests, may_move = set(), False
        elif cached.results.errors:
            self.cached_tests = set()
        else:  # Such a runner runs or skips a whole unit, such as a package.
            unit_of = dependency_analysis.unit_of
            units = {unit_of(file_of(name)) for name in affected}
            self.cached_tests = {n for n in self.cached_tests if unit_of(file_of(n)) not in units}
        names = [name for name in known if name not in self.cached_tests]
        self.parts = [names]
        self.lists_suite = (
            not (changed and self.cached_tests) or changed.must_list or cached.must_list(names)
        )
        if not dependency_analysis.shares_a_process:
            self.lists_suite = self.lists_suite or bool(names)
        elif may_move and not sharing.needs_written_order(names):
            new = changed.paths if changed and self.cached_tests else ()
            self.parts = split_into_parts(names, cached, most_parts, new)
            self.first_tests = _likeliest_to_fail(
                names, cached, urgent, changed.names if changed else ()
            )
        if not (names or self.lists_suite):
            self.parts = []
        if not self.is_as_written:
            stretch_of = cached.leaks.stretch_of
            self.stretches = {name: stretch_of[name] for name in names if name in stretch_of}


def split_into_parts(
    names: Sequence[str], cached: CachedSuite, most_parts: int, edited_files: Collection[str]
) -> list[list[str]]:
    """Split tests by whole files into parts that take about equally long.

    The first part gets the files that were edited, that need their order, or that have new tests.
    """
    group_of = _groups_of_files(names, cached)
    unknown = (file_of(name) for name in names if name not in cached.tests)
    in_first_part = {
        group_of.get(path) for path in (*edited_files, *cached.ordered_files, *unknown)
    }
    seconds = defaultdict[str, float](float)
    for name in names:
        seconds[group_of[file_of(name)]] += cached.seconds_of([name])
    part_count = max(1, min(most_parts, int(sum(seconds.values()) / LEAST_PART_S)))
    loads = [0.0] * part_count
    part_of = {}
    for group in sorted(seconds, key=lambda one: (one not in in_first_part, -seconds[one])):
        part_of[group] = 0 if group in in_first_part else loads.index(min(loads))
        loads[part_of[group]] += seconds[group]
    parts: list[list[str]] = [[] for _ in loads]
    for name in names:
        parts[part_of[group_of[file_of(name)]]].append(name)
    return [parts[0], *filter(None, parts[1:])]


def _groups_of_files(names: Sequence[str], cached: CachedSuite) -> dict[str, str]:
    """Return the first file of each test file's group. A stretch joins its files into one."""
    group_of: dict[str, str] = {}
    of_stretch: dict[object, str] = {}
    for name in names:
        path, stretch = file_of(name), cached.leaks.stretch_of.get(name, name)
        of_stretch.setdefault(stretch, group_of.setdefault(path, of_stretch.get(stretch, path)))
    return group_of


def _likeliest_to_fail(
    names: Sequence[str],
    cached: CachedSuite,
    failed_before: Collection[str],
    changed: Collection[str],
) -> list[str]:
    """Return the tests to run first, so that a failure is reported early.

    Those that failed last time lead. Then come those that use changed code and little else. Each
    is moved with its whole stretch.
    """
    bits = sum(cached.bits_of(cached.dependency_numbers.keys() & changed))

    def rank(name: str) -> tuple[bool, bool, int, float]:
        """Return a sort key that is lowest for the test that should run first."""
        seconds, dependencies, _ = cached.tests[name]
        return name not in failed_before, not dependencies & bits, dependencies.bit_count(), seconds

    stretch_of = cached.leaks.stretch_of
    members = defaultdict[object, list[str]](list)
    for name in names:
        members[stretch_of.get(name, name)].append(name)
    likeliest = nsmallest(MOST_FIRST, (name for name in names if name in cached.tests), key=rank)
    moved = (members[one] for one in dict.fromkeys(stretch_of.get(n, n) for n in likeliest))
    return [
        name
        for tests in moved
        if cached.ordered_files.isdisjoint(map(file_of, tests))
        for name in tests
    ]
