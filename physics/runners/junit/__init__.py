"""The runner for any command that writes JUnit XML. Its entry is `junit REPORT COMMAND…`."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from physics.core.bundle import Project
from physics.core.errors import Refusal
from physics.runners import Choice, Listing, Tools
from physics.runners.shared.choosing import TEST_PATTERNS
from physics.runners.shared.commands import Command, entry_for
from physics.runners.shared.finding import installed_with, path_with, program
from physics.runners.shared.hangs import CommandWatch
from physics.runners.shared.jobs import Job, Report
from physics.runners.shared.tool import Tool

_HINT = "Give the report's path, and then the command, as in:\n  physics adopt --runner junit -- {}"
_EXAMPLE = "target/surefire-reports mvn --offline test"


class JUnit(Tool):
    program = ("junit",)

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        if not project.is_asked:
            return None
        report = self.arguments(words := [*self.program, *arguments])[1]
        body = ["*", "!.env*", f"!/{report.rstrip('/')}", f"!/{report.rstrip('/')}/**"]
        return Choice(
            "junit", entry_for([("", words)]), Project(body, [*TEST_PATTERNS, *body[2:]]), []
        )

    def arguments(self, entry: Sequence[str]) -> list[str]:
        words = Command.of(super().arguments(entry)).last.words
        if len(words) < 3 or shutil.which(words[1]) or words[1].startswith("-"):
            raise Refusal("The runner junit needs a report and a command.", _HINT.format(_EXAMPLE))
        if (
            os.path.isabs(words[1])
            or ".." in words[1].split("/")
            or os.path.normpath(words[1]) == "."
        ):
            cause = f"The report, {words[1]}, is not inside the folder that the command runs in."
            raise Refusal(cause, "Have it written there, and give its path from there.")
        return list(entry)

    def find(self, command: Command, home: Path) -> Tools:
        steps = [*command.before, command.last._replace(words=command.last.words[2:])]
        found = [program(step.words[0]) for step in steps if "/" not in step.words[0]]
        reads = [path for each in found for path in (each, *installed_with(each))]
        return Tools([os.path.dirname(each) for each in found], reads, found)

    def test(self, job: Job) -> Report:
        from physics.runners.junit.report import read_reports

        job.variables["PATH"] = path_with(*job.machine)
        job.prepare()
        pattern = job.words[1] + "/**/*.xml" * (not re.search(r"\.xml$|\*", job.words[1]))
        for stale in job.folder.glob(pattern):
            stale.unlink()
        name, started = " ".join(job.words[2:]), monotonic()
        done = job.call(job.words[2:], watch=CommandWatch(name, job.timeouts))
        if done.hung:
            raise job.stopped(done)
        alone = job.folder / job.words[1]
        files = [alone] if alone.is_file() else sorted(job.folder.glob(pattern))
        report = read_reports(job, done, files)
        report.seconds[name] = monotonic() - started
        return report


RUNNER = JUnit()
