"""The cached state of a suite: each test's outcome and dependencies at the last green click.

A run of only some tests is merged with that state into a result for the whole suite.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from physics.core.bundle import Bundle, Files, files_from_json
from physics.core.encoding import Json, plain
from physics.core.errors import Damage
from physics.core.test_results import FAILED, LEFT_OUT, PASSED, UNRUN, Results, function_of
from physics.core.trace import Trace
from physics.project.cache.leaks import KnownLeaks, Stretch
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners import find_runner
from physics.runners.dependencies import ANYTHING, ChangedDependencies, ProjectEdit
from physics.runners.requests import RecordedDependencies


class CachedTest(NamedTuple):
    """A test whose cached result holds while its dependencies stay as they are."""

    seconds: float
    dependencies: int
    """This has a bit set for each dependency, at its place in `dependency_numbers`."""
    note: Json
    """The runner gets this back when it is told to skip the test."""


class AffectedTests(NamedTuple):
    """The tests that can run the lines that a change edited."""

    tests: list[str]
    while_loading: bool
    """This is true if changed lines may run before any test does."""
    parts: Sequence[Sequence[str]] = ()
    """The same tests are split here into parts that can run side by side."""


@dataclass
class CachedSuite:
    """The files of a suite's last green click, with each test's outcome and dependencies."""

    source: Files = field(default_factory=dict)
    test_files: Files = field(default_factory=dict)
    results: Results = field(default_factory=Results)
    dependency_numbers: dict[str, int] = field(default_factory=dict)
    """Every recorded dependency has a number, which is its bit in a `CachedTest`."""
    tests: dict[str, CachedTest] = field(default_factory=dict)
    global_dependencies: set[str] = field(default_factory=set)
    """A change to one of these affects every test."""
    leaks: KnownLeaks = field(default_factory=KnownLeaks)
    ordered_files: set[str] = field(default_factory=set)
    """The tests of each of these files must run together, in their written order."""
    varies: bool = False
    """This is true if some tests had other names or outcomes in the second run."""

    def must_list(self, names: Iterable[str]) -> bool:
        """Return whether running these tests requires collecting the whole suite, not just them."""
        needs_order = not self.ordered_files.isdisjoint(map(file_of, names))
        return needs_order or self.varies or bool(self.results.errors)

    def bits_of(self, names: Iterable[str]) -> list[int]:
        """Return the bit of each dependency, and give a number to any that is new."""
        return [
            1 << self.dependency_numbers.setdefault(name, len(self.dependency_numbers))
            for name in names
        ]

    def seconds_of(self, names: Iterable[str]) -> float:
        """Return how long some tests took together, as far as that is known."""
        return sum(self.tests[name].seconds for name in names if name in self.tests)

    def changed_bits(self, changed: ChangedDependencies) -> int:
        """Return the bits of the dependencies that have changed."""
        names = [name for name in self.dependency_numbers if changed.has(name) or name == ANYTHING]
        return sum(self.bits_of(names))

    def edit_to(self, source: Files, suite: Suite, executor: SuiteExecutor) -> ProjectEdit | None:
        """Return the edit that leads from the cached files to these.

        Return None if a link, a file's mode or its role as source or test has changed, or if the
        store lacks an earlier file, as when it is on another branch.
        """
        old, new = self.source | self.test_files, source | suite.files
        before = {}
        for path in old.keys() | new.keys():
            old_file, new_file = old.get(path), new.get(path)
            is_moved = (path in self.test_files) != (path in suite.files)
            if old_file and new_file and (is_moved or old_file.executable != new_file.executable):
                return None
            if old_file != new_file and any(file and file.link for file in (old_file, new_file)):
                return None
            try:
                if old_file != new_file:
                    before[path] = executor.read(old_file.id) if old_file else None
            except Damage:
                return None
        test_paths = {*self.test_files, *suite.files}
        with_tests = set(map(file_of, self.results.tests))
        contents = executor.session.executor.contents(new)
        return ProjectEdit(
            contents, before, test_paths, with_tests, suite.entry, self.results.tests
        )

    def unaffected_tests(
        self, changed: ChangedDependencies, excluding: Collection[str] = ()
    ) -> set[str]:
        """Return the cached tests that depend on nothing that has changed.

        No test in `excluding` is returned, nor one whose file must keep its order and has an
        affected test.
        """
        shared = self.global_dependencies
        if ANYTHING in shared or not changed.names.isdisjoint(shared):
            return set()
        bits = self.changed_bits(changed)
        moved = sum(
            self.bits_of(n for n in [*self.dependency_numbers] if file_of(n) in changed.moved)
        )
        by_file = dict.fromkeys(changed.reading_lines, bits | moved)
        unaffected = {
            name
            for name, test in self.tests.items()
            if (path := file_of(name)) not in changed.paths
            and not test.dependencies & by_file.get(path, bits)
        }.difference(excluding)
        affected = self.results.tests.keys() - unaffected
        must_run = self.ordered_files.intersection(map(file_of, affected))
        return {name for name in unaffected if file_of(name) not in must_run}

    def affected_since(self, base: Bundle, executor: SuiteExecutor) -> AffectedTests | None:
        """Return the passing tests that the change from `base` to the candidate can affect.

        Return None if that cannot be told, as when the cached files are not the candidate's.
        """
        own = executor.candidate.bundle
        if (self.source, self.test_files, base.entry) != (own.body, own.derive, own.entry):
            return None
        at_base = CachedSuite(base.body, base.derive, self.results)
        edit = at_base.edit_to(own.body, Suite.of(own), executor)
        analysis = find_runner(own.carrier).dependency_analysis
        changed = analysis.changed_dependencies(edit) if analysis and edit else None
        if self.varies or not changed:
            return None
        names_a_definition = any(
            name.partition("::")[2][:1].isidentifier() for name in changed.names
        )
        if names_a_definition and not changed.must_list:
            # A test that only opened a module ran it in another process, where no line is traced.
            changed.names -= {name for name in changed.names if "::" not in name}
        unaffected = self.unaffected_tests(changed)
        affected = [name for name in self.results.having(PASSED) if name not in unaffected]
        return AffectedTests(affected, changed.must_list or not unaffected)

    def to_json(self) -> Json:
        """Return the form in which the index keeps this."""
        return {
            "source": plain(self.source),
            "derive": plain(self.test_files),
            "results": self.results.to_json(),
            "things": list(self.dependency_numbers),
            "tests": {
                name: [test.seconds, f"{test.dependencies:x}", test.note]
                for name, test in self.tests.items()
            },
            "everywhere": sorted(self.global_dependencies),
            "leaks": self.leaks.to_json(),
            "apart": sorted(self.ordered_files),
            "varies": self.varies,
        }

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Read back what `to_json` returned."""
        return cls(
            files_from_json(value["source"]),
            files_from_json(value["derive"]),
            Results.of(Trace(out=value["results"])) or Results(),
            {name: number for number, name in enumerate(value["things"])},
            {
                name: CachedTest(seconds, int(bits, 16), note)
                for name, (seconds, bits, note) in value["tests"].items()
            },
            set(value["everywhere"]),
            KnownLeaks.from_json(value["leaks"]),
            set(value["apart"]),
            value["varies"],
        )


