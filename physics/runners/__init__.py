"""Runners: one folder for each tool that runs a project's tests. Each has a `RUNNER`."""

import pkgutil
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol, cast

from physics.data.bundle import Project
from physics.data.encoding import Json
from physics.data.suite import Results
from physics.sandbox.interpreters import Interpreter

GROUP = "physics.runners"


class Listing(NamedTuple):
    """A project, as it lies."""

    folder: Path
    files: Sequence[str]
    ignored: Collection[str]
    """What git ignores, such as the things that a build leaves."""


@dataclass(frozen=True)
class Choice:
    """A first guess at a project's settings."""

    carrier: str
    entry: str
    project: Project
    reads: list[str]


class Source(NamedTuple):
    """In a worker: the code under test, in a folder that cannot be written."""

    folder: Path
    paths: Sequence[str]
    machine: Json
    """What `Runner.locate` found."""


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
    """More to do, by name: see `evaluators/suites/probes.py`. A runner may know only some."""


class Ran(NamedTuple):
    results: Results
    explanations: dict[str, str]
    """The tool's own words for each failure."""
    probed: Mapping[str, Json] = MappingProxyType({})
    """What came of each probe that the runner knows."""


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

    own = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    return list(dict.fromkeys([*own, *sorted(entry_points(group=GROUP).names)]))


def find_runner(name: str) -> Runner:
    """Our own are entry points too. Looking here first spares each worker a search of packages."""
    if name.isidentifier() and find_spec(f"{__name__}.{name}"):
        return cast(Runner, import_module(f"{__name__}.{name}").RUNNER)
    from importlib.metadata import entry_points

    return cast(Runner, entry_points(group=GROUP)[name].load())
