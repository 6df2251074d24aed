"""Runners: one folder for each tool that runs a project's tests, behind one protocol.

To add a runner, make a folder whose `RUNNER` is a `Runner`, and add its name to `RUNNERS`. For a
tool that is run as a command, subclass `Tool` in `shared/tool.py`, which does most of the work.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from physics.core.bundle import Project
from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.execution.interpreters import Interpreter
from physics.runners.requests import RunReport, RunRequest, Source, TestFiles
from physics.runners.versions import ProjectFiles, Versions

if TYPE_CHECKING:
    from physics.execution.working_copy import Content, Link
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.pins import PinRequest, WrittenTest
    from physics.runners.shared.commands import Command
    from physics.runners.syntax import Language

RUNNERS = (
    "ava",
    "cargo",
    "command",
    "django",
    "go",
    "jest",
    "junit",
    "mocha",
    "node",
    "pytest",
    "several",
    "unittest",
    "vitest",
)
"""These folders each have a `RUNNER`. A name is also the `carrier` in bundle.yaml."""

GROUP = "physics.runners"
"""Another package adds a runner by an entry point in this group."""

AGAIN = "physics …"
"""In a runner's `first_step`, this stands for the command that the person ran."""

BUILD_S = 3600
"""A suite that compiles gets this many more seconds, since budgets are measured after a build."""


class Listing(NamedTuple):
    """A project's folder and the paths of its files, from which a runner detects its tests."""

    folder: Path
    files: Sequence[str]
    ignored: Collection[str]
    """These are the paths that git ignores, such as the output of a build."""
    is_asked: bool = False
    """This is true if the user named this runner."""


@dataclass(frozen=True)
class Choice:
    """A runner's first guess at a project's settings."""

    carrier: str
    entry: str
    project: Project
    reads: list[str]
    has_tests: bool = True
    """If false, this runner is chosen only where no other has any tests."""
    notes: Sequence[str] = ()
    ports: Sequence[int] = ()
    """The tests use servers on these ports of this machine."""


class Tools(NamedTuple):
    """The toolchain and installed packages that a runner has found on this machine."""

    machine: Json
    """This holds whatever the runner needs in a worker, where it is `Machine.tools`."""
    reads: Sequence[str] = ()
    """Tests may read these folders of the toolchain and of the installed packages."""
    marks: Sequence[str] = ()
    """When a file at or under one of these paths changes, nothing cached is used."""
    builds: bool = False
    """This is true if the tool compiles. The runner itself then enforces `Machine.most_s`."""

    def stamp(self) -> str:
        """Return a key that changes when the toolchain or an installed package does."""
        return hash_value("tools", [self.machine, *sorted(_file_stamps(sorted(set(self.marks))))])


