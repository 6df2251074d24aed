"""The runner for Jest."""

import os
from collections.abc import Sequence
from pathlib import Path

from physics.runners.shared.commands import without
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.reports import filter_for, read_report
from physics.runners.shared.jobs import Job, Report

_FLAGS = (
    *("-u", "--updateSnapshot", "--watch", "--watchAll", "-o", "--onlyChanged", "-b", "--bail"),
    *("--coverage", "--collectCoverage", "--passWithNoTests", "--ci", "--json"),
)
_OURS = ("--ci", "--json", "--bail=0", "--watchman=false", "--passWithNoTests")


class Jest(NodeTool):
    program, package = ("jest",), "jest"

    def in_script(self, words: Sequence[str]) -> list[str] | None:
        command = super().in_script(words)
        return command and without(command, _FLAGS)

    def test(self, job: Job) -> Report:
        from physics.runners.shared.javascript.hangs import REPORTER, PatientRun

        self.set_up(job)
        place = Path(os.environ["HOME"], "report.json")
        theirs = without(job.words[1:], _FLAGS, ("--outputFile", "--cacheDirectory"))
        if chosen := filter_for(job):
            theirs = without(theirs, options=("-t", "--testNamePattern"))
        places = [f"--outputFile={place}", f"--cacheDirectory={job.project.parent / 'cache'}"]
        files = sorted({str(job.project / each.path) for each in job.wanted or ()})
        if job.wanted == []:
            return Report()
        place.unlink(missing_ok=True)
        by_path = ["--runTestsByPath", *files] if files else []
        totals, run = self.totals(job), PatientRun(job)
        coverage = ["--coverage"] * totals.coverage_flag + ["--coverage=false"] * (
            not totals.coverage
        )
        reporting = ["--reporters=default", f"--reporters={REPORTER}"]
        done = run.call(
            ["jest", *theirs, *reporting, *coverage, *_OURS, *places, *chosen, *by_path]
        )
        return run.told(read_report(job, done, place))


RUNNER = Jest()