def file_of(name: str) -> str:
    """Return the path of the file that a test's name starts with."""
    return name.partition("::")[0]


@dataclass
class RecordedTest:
    """The duration and dependencies of one test, as a run has just recorded them."""

    seconds: float
    dependencies: list[str]
    note: Json = None


@dataclass
class MergedRun:
    """One run of the whole suite, put together from the parts that ran and cached results."""

    results: Results
    parts: Sequence[RunResult] = ()
    tests: dict[str, RecordedTest] = field(default_factory=dict)
    """Only the tests that really ran are here."""
    global_dependencies: set[str] = field(default_factory=set)
    checksums: Counter[str] = field(default_factory=Counter)
    stretches: list[Stretch] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        parts: Sequence[RunResult],
        cached: CachedSuite,
        cached_tests: Collection[str],
        lists_suite: bool,
    ) -> Self | None:
        """Merge the parts of a run with the cached outcomes of the tests that it skipped.

        Return None unless every part has a complete answer. Parts come from workers, and so can
        hold anything. With `lists_suite`, the first part says which tests the suite has.
        """
        merged = cls(cached.results, parts)
        outcomes = {name: cached.results.outcome(name) for name in cached_tests}
        if not lists_suite:  # A run of a few tests says nothing of the killed ones.
            outcomes |= dict.fromkeys(cached.results.left_out, LEFT_OUT)
        try:
            for part in parts:
                if (results := part.results) is None:
                    return None
                if lists_suite and part is parts[0]:
                    merged.results = results
                elif results.errors:
                    return None
                outcomes |= {
                    name: outcome
                    for name, (outcome, _) in results.tests.items()
                    if outcome != UNRUN
                }
                merged._add(part.observations["dependencies"])
        except (TypeError, KeyError, IndexError, ValueError, AttributeError):
            return None
        tests = merged.results.tests.items()
        merged.results = replace(
            merged.results, tests={name: (outcomes.get(name, UNRUN), row[1]) for name, row in tests}
        )
        return merged

    def _add(self, recorded: RecordedDependencies) -> None:
        """Add the dependencies and the leaked state that one part recorded."""
        names = list(map(str, recorded["names"]))
        for name, (seconds, numbers, *note) in recorded["tests"].items():
            self.tests[name] = RecordedTest(float(seconds), [names[n] for n in numbers], *note)
        self.global_dependencies.update(map(str, recorded.get("everywhere", ())))
        self.checksums.update(recorded.get("checksums", {}))
        for tests, leaks in recorded.get("stretches", ()):
            if ran := [name for name in tests if name in self.tests]:
                self.stretches.append(Stretch(ran, {str(p): str(one) for p, one in leaks.items()}))

    def as_one_run(self) -> RunResult:
        """Return the result for the whole suite: the tests that ran, and the cached ones."""
        parts = self.parts
        return RunResult(
            self.results,
            {name: why for part in parts for name, why in part.explanations.items()},
            trace=Trace(out=self.results.to_json()),
            cpu_s=sum(part.cpu_s for part in parts),
            wall_s=max((part.wall_s for part in parts), default=0),
            load_s=max((part.load_s for part in parts), default=0),
        )


