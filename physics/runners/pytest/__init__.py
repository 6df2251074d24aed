"""The runner for pytest. `inprocess/` runs under the project's own interpreter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.execution.interpreters import Interpreter
from physics.runners import Choice, Listing, Runner, Tools
from physics.runners.pytest.entries import Entry
from physics.runners.pytest.running import PytestRun
from physics.runners.requests import RunReport, RunRequest, Source, TestFiles

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions


class Pytest(Runner):
    takes_all_tests = True
    """Among several runners, any file of tests may be a helper or data for this one."""

    @property
    def versions(self) -> "Versions":
        from physics.runners.pytest.versions import PytestVersions

        return PytestVersions()

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        from physics.runners.pytest.dependencies import PytestFootprints

        return PytestFootprints()

    @property
    def languages(self) -> "list[Language]":
        from physics.runners.pytest.language import PYTHON

        return [PYTHON]

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        from physics.runners.pytest.detect import detect

        return detect(project, arguments)

    def arguments(self, entry: Sequence[str]) -> list[str]:
        return Entry.of(entry).packed()

    def locate(self, interpreter: Interpreter) -> Json:
        from physics.runners.pytest.installs import located

        return located(interpreter)

    def tools(self, arguments: Sequence[str], interpreter: Interpreter) -> Tools | None:
        from physics.runners.pytest.installs import tools_for

        return tools_for(Entry.unpacked(arguments).folder, interpreter)

    def collect(self, source: Source, tests: TestFiles) -> RunReport:
        return PytestRun(source, tests, RunRequest(only_lists=True)).finish()

    def run(self, source: Source, tests: TestFiles, request: RunRequest) -> RunReport:
        return PytestRun(source, tests, request).finish()


RUNNER = Pytest()
