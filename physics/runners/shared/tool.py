"""A runner for an outside tool, less the few things that are the tool's own."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from physics.core.errors import Refusal
from physics.execution.interpreters import Interpreter
from physics.execution.working_copy import Content, Link
from physics.runners import Runner, Tools
from physics.runners.requests import RunReport, RunRequest, Source, TestFiles
from physics.runners.shared.commands import Command, joined
from physics.runners.shared.jobs import Job, Report
from physics.runners.versions import Versions

if TYPE_CHECKING:
    from physics.runners.shared.identities import Named, Snapshot
    from physics.runners.shared.outline import Item
    from physics.runners.shared.vendored import Vendored


class Tool(Runner):
    """A subclass gives `program`, `detect`, `find` and `test`, and whatever else it has."""

    def find(self, command: Command, home: Path) -> Tools:
        """In the command: the toolchain and the dependencies, or a `Refusal`."""
        raise NotImplementedError

    def test(self, job: Job) -> Report:
        """In a worker: run the tool. Raise `job.ended(…)` if it gives no whole report."""
        raise NotImplementedError

    def settings(self, files: Mapping[str, bytes], command: Command) -> Mapping[str, bytes]:
        """What bears on every test, by the file that it is in."""
        return {}

    def beside(self, snapshot: "Snapshot", path: str) -> "Iterable[Item]":
        """What a file's tests can name in other files, with no import."""
        return ()

    def identities(
        self, snapshot: "Snapshot", tests: "Sequence[Named]", command: Command
    ) -> list[str] | None:
        """Return the tests' identities, or None if they follow from the tests' syntax."""
        return None

    def vendored(self, files: Mapping[str, bytes], derive: Collection[str]) -> "Vendored | None":
        """Return the packages of other people that lie among the project's files."""
        return None

    def needs_a_plain_run(self, files: Mapping[str, bytes], command: Command) -> bool:
        """Whether the suite can fail in a way that a watched run of it would not show."""
        return False

    def fitted(self, files: Mapping[str, Content | Link]) -> Mapping[str, bytes]:
        """Return new text for those files of earlier tests that `Versions.lenient` has marked."""
        return {}

    @cached_property
    def versions(self) -> "Versions":
        from physics.runners.shared.versions import OutlinedVersions

        return OutlinedVersions(self.languages)

    def arguments(self, entry: Sequence[str]) -> list[str]:
        if tuple(Command.of(entry).last.words[: len(self.program)]) != self.program:
            cause = f"the entry {joined(entry)!r} does not run `{' '.join(self.program)}`."
            raise Refusal(cause, f"Write it as in: `entry: {' '.join(self.program)}`.")
        return list(entry)

    def tools(self, arguments: Sequence[str], interpreter: Interpreter) -> Tools:
        return self.find(Command.of(arguments), Path(os.path.realpath(interpreter.home)))

    def collect(self, source: Source, tests: TestFiles) -> RunReport:
        """Subtests and rows are known only once they run."""
        from physics.runners.shared.running import ToolRun

        return ToolRun(self, source, tests, RunRequest()).listed()

    def run(self, source: Source, tests: TestFiles, request: RunRequest) -> RunReport:
        from physics.runners.shared.running import ToolRun

        return ToolRun(self, source, tests, request).finish()