class Runner:
    """The interface between physics and a tool that runs tests.

    A runner must have `detect` and `run`. Every other member has a safe default, which only makes
    physics run more tests or ask for a person more often. `get_ready`, `collect` and `run` are
    called in a confined worker. The others are called in the command's own process, and run none of
    the project's code, unless they say otherwise.
    """

    program: tuple[str, ...] = ()
    """The tool's command starts with these words."""
    includes: tuple[str, ...] = ()
    """In a folder, it runs all that these other runners would, so their suites need not run too."""
    takes_all_tests = False
    """This is true if it needs the test files of other runners too, as helpers or data."""
    is_by_command = False
    """This is true if each test is a whole command. `owns` then says which names belong to it."""
    finds_differences = False
    """This is true if `run` takes the instrument `differences`."""

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        """Return the settings for a project that uses this tool, or None for any other.

        `arguments` are those that the user gave for the tool's command.
        """
        return None

    def arguments(self, entry: Sequence[str]) -> list[str]:
        """Return the arguments for `run`, given the words of `entry` in bundle.yaml.

        Raise a `Refusal` if the entry is not a command of this tool.
        """
        return list(entry)

    def tools(self, arguments: Sequence[str], interpreter: Interpreter) -> Tools | None:
        """Find the toolchain and its packages, or raise a `Refusal` that names what is missing.

        None means that the runner needs nothing besides the interpreter.
        """
        return None

    def first_step(self, said: str, arguments: Sequence[str], interpreter: Interpreter) -> str:
        """Return a cause and a step for a suite that said this and passed no test, or ""."""
        return ""

    def locate(self, interpreter: Interpreter) -> Json:
        """Return how the project is installed on this machine, for `Machine.installation`.

        Unlike the result of `tools`, this is in no cache's key.
        """
        return {}

    def get_ready(self, source: Source, tests: TestFiles, copies: int) -> None:
        """Load the tool in a waiting worker. It may also make some `copies` of the source."""

    def collect(self, source: Source, tests: TestFiles) -> RunReport:
        """Return the names and identities of all the tests. By default, this runs them."""
        return self.run(source, tests, RunRequest())

    def run(self, source: Source, tests: TestFiles, request: RunRequest) -> RunReport:
        """Run the requested tests. Raise `Ended` if the tool does not finish."""
        raise NotImplementedError

    @property
    def languages(self) -> "Sequence[Language]":
        """Return the languages of the source. Without them, no mutants are made."""
        return ()

    @property
    def versions(self) -> Versions:
        """Return the object that runs an earlier version of a test on the current source."""
        return Versions()

    @property
    def dependency_analysis(self) -> "DependencyAnalysis | None":
        """Return the analysis of which tests a change affects. Without one, every test runs."""
        return None

    def same_tests(
        self, pairs: Collection[tuple[str, str]], then: ProjectFiles, now: ProjectFiles
    ) -> Mapping[str, str]:
        """Map each earlier name in some pairs to the first later one whose test checks the same.

        That test may have moved, or have other tests' code or data beside it. Nothing is run. Both
        snapshots have the same entry.
        """
        return {}

    def pin(self, request: "PinRequest") -> "WrittenTest":
        """Return a file of tests with one more, which expects one side of a difference.

        A runner that finds differences must have this. Nothing is run or written.
        """
        raise NotImplementedError

    def owns(self, name: str, arguments: Sequence[str]) -> bool:
        """Return whether a test belongs to this command, for a runner that `is_by_command`."""
        return False

    def runs_too(self, own: "Command", other: "Command") -> bool:
        """Return whether one of this runner's commands runs all that another in its folder does."""
        return other.last.words[0] in self.includes

    def links(self, machine: Json) -> "Mapping[str, Content | Link]":
        """Return the installed packages that a worker adds to its copy of the project, by path."""
        return {}

    def variables(self, machine: Json, place: Path, kept: Path) -> dict[str, str]:
        """Return the toolchain's environment variables, for a worker's copy in `place/project`.

        `machine` is the `Tools.machine` that was found. `kept` is a folder for caches that outlast
        the run.
        """
        return {}


def runner_names() -> list[str]:
    """Return the names of our own runners, and then those of other packages."""
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*RUNNERS, *sorted(entry_points(group=GROUP).names)]))


def is_a_runner(name: str) -> bool:
    """Return whether a carrier's name is a runner's."""
    return name in RUNNERS or name in runner_names()


def find_runner(name: str) -> Runner:
    """Return the runner of this name, or a plain `Runner` with the defaults if there is none."""
    runner = Runner()
    if name in RUNNERS:  # Searching the installed packages is slow.
        runner = import_module(f"{__name__}.{name}").RUNNER
    elif is_a_runner(name):
        from importlib.metadata import entry_points

        runner = entry_points(group=GROUP)[name].load()
    return runner


def anchored_pattern(path: str) -> str:
    """Return a pattern, in the syntax of .gitignore, that matches only this path."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _file_stamps(paths: list[str]) -> Iterator[str]:
    """Yield the path, size and modification time of each file at or under these paths.

    Tools keep their own caches in hidden folders, so those are skipped, but for pnpm's packages.
    The folders that are found are appended to `paths`.
    """
    for path in paths:  # The list grows as folders are found.
        with suppress(OSError):
            if not os.path.isdir(path):
                yield _file_stamp(path, os.stat(path))
                continue
            for entry in os.scandir(path):
                if not entry.is_dir(follow_symlinks=False):
                    yield _file_stamp(entry.path, entry.stat(follow_symlinks=False))
                elif entry.name == ".pnpm" or not entry.name.startswith("."):
                    paths.append(entry.path)


def _file_stamp(path: str, status: os.stat_result) -> str:
    """Return a file's path, size and modification time as one text."""
    return f"{path!a} {status.st_size} {status.st_mtime_ns}"
