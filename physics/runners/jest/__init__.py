"""The runner for Jest."""

import os
from collections.abc import Sequence
from pathlib import Path

from physics.runners.shared.commands import without_options
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.reports import name_filter_for, read_report
from physics.runners.shared.jobs import Job, Report

_REMOVED_FLAGS = (
    *("-u", "--updateSnapshot", "--watch", "--watchAll", "-o", "--onlyChanged", "-b", "--bail"),
    *("--coverage", "--collectCoverage", "--passWithNoTests", "--ci", "--json"),
)
_ADDED_FLAGS = ("--ci", "--json", "--bail=0", "--watchman=false", "--passWithNoTests")


class Jest(NodeTool):
    """Runs Jest with its JSON reporter."""

    program = ("jest",)
    package = "jest"

    def command_in(self, words: Sequence[str]) -> list[str] | None:
        """Return the Jest command in a script's words, without flags such as `--watch`, or None."""
        command = super().command_in(words)
        return command and without_options(command, _REMOVED_FLAGS)

    def test(self, job: Job) -> Report:
        """Run Jest on the job's selected tests, and return the results from its JSON report."""
        from physics.runners.shared.javascript.hangs import REPORTER, MonitoredRun

        self.set_up(job)
        if job.selected == []:
            return Report()
        report_file = Path(os.environ["HOME"], "report.json")
        report_file.unlink(missing_ok=True)
        words = [
            "jest",
            *without_options(job.words[1:], _REMOVED_FLAGS, ("--outputFile", "--cacheDirectory")),
        ]
        if name_filter := name_filter_for(job):
            words = without_options(words, options=("-t", "--testNamePattern"))
        words += ["--reporters=default", f"--reporters={REPORTER}"]
        checks = self.suite_checks(job)
        if checks.coverage_flag:
            words.append("--coverage")
        if not checks.coverage:
            words.append("--coverage=false")
        words += [*_ADDED_FLAGS, f"--outputFile={report_file}"]
        words += [f"--cacheDirectory={job.project.parent / 'cache'}", *name_filter]
        if files := sorted({str(job.project / test.path) for test in job.selected or ()}):
            words += ["--runTestsByPath", *files]
        run = MonitoredRun(job)
        completed = run.call(words)
        return run.amend(read_report(job, completed, report_file))


RUNNER = Jest()
