"""The runner for Vitest."""

import os
import shlex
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
        from physics.runners.shared.javascript.hangs import REPORTER, PatientRun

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
        totals, run = self.totals(job), PatientRun(job)
        switches = [
            *_switch("coverage", totals.coverage, is_asked=totals.coverage_flag),
            *_switch("typecheck", totals.types, is_asked=totals.types_flag),
        ]
        if totals.types:
            switches.append(f"--typecheck.checker={_checker(totals.checker, job)}")
        reporting.append(f"--reporter={REPORTER}")
        done = run.call(["vitest", "run", *files, *theirs, *switches, *_OURS, *reporting, *chosen])
        return run.told(read_report(job, done, place))


def _checker(program: str, job: Job) -> Path:
    """Vitest has its checker keep notes among Vitest's own files, which cannot be written here."""
    notes, place = job.project.parent / "types.tsbuildinfo", job.project.parent / "checker"
    own = f"--incremental --tsBuildInfoFile {shlex.quote(str(notes))}"
    place.write_text(f'#!/bin/sh\nexec {shlex.quote(program)} "$@" {own}\n')
    place.chmod(0o755)
    notes.unlink(missing_ok=True)
    return place


def _switch(option: str, is_allowed: bool, *, is_asked: bool) -> list[str]:
    """What is allowed, and the script does not ask for, is left to the project's settings."""
    if not is_allowed:
        return [f"--{option}.enabled=false"]
    return [f"--{option}.enabled=true"] * is_asked


RUNNER = Vitest()
