"""The runner for pytest. `guest/` runs under the project's own interpreter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from physics.data.encoding import Json
from physics.data.errors import Refusal
from physics.runners import Choice, Listing, Only, Ran, Source, TestFiles
from physics.runners.pytest.running import PytestRun
from physics.sandbox.interpreters import Interpreter

if TYPE_CHECKING:
    from physics.runners.footprints import Footprints
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions


class Pytest:
    @property
    def versions(self) -> "Versions":
        from physics.runners.pytest.versions import PytestVersions

        return PytestVersions()

    @property
    def footprints(self) -> "Footprints":
        from physics.runners.pytest.footprints import PytestFootprints

        return PytestFootprints()

    @property
    def languages(self) -> "list[Language]":
        from physics.runners.pytest.language import PYTHON

        return [PYTHON]

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        from physics.runners.pytest.detect import detect

        return detect(project, arguments)

    def arguments(self, entry: Sequence[str]) -> list[str]:
        if entry[0] != "pytest":
            cause = f"the entry {' '.join(entry)!r} does not start with `pytest`."
            raise Refusal(cause, "Write it as in: `entry: pytest --doctest-modules`.")
        return list(entry[1:])

    def locate(self, interpreter: Interpreter) -> Json:
        interpreter.require_fit("pytest")
        folders, modules = interpreter.editable()
        compiled = {path: at for copy in interpreter.copies for path, at in copy.compiled.items()}
        return {"folders": folders, "modules": modules, "compiled": compiled}

    def collect(self, source: Source, tests: TestFiles) -> Ran:
        return PytestRun(source, tests, Only(), runs=False).finish()

    def run(self, source: Source, tests: TestFiles, only: Only) -> Ran:
        return PytestRun(source, tests, only, runs=True).finish()


RUNNER = Pytest()
