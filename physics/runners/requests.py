"""What a runner is asked to do, and what it reports back. All of it passes to a worker as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NotRequired, Self, TypedDict

from physics.core.encoding import Json
from physics.core.test_results import Results, function_of
from physics.runners.timeouts import Timeouts


class Tracing(TypedDict):
    """A request to record which lines of the source each test runs."""

    lines: Mapping[str, Sequence[int]]
    """These lines are traced in every test. The keys are paths."""
    tests: Sequence[str]
    """In these tests, every line of the source is traced."""
    loading: bool
    """If true, the lines that run as modules load are recorded too, under the empty name."""
    only_if_cheap: NotRequired[bool]
    """If true, the runner traces nothing unless that costs the run almost no time."""


class Awareness(TypedDict):
    """A request, made with `Tracing`, to note where the source checks whether it is under test."""

    tests: Sequence[str]
    """These are the paths of the tests and their helpers."""
    hide: bool
    """If true, the source is shown what it would see outside a test."""


class DependencyRecording(TypedDict):
    """A request to record what each test depends on, and to leave out the cached tests."""

    skip: Sequence[tuple[str, Json]]
    """These tests are listed but not run. Each has the note that the runner once gave for it."""
    files: Sequence[str]
    """These files have the tests that are not skipped."""
    first: Sequence[str]
    """These tests run first."""
    backwards: bool
    """If true, the whole order is reversed."""
    apart: Sequence[str]
    """The tests of these files keep their order even then."""
    stretches: Mapping[str, int] | None
    """Unless this is None, leaked state is recorded. A test that is here is to be in one stretch
    with those that have the same number, and with no others."""


class MutantRequest(TypedDict):
    """One mutant: the edits that make it, the tests to run on it, and the time that they have."""

    edits: Sequence[Sequence[Json]]
    tests: Sequence[str]
    seconds: float


class Mutation(TypedDict):
    """A request to run tests on some mutants. The runner starts on none after `seconds`."""

    mutants: Sequence[MutantRequest]
    until_caught: bool
    """If true, a mutant's tests stop at the first that fails."""
    seconds: float


class DifferenceSearch(TypedDict):
    """A request to search for differences from a base, in place of running the tests.

    The search starts from the tests that the request names.
    """

    effort: str
    """This is an `Effort`."""
    base_files: Mapping[str, str | None]
    """Each changed file has its content at the base in base64, or None if it is new."""
    renames: Sequence[Json]
    pinning: Sequence[str]
    """These tests fail at the base, so the differences that they show are meant."""


class UseRecording(TypedDict):
    """A request to write down how the tests use the project."""

    words: Sequence[str]
    """Tests that have these names in them are preferred."""
    first: Sequence[str]
    """These tests are recorded in any case."""
    most_tests: int


class Instruments(TypedDict, total=False):
    """What a run should record besides outcomes. A runner ignores those that it does not have."""

    tracing: Tracing
    awareness: Awareness
    dependencies: DependencyRecording
    mutation: Mutation
    differences: DifferenceSearch
    uses: UseRecording
    """A runner asks this of itself, as the first step of a search for differences."""
    missing_resources: bool
    """If true, each file, variable or host that a test asks for and does not get is recorded."""
    terse: bool
    """If true, nobody will ask why a test failed, so the runner need not work that out."""


class TracedLines(TypedDict, total=False):
    """What one test ran. `project/runs/results.py` gives the fields of each row."""

    seconds: float
    lines: Mapping[str, Sequence[int]]
    returns: Sequence[Sequence[Json]]
    calls: Sequence[Sequence[Json]]
    children: bool


class AwarenessFound(TypedDict):
    """The places where the source checked whether it was under test."""

    checks: Sequence[Sequence[Json]]
    plugin: bool
    """This is true if the project is a plugin of its own test runner, and so may know of it."""


class RecordedDependencies(TypedDict, total=False):
    """What the tests depended on. `runners/dependencies.py` says how a dependency is named."""

    names: Sequence[str]
    """This lists every dependency. The rows of `tests` refer to them by position."""
    tests: Mapping[str, Sequence[Json]]
    """Each test that ran has a row: its seconds, the positions of its dependencies, and any
    note."""
    everywhere: list[str]
    """Every test has these dependencies, such as code that ran as modules loaded."""
    checksums: Mapping[str, int]
    """Each dependency has a checksum of which tests used it and how often. If another order gives
    another checksum, some test uses state that an earlier one leaked."""
    stretches: Sequence[tuple[Sequence[str], Mapping[str, str]]]
    """Each row has some tests that ran one after another, and the places in which they leaked
    state, each with a digest of the change. The words that code could name a place by follow a
    colon. `*` is a place that cannot be seen."""


