"""The runner for Vitest."""

import os
from collections.abc import Sequence
from pathlib import Path

from physics.runners.shared.commands import without
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.reports import filter_for, read_report
from physics.runners.shared.jobs import Job, Report

_MODES = ("run", "watch", "dev")
_FLAGS = ("-u", "--update", "-w", "--watch", "--run", "--ui", "--coverage", "--typecheck")
_OPTIONS = ("--reporter", "--outputFile", "--bail", "--retry", "--changed")
_OURS = (
    "--coverage.enabled=false",
    "--typecheck.enabled=false",
    "--bail=0",
    "--retry=0",
    "--allowOnly",
    "--passWithNoTests",
)


class Vitest(NodeTool):
    program, package = ("vitest",), "vitest"

    def in_script(self, words: Sequence[str]) -> list[str] | None:
        command = super().in_script(words)
        return (
            None if not command or {"bench", "typecheck"} & {*command} else without(command, _FLAGS)
        )

    def test(self, job: Job) -> Report:
        self.set_up(job)
        place = Path(os.environ["HOME"], "report.json")
        theirs = without(job.words[1:], (*_FLAGS, "--allowOnly", "--passWithNoTests"), _OPTIONS)
        theirs = theirs[1:] if theirs and theirs[0] in _MODES else theirs
        if chosen := filter_for(job):
            theirs = without(theirs, options=("-t", "--testNamePattern"))
        files = sorted({str(job.project / each.path) for each in job.wanted or ()})
        reporting = ["--reporter=json", "--reporter=dot", f"--outputFile.json={place}"]
        if job.wanted == []:
            return Report()
        place.unlink(missing_ok=True)
        done = job.call(["vitest", "run", *files, *theirs, *_OURS, *reporting, *chosen])
        return read_report(job, done, place)


RUNNER = Vitest()
