"""The runner for pytest.

`detect.py` guesses a project's settings, and `installs.py` finds how it is installed. In a worker,
`running.py` copies the project and has `launcher.py` start pytest, whose own process runs the
plugins in `inprocess/`. `messages.py` gives the shapes of what passes between them. Modules that a
worker does not need are imported only when they are used.
"""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from physics.execution.interpreters import Interpreter
from physics.runners import Choice, Listing, Runner, Tools
from physics.runners.pytest.entries import Entry
from physics.runners.pytest.messages import Installation
from physics.runners.pytest.running import PytestRun
from physics.runners.requests import RunReport, RunRequest, Source, TestFiles

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.pins import PinRequest, WrittenTest
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions


class Pytest(Runner):
    """Runs a Python project's tests with the pytest of the project's own environment."""

    program = ("pytest",)
    includes: tuple[str, ...] = ("django", "unittest")
    command_plugins: tuple[Path, ...] = ()
    """These define a plugin `Command`, which runs the entry in place of pytest's collection."""
    takes_all_tests = True
    """Any test file of another runner may be a helper or data for a Python test."""
    finds_differences = True

    @property
    def versions(self) -> "Versions":
        """Return the object that runs earlier versions of pytest's tests."""
        from physics.runners.pytest.versions import PytestVersions

        return PytestVersions()

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        """Return the analysis of which functions and files a change to Python code affects."""
        from physics.runners.pytest.dependencies import PytestDependencies

        return PytestDependencies()

    @property
    def languages(self) -> "list[Language]":
        """Return the description of Python, the only language that this runner mutates."""
        from physics.runners.pytest.language import PYTHON

        return [PYTHON]

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        """Guess the settings of a project with tests for this runner, or None."""
        from physics.runners.pytest.detect import detect

        return detect(project, arguments, self.program[0])

    def arguments(self, entry: Sequence[str]) -> list[str]:
        """Return the folder and arguments of this runner's command, or raise a `Refusal`."""
        return Entry.parse(entry, self.program[0]).to_arguments()

    def locate(self, interpreter: Interpreter) -> Installation:
        """Return how the project is installed in the interpreter's environment."""
        from physics.runners.pytest.installs import installation_of

        return installation_of(interpreter)

    def tools(self, arguments: Sequence[str], interpreter: Interpreter) -> Tools | None:
        """Find a sub-project's own environment and a build's compilers, if either is needed."""
        from physics.runners.pytest.installs import find_tools

        return find_tools(Entry.from_arguments(arguments).folder, interpreter)

    def first_step(self, said: str, arguments: Sequence[str], interpreter: Interpreter) -> str:
        """Return how to install a missing package, or to reach a database, if either is needed."""
        from physics.runners.pytest.first_steps import first_step

        folder = Entry.from_arguments(arguments).folder
        return first_step(said, folder, interpreter, self.program[0])

    def pin(self, request: "PinRequest") -> "WrittenTest":
        """Return a file of tests with one more, in the style of the tests that it has."""
        from physics.runners.pytest.pinning import write_test

        return write_test(request)

    def get_ready(self, source: Source, tests: TestFiles, copies: int) -> None:
        """Start the process that loads pytest, copy the project, and load the search."""
        PytestRun(source, tests, RunRequest()).get_ready(copies)
        import_module("physics.runners.pytest.differences.job")

    def collect(self, source: Source, tests: TestFiles) -> RunReport:
        """Return the names and identities of all the tests, without running them."""
        return PytestRun(source, tests, RunRequest(only_lists=True), self.command_plugins).finish()

    def run(self, source: Source, tests: TestFiles, request: RunRequest) -> RunReport:
        """Run the requested tests on a writable copy of the source."""
        run = PytestRun(source, tests, request, self.command_plugins)
        if "differences" in request.instruments:
            from physics.runners.pytest.differences.job import search

            return search(run, request.instruments["differences"])
        return run.finish()


RUNNER = Pytest()