class Observations(TypedDict, total=False):
    """What the instruments recorded, each under the key that asked for it."""

    tracing: Mapping[str, TracedLines]
    awareness: AwarenessFound
    dependencies: RecordedDependencies
    mutation: Sequence[dict[str, str]]
    """Each mutant that there was time for has the outcomes of the tests that did not pass.
    The list is empty if these tests need a plain run for each mutant."""
    differences: Json
    """This has the fields of a `Searched`."""
    missing_resources: Sequence[Sequence[Json]]
    """Each row has who asked, the kind of resource, its name, and whether the source asked."""
    needs_a_plain_run: bool
    """The suite has a threshold, as of coverage, that only a run with no instruments can judge."""


@dataclass(frozen=True)
class RunRequest:
    """Which of a suite's tests to run, and what to record."""

    names: Sequence[str] | None = None
    """None stands for all the tests. The name of a file stands for loading that file."""
    places: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """A named test that may have another name in this run is found here, by its function and its
    position among that function's cases. The function may be in another file. The result is
    reported under the name that was asked for."""
    killed: Sequence[str] = ()
    """These tests are listed and never run, because they were killed or left out."""
    instruments: Instruments = field(default_factory=Instruments)
    only_lists: bool = False
    """If true, only the tests' names and identities are wanted."""
    announces_failures: bool = False
    """If true, the runner may print each failure as soon as it happens."""
    is_lenient: bool = False
    """If true, these are earlier tests, and what no longer compiles may be left out of them."""

    @property
    def stands_for_all(self) -> bool:
        """Return whether this run stands for the whole suite: it runs all but any cached tests.

        If so, the suite has failed when the tool fails, even though no test does.
        """
        return self.names is None or "dependencies" in self.instruments

    def function_for(self, name: str) -> str:
        """Return the name that a requested test's function, or a file, has in this run."""
        return self.places[name][0] if name in self.places else function_of(name)

    def explain_unloaded(self, errors: Mapping[str, str]) -> dict[str, str]:
        """Return why each requested test could not run, where `errors` has that by another name.

        `errors` has the messages of functions and files, by the names that they have in this run.
        """
        found = {}
        for name in self.names or ():
            function = self.function_for(name)
            path = function.partition("::")[0]
            if function in errors:
                found[name] = errors[function]
            elif path in errors and path != name.partition("::")[0]:
                found[name] = errors[path]
        return found

    def to_json(self) -> dict[str, Json]:
        """Return the request as a carrier's `given`, with the keys that the manual promises."""
        return {
            "only": self.names,
            "places": self.places,
            "out": self.killed,
            "instruments": self.instruments,
            "runs": not self.only_lists,
            "tells": self.announces_failures,
            **({"lenient": True} if self.is_lenient else {}),
        }

    @classmethod
    def from_json(cls, given: Json) -> Self:
        """Return the request that `to_json` wrote into a carrier's `given`."""
        selection = given["only"], given["places"], given["out"], given["instruments"]
        return cls(*selection, not given["runs"], given["tells"], given.get("lenient", False))


@dataclass(frozen=True)
class Machine:
    """What a worker must know of this machine to run a project's tests. It is in no trace."""

    python: str
    """This is the path of the project's interpreter."""
    timeouts: Timeouts
    most_s: float
    """The whole suite has this many seconds, apart from compiling."""
    tools: Json = None
    """This is what `Runner.tools` found."""
    installation: Json = None
    """This is what `Runner.locate` found."""
    build_cache: str = ""
    """This folder outlasts the command. Only a runner that has `tools` is given one."""
    copies: str = ""
    """This folder comes with the build cache, and has no hidden folder in its path."""
    bytecode: str = ""
    """This folder for compiled Python outlasts the command. It is empty if the run may use none."""
    reads: Sequence[str] = ()
    """Tests read these paths of the project in place, and no snapshot has them."""
    linked: Mapping[str, str] = field(default_factory=dict)
    """This maps each relative path of `needs.reads` to its real location."""

    def to_json(self) -> Json:
        """Return the fields as plain values."""
        return {**vars(self), "timeouts": list(self.timeouts)}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the `Machine` whose fields `to_json` gave as plain values."""
        return cls(**{**value, "timeouts": Timeouts(*value["timeouts"])})


class Source(NamedTuple):
    """The code under test as a worker gets it, in a folder that cannot be written."""

    folder: Path
    paths: Sequence[str]
    machine: Machine


class TestFiles(NamedTuple):
    """The paths of the tests, helpers and data in the source's folder, and the tool's arguments."""

    paths: Sequence[str]
    arguments: Sequence[str]


@dataclass(frozen=True)
class RunReport:
    """What a runner saw in one run."""

    results: Results
    explanations: dict[str, str] = field(default_factory=dict)
    """This has the tool's own message for each failure."""
    observations: Observations = field(default_factory=Observations)
    seconds: Mapping[str, float] = field(default_factory=dict)
    """This says how long each passing test took. A runner may time files or commands too."""
