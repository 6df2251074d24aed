"""The runner for Vitest."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from physics.runners.shared.commands import without_options
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.reports import name_filter_for, read_report
from physics.runners.shared.jobs import Job, Report

_MODES = ("run", "watch", "dev")
_REMOVED_FLAGS = ("-u", "--update", "-w", "--watch", "--run", "--ui", "--coverage", "--typecheck")
_REMOVED_OPTIONS = ("--reporter", "--outputFile", "--bail", "--retry", "--changed")
_ADDED_FLAGS = ("--bail=0", "--retry=0", "--allowOnly", "--passWithNoTests")


class Vitest(NodeTool):
    """Runs Vitest once, with its JSON reporter."""

    program = ("vitest",)
    package = "vitest"

    def command_in(self, words: Sequence[str]) -> list[str] | None:
        """Return the Vitest command in a script's words, or None if they run no Vitest tests.

        Flags such as `--watch` and `--coverage` are removed.
        """
        command = super().command_in(words)
        if not command or {"bench", "typecheck"} & {*command}:
            return None
        return without_options(command, _REMOVED_FLAGS)

    def test(self, job: Job) -> Report:
        """Run Vitest on the job's selected tests, and return the results from its JSON report."""
        from physics.runners.shared.javascript.hangs import REPORTER, MonitoredRun

        self.set_up(job)
        if job.selected == []:
            return Report()
        report_file = Path(os.environ["HOME"], "report.json")
        report_file.unlink(missing_ok=True)
        words = without_options(
            job.words[1:], (*_REMOVED_FLAGS, "--allowOnly", "--passWithNoTests"), _REMOVED_OPTIONS
        )
        if words and words[0] in _MODES:
            words = words[1:]
        if name_filter := name_filter_for(job):
            words = without_options(words, options=("-t", "--testNamePattern"))
        checks = self.suite_checks(job)
        words += _feature_flag("coverage", checks.coverage, is_asked=checks.coverage_flag)
        words += _feature_flag("typecheck", checks.types, is_asked=checks.types_flag)
        if checks.types:
            words.append(f"--typecheck.checker={_wrap_type_checker(checks.checker, job)}")
        words += [
            *_ADDED_FLAGS,
            "--reporter=json",
            "--reporter=dot",
            f"--outputFile.json={report_file}",
        ]
        words += [f"--reporter={REPORTER}", *name_filter]
        files = sorted({str(job.project / test.path) for test in job.selected or ()})
        run = MonitoredRun(job)
        completed = run.call(["vitest", "run", *files, *words])
        return run.amend(read_report(job, completed, report_file))


def _wrap_type_checker(program: str, job: Job) -> Path:
    """Write a script that runs the type checker with its build info beside the copy.

    Vitest would have that file written among its own installed files, which are read-only here.
    Return the script's path. Any old build info is deleted.
    """
    build_info = job.project.parent / "types.tsbuildinfo"
    script = job.project.parent / "checker"
    flags = f"--incremental --tsBuildInfoFile {shlex.quote(str(build_info))}"
    script.write_text(f'#!/bin/sh\nexec {shlex.quote(program)} "$@" {flags}\n')
    script.chmod(0o755)
    build_info.unlink(missing_ok=True)
    return script


def _feature_flag(option: str, is_allowed: bool, *, is_asked: bool) -> list[str]:
    """Return the flag that turns a feature off or on, or none to leave it to the settings."""
    if not is_allowed:
        return [f"--{option}.enabled=false"]
    return [f"--{option}.enabled=true"] if is_asked else []


RUNNER = Vitest()