def update_cached_suite(
    cached: CachedSuite,
    bundle: Bundle,
    runs: Sequence[MergedRun],
    results: Sequence[Results],
    order_dependent: Mapping[str, bool],
) -> None:
    """Bring `cached` up to date, in place, with the two runs of a green click.

    `runs` has what each run recorded, and `results` its outcomes. `order_dependent` says of each
    test that depends on the order whether it passes alone. Tests that failed, varied or did not run
    are dropped from the cache.
    """
    first, second = runs
    suite = results[0]
    cached.source, cached.test_files, cached.results = bundle.body, bundle.derive, suite
    cached.ordered_files.update(map(file_of, order_dependent))
    cached.global_dependencies |= first.global_dependencies | second.global_dependencies
    # Code that ran differently in the two orders holds state, so it can affect any test.
    cached.global_dependencies |= {
        name
        for name in first.checksums | second.checksums
        if first.checksums[name] != second.checksums[name]
    }
    for name, recorded in first.tests.items():
        dependencies = set(recorded.dependencies)
        passes_alone = order_dependent.get(name, True)
        if not passes_alone:  # It needs other tests, so any change may affect it.
            dependencies.add(ANYTHING)
        cached.tests[name] = CachedTest(
            round(recorded.seconds, 4), sum(cached.bits_of(dependencies)), recorded.note
        )
    agreed = suite.agreed_with(results[1:])
    varying = {function_of(name) for name, row in suite.tests.items() if agreed[name] != row}
    cached.varies = bool(varying)
    cached.tests = {
        name: test
        for name, test in cached.tests.items()
        if suite.outcome(name) not in (FAILED, UNRUN, LEFT_OUT) and function_of(name) not in varying
    }
