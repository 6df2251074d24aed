"""Runners: one folder for each tool that runs a project's tests. Each has a `RUNNER`.

`shared/` has what those for other languages than Python have in common.
"""

import pkgutil
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol, cast

from physics.core.bundle import Project
from physics.core.encoding import Json
from physics.core.test_results import Results
from physics.execution.interpreters import Interpreter

GROUP = "physics.runners"


class Listing(NamedTuple):
    """A project, as it lies."""

    folder: Path
    files: Sequence[str]
    ignored: Collection[str]
    """What git ignores, such as the things that a build leaves."""
    is_asked: bool = False
    """The user named this runner."""


@dataclass(frozen=True)
class Choice:
    """A first guess at a project's settings."""

    carrier: str
    entry: str
    project: Project
    reads: list[str]
    has_tests: bool = True
    """If not, it is chosen only where no other runner has any."""
    notes: Sequence[str] = ()


class Tools(NamedTuple):
    """What a runner's `tools(arguments, interpreter)`, if it has one, finds on this machine."""

    machine: Json
    """A worker gets it as `Source.machine["tools"]`."""
    reads: Sequence[str] = ()
    """Where the toolchain and the installed dependencies lie."""
    marks: Sequence[str] = ()
    """When a file at or under one of these changes, nothing cached is used."""
    builds: bool = False
    """It compiles, which has time of its own. The runner then holds the tests to `most_s`."""


class Source(NamedTuple):
    """In a worker: the code under test, in a folder that cannot be written."""

    folder: Path
    paths: Sequence[str]
    machine: Json
    """What `Runner.locate` found. With `Tools`, `kept` is a folder that outlasts the command."""


class TestFiles(NamedTuple):
    """In a worker: the tests with their helpers and data, by their paths in the source's folder."""

    paths: Sequence[str]
    arguments: Sequence[str]


@dataclass(frozen=True)
class Only:
    """Which tests to run."""

    names: Sequence[str] | None = None
    """None for all. The name of a file stands for loading it."""
    places: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """Where to find those of them whose names may differ in this run."""
    out: Sequence[str] = ()
    """Those that were killed."""
    probes: Mapping[str, Json] = field(default_factory=dict)
    """More to do, by name: see `project/runs/instrumentation.py`. A runner may know only some."""

    @property
    def stands_for_all(self) -> bool:
        """If so, a tool that fails though no test does has failed the suite."""
        return self.names is None or "touch" in self.probes


class Ran(NamedTuple):
    results: Results
    explanations: dict[str, str]
    """The tool's own words for each failure."""
    probed: Mapping[str, Json] = MappingProxyType({})
    """What came of each probe that the runner knows."""
    seconds: Mapping[str, float] = MappingProxyType({})
    """How long each test took, of those that passed. A runner may time files or commands too."""


class Runner(Protocol):
    """The first three methods run in the command, and run none of the project's code.

    The last two run in a confined worker. They raise `Ended` if the tool did not get through.
    """

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        """Which files are tests and which are source; None if this tool is not the project's."""

    def arguments(self, entry: Sequence[str]) -> list[str]:
        """Those of the command in `entry`, or a `Refusal`."""

    def locate(self, interpreter: Interpreter) -> Json:
        """What a worker must know of this machine, or a `Refusal` that names what is missing."""

    def collect(self, source: Source, tests: TestFiles) -> Ran:
        """The names and identities of the tests, with none of them run."""

    def run(self, source: Source, tests: TestFiles, only: Only) -> Ran: ...


def anchored(path: str) -> str:
    """A pattern that matches just this path."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)


def runner_names() -> list[str]:
    """The folders here, then the entry points of other packages."""
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*own_runners(), *sorted(entry_points(group=GROUP).names)]))


@cache
def own_runners() -> list[str]:
    folders = (module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)
    return [name for name in folders if name != "shared"]


def is_a_runner(name: str) -> bool:
    return name in own_runners() or name in runner_names()


def find_runner(name: str) -> Runner:
    """Our own are entry points too. Looking here first spares each worker a search of packages."""
    if name in own_runners():
        return cast(Runner, import_module(f"{__name__}.{name}").RUNNER)
    from importlib.metadata import entry_points

    return cast(Runner, entry_points(group=GROUP)[name].load())
