"""What is remembered of a suite's last green click: each test's outcome, and what it touched."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from physics.core.bundle import Bundle, Files, files_from_json
from physics.core.encoding import Json, plain
from physics.core.errors import Damage
from physics.core.test_results import PASSED, Results
from physics.core.trace import Trace
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.runners import find_runner
from physics.runners.dependencies import ANYTHING, ChangedDependencies, ProjectEdit


class CachedTest(NamedTuple):
    """Of a test whose result holds while what it touched stays as it is."""

    seconds: float
    dependencies: int
    """A bit for each of the memory's things."""
    note: Json
    """The runner's own."""


class AffectedTests(NamedTuple):
    tests: list[str]
    while_loading: bool
    """Changed lines may run before any test does."""
    parts: Sequence[Sequence[str]] = ()
    """The same tests, for several cores."""


@dataclass
class CachedSuite:
    source: Files = field(default_factory=dict)
    test_files: Files = field(default_factory=dict)
    results: Results = field(default_factory=Results)
    dependency_numbers: dict[str, int] = field(default_factory=dict)
    """Each with its number."""
    tests: dict[str, CachedTest] = field(default_factory=dict)
    global_dependencies: set[str] = field(default_factory=set)
    """Things that bear on every test."""
    leaks: set[str] = field(default_factory=set)
    """Where tests have been seen to leave state, with no harm."""
    ordered_files: set[str] = field(default_factory=set)
    """Files whose tests must run together, as they are written."""
    varies: bool = False
    """Some tests had other names or outcomes in the second run."""

    def must_list(self, names: Iterable[str]) -> bool:
        """Whether these tests can be run only with the whole suite loaded."""
        is_apart = not self.ordered_files.isdisjoint(map(file_of, names))
        return is_apart or self.varies or bool(self.results.errors)

    def bits_of(self, things: Iterable[str]) -> list[int]:
        return [
            1 << self.dependency_numbers.setdefault(thing, len(self.dependency_numbers))
            for thing in things
        ]

    def dependencies_in(self, bits: int) -> list[str]:
        return [
            thing for thing, bit in zip(self.dependency_numbers, f"{bits:b}"[::-1]) if bit == "1"
        ]  # noqa: B905

    def edit_to(self, source: Files, suite: Suite, tests: SuiteExecutor) -> ProjectEdit | None:
        """None if more than files' contents has changed, or another branch has the earlier ones."""
        old, new, before = self.source | self.test_files, source | suite.files, {}
        for path in old.keys() | new.keys():
            then, file = old.get(path), new.get(path)
            is_moved = (path in self.test_files) != (path in suite.files)
            if then and file and (is_moved or then.executable != file.executable):
                return None
            if then != file and any(each and each.link for each in (then, file)):
                return None
            try:
                if then != file:
                    before[path] = tests.read(then.id) if then else None
            except Damage:
                return None
        derive, with_tests = {*self.test_files, *suite.files}, set(map(file_of, self.results.tests))
        return ProjectEdit(
            tests.session.executor.contents(new), before, derive, with_tests, suite.entry
        )

    def unaffected_tests(self, altered: ChangedDependencies, but: Collection[str] = ()) -> set[str]:
        """The tests that touch nothing of it."""
        if ANYTHING in self.global_dependencies or not altered.names.isdisjoint(
            self.global_dependencies
        ):
            return set()
        bits = sum(
            self.bits_of([t for t in self.dependency_numbers if altered.has(t) or t == ANYTHING])
        )
        spared = {
            name
            for name, known in self.tests.items()
            if not (known.dependencies & bits or file_of(name) in altered.paths or name in but)
        }
        together = self.ordered_files & {
            file_of(name) for name in self.results.tests.keys() - spared
        }
        return {name for name in spared if file_of(name) not in together}

    def affected_since(self, then: Bundle, tests: SuiteExecutor) -> AffectedTests | None:
        """The tests that the change since a bundle reaches, if this is the candidate's memory."""
        now = tests.candidate.bundle
        if (self.source, self.test_files, then.entry) != (now.body, now.derive, now.entry):
            return None
        change = CachedSuite(then.body, then.derive, self.results).edit_to(
            now.body, Suite.of(now), tests
        )
        dependency_analysis = find_runner(now.carrier).dependency_analysis
        altered = (
            dependency_analysis.changed_dependencies(change)
            if dependency_analysis and change
            else None
        )
        if self.varies or not altered:
            return None
        if not altered.must_list and any(
            t.partition("::")[2][:1].isidentifier() for t in altered.names
        ):
            # A test that only opened a module ran it in another process, where nothing is watched.
            altered.names -= {thing for thing in altered.names if "::" not in thing}
        spared = self.unaffected_tests(altered)
        reached = [name for name in self.results.having(PASSED) if name not in spared]
        return AffectedTests(reached, altered.must_list or not spared)

    def to_json(self) -> Json:
        return {
            "source": plain(self.source),
            "derive": plain(self.test_files),
            "results": self.results.to_json(),
            "things": list(self.dependency_numbers),
            "tests": {n: [k.seconds, f"{k.dependencies:x}", k.note] for n, k in self.tests.items()},
            **{key: sorted(getattr(self, key)) for key in ("everywhere", "left", "apart")},
            "varies": self.varies,
        }

    @classmethod
    def from_json(cls, value: Json) -> Self:
        return cls(
            files_from_json(value["source"]),
            files_from_json(value["derive"]),
            Results.of(Trace(out=value["results"])) or Results(),
            {thing: number for number, thing in enumerate(value["things"])},
            {
                n: CachedTest(s, int(bits, 16), note)
                for n, (s, bits, note) in value["tests"].items()
            },
            set(value["everywhere"]),
            set(value["left"]),
            set(value["apart"]),
            value["varies"],
        )


def file_of(name: str) -> str:
    return name.partition("::")[0]
