"""Running `go test -json`, following its events for hangs, and reading them into a report."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import ceil
from pathlib import Path
from textwrap import dedent
from typing import TypeAlias, cast

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED, function_of
from physics.runners.go.cutting import cut_broken_tests
from physics.runners.shared.hangs import GAVE_UP, MOST_STOPS, HangMonitor
from physics.runners.shared.jobs import LAST_LINES, Completed, Job, Report, ReportedTest
from physics.runners.shared.outline import clean_title
from physics.runners.timeouts import Timeouts, stopped_message

_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": "skipped"}
_NO_TESTS = "unsafe"
"""This standard package has no tests. It is named when no other package is left to run."""

_is_framing = re.compile(r"\s*(=== [A-Z]+|--- [A-Z]+:) |(PASS|FAIL|ok|exit status \d+)\s").match
_is_a_crash = re.compile(r"panic: |fatal error: ").match
_tests_in = re.compile(rb"(?m)^func\s+((?:Test|Example|Fuzz)[^\s(]*)\s*\(").findall
_module_in = re.compile(rb'(?m)^module\s+"?([^\s"]+)').search
_addresses = re.compile(r" \+0x\w+|0x\w{6,}\??|(?<=goroutine )\d+")


_Key: TypeAlias = tuple[str, str]
"""This is a package's import path and a test's name, which is empty for the package itself."""


@dataclass
class _Result:
    """What Go's events say of one test or package. It has no outcome if it never ended."""

    outcome: str = ""
    seconds: float = 0
    lines: list[str] = field(default_factory=list)


def run_go_test(job: Job) -> Report:
    """Run `go test` and return its report. After each hang, run it again without that test.

    The entry's earlier steps run first, and the tests run at most `MOST_STOPS` times. Raise `Ended`
    if the command fails or keeps hanging, and no test or file accounts for that. A lenient job
    first cuts out the test code that does not compile.
    """
    if not any(os.path.basename(path) == "go.work" for path in job.files):
        job.variables["GOWORK"] = "off"
    job.run_earlier_steps()
    cutter = cut_broken_tests(job, _command_line(job, ())) if job.is_lenient else None
    results: dict[_Key, _Result] = {}
    hung: dict[_Key, _Result] = {}
    builder = _ReportBuilder(job, results)
    for _ in range(MOST_STOPS):
        monitor = GoMonitor(job.timeouts, builder.name_of)
        completed = job.call(_command_line(job, hung), builds=True, monitor=monitor)
        latest = _parse_results(completed)
        hung |= _hung_results(completed, latest)
        if not completed.hung:
            break
    cut_short = {package for package, name in latest if not (name or latest[package, name].outcome)}
    for key, result in latest.items():
        if result.outcome or not completed.hung:  # A test that we cut short has no result.
            results[key] = result
    results |= hung
    report = builder.report()
    if completed.hung:
        for package in cut_short:
            report.errors |= dict.fromkeys(builder.unfinished_files(package, report), GAVE_UP)
        if report.is_green:
            raise job.hang_error(completed)
    if completed.status and report.is_green and (job.stands_for_all or not results):
        failed = [
            line for result in results.values() if result.outcome == FAILED for line in result.lines
        ]
        raise job.exit_error(
            completed._replace(output="".join(failed) or completed.output), "though no test failed"
        )
    if cutter:
        cutter.add_errors_to(report)
    return report


def _parse_results(completed: Completed) -> dict[_Key, _Result]:
    """Return the outcome, time and output of each test and package in one run."""
    results: dict[_Key, _Result] = {}
    build_output: dict[str, list[str]] = {}
    for event in _events(completed.output):
        if event["Action"] == "build-output":
            build_output.setdefault(event["ImportPath"], []).append(event["Output"])
        elif "Package" in event:
            result = results.setdefault((event["Package"], event.get("Test", "")), _Result())
            result.lines += [
                *build_output.get(event.get("FailedBuild"), []),
                event.get("Output", ""),
            ]
            if event["Action"] in _OUTCOMES and result.outcome != FAILED:
                result.outcome, result.seconds = _OUTCOMES[event["Action"]], event.get("Elapsed", 0)
    return results


def _hung_results(completed: Completed, seen: dict[_Key, _Result]) -> dict[_Key, _Result]:
    """Return final results for each test function or package that hung and will not run again.

    `seen` has the results of the run that was stopped. The hung test and its parents fail, and the
    function's finished subtests keep their results.
    """
    found: dict[_Key, _Result] = {}
    for hung in completed.hung:
        package, test = cast(_Key, hung.key)
        for (other, name), result in seen.items():
            if other == package and name.partition("/")[0] == test.partition("/")[0]:
                has_hung = f"{test}/".startswith(f"{name}/")
                failed = _Result(FAILED, lines=[f"{stopped_message(hung.seconds)}\n"])
                found |= {(package, name): failed if has_hung else result}
    return {key: result for key, result in found.items() if result.outcome}


def _command_line(job: Job, hung: Collection[_Key]) -> list[str]:
    """Return the `go test` command for the job's tests, without those that have hung.

    The added flags come after the project's, so that they win, and before any `-args`.
    """
    words = list(job.words)
    flags = ["-json", "-count=1", "-failfast=false"]
    if job.is_traced:
        flags.append("-parallel=1")
    if job.is_lenient:  # Like a linter, `go vet` judges only the current tests.
        flags.append("-vet=off")
    if not _has_flag(words, "timeout"):
        flags.append(f"-timeout={ceil(job.mutant_s or job.most_s)}s")
    if job.selected is not None and all(test.titles for test in job.selected):
        flags.append(f"-run=^({'|'.join(test.titles[0] for test in job.selected)})$")
    skipped = {name.partition("/")[0] for _, name in hung if name}
    if not _has_flag(words, "skip"):
        skipped.update(test.titles[0] for test in job.killed)
    if skipped:
        flags.append(f"-skip=^({'|'.join(sorted(skipped))})$")
    if "./..." in words:
        packages = _packages(job, {package for package, name in hung if not name})
        position = words.index("./...")
        words[position : position + 1] = packages or ["./..."]
    end = words.index("-args") if "-args" in words else len(words)
    return [*words[:end], *flags, *words[end:]]


def _has_flag(words: list[str], name: str) -> bool:
    """Return whether any word, without its leading dashes, starts with `name`."""
    return any(word.lstrip("-").startswith(name) for word in words)


def _packages(job: Job, hung: Collection[str]) -> list[str]:
    """Return the packages to run in place of `./...`, or none if all should run.

    Packages that have hung are left out. A run that stands for the whole suite also builds the
    packages that have no tests. In both cases, `go list` is run to find the packages.
    """
    folders = {job.project / os.path.dirname(test.path) for test in job.selected or ()}
    selected = [
        f"./{os.path.relpath(path, job.folder)}" for path in sorted(folders) if path.is_dir()
    ]
    if not hung and not (selected and job.stands_for_all):
        return selected
    tags = re.findall(r"(?:^| )--?tags[ =](\S+)", " ".join(job.words))
    row = "{{.ImportPath}} {{len .TestGoFiles}}{{len .XTestGoFiles}} {{.Dir}}"
    listed = job.call(
        ["go", "list", "-e", *(f"-tags={tag}" for tag in tags), "-f", row, "./..."], builds=True
    )
    packages = [
        package
        for package, tests, place in re.findall(r"(?m)^(\S+) (\d+) (/.*)$", listed.output)
        if package not in hung and (not selected or tests == "00" or Path(place) in folders)
    ]
    return [_NO_TESTS] if hung and not packages else packages


class GoMonitor(HangMonitor):
    """Times Go's tests and packages.

    A test's clock stops while it is paused or its subtests run, and so does a package's while its
    tests run.
    """

    def __init__(self, timeouts: Timeouts, name_of: Callable[[str, str], str]) -> None:
        """Start with no clocks. `name_of(package, test)` gives the name that a limit goes by."""
        super().__init__(timeouts)
        self._name_of = name_of
        self._open: dict[_Key, set[str]] = {}
        """Each running test or package has the set of tests that are running directly in it."""

    def read_line(self, line: str) -> None:
        """Start or stop clocks for one event of `go test -json`."""
        if '"Action":"output"' in line[:80]:
            return
        with suppress(ValueError, TypeError, KeyError):
            event = json.loads(line)
            action, package, test = event["Action"], event["Package"], event.get("Test", "")
            parent = self._parent_of(package, test)
            if action in ("start", "run", "cont"):
                self._open.setdefault((package, test), set())
                self._begin(package, test)
                if test:
                    self._open.setdefault(parent, set()).add(test)
                    self.end(parent)
            elif action in ("pause", "pass", "fail", "skip"):
                self.end((package, test))
                if action != "pause":
                    self._open.pop((package, test), None)
                if test:
                    self._open[parent].discard(test)
                    if not self._open[parent]:
                        self._begin(*parent)
                else:  # A test program that dies does not report the tests that were running.
                    for key in [key for key in self._open if key[0] == package]:
                        self.end(key)

    def _parent_of(self, package: str, test: str) -> _Key:
        """Return the key of the running test that contains a subtest, or else its package's key.

        A subtest's own title may hold a slash, so the name alone does not tell.
        """
        while test:
            test = test.rpartition("/")[0]
            if (package, test) in self._open:
                break
        return package, test

    def _begin(self, package: str, test: str) -> None:
        """Start a test's clock, with the longer of its own limit and its function's."""
        name = self._name_of(package, test)
        limits = map(self.timeouts.limit_s, (name, function_of(name)))
        self.begin((package, test), name, max(limits))


def _events(output: str) -> Iterator[Json]:
    """Yield the JSON events in Go's output, and skip every other line."""
    for line in output.split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict) and "Action" in event:
                yield event


class _ReportBuilder:
    """Turns the results of Go's packages and tests into a report, which goes by file."""

    def __init__(self, job: Job, results: dict[_Key, _Result]) -> None:
        """Find the job's Go modules. The caller may fill in `results` until it calls `report`."""
        self._job, self._results = job, results
        self._tests_of = cache(self._files_by_test)
        self._modules = {
            found[1].decode(errors="replace"): os.path.dirname(path)
            for path in job.files
            if os.path.basename(path) == "go.mod" and (found := _module_in(job.read(path)))
            if path.startswith(job.command.folder)
        }

    def name_of(self, package: str, test: str) -> str:
        """Return the name under which a test is timed, or the package's if `test` is empty."""
        function, _, case = test.partition("/")
        path = self._tests_of(package).get(function)
        if not path:
            return f"{package} {test}".strip()
        return f"{path}::{function}[{clean_title(case)}]" if case else f"{path}::{function}"

    def unfinished_files(self, package: str, report: Report) -> set[str]:
        """Return the files of a package that have a test which is not in the report."""
        ran = {(test.path, test.titles[0]) for test in report.tests}
        return {path for name, path in self._tests_of(package).items() if (path, name) not in ran}

    def report(self) -> Report:
        """Return a report of the results, with each test under the file that defines it.

        A test that never ended has failed. A package that fails though none of its tests does fails
        each of its test files, and a crash is an error for each file with a test that did not run.
        """
        report = Report()
        failing: set[str] = set()
        crashed: dict[str, list[str]] = {}
        for (package, name), result in self._results.items():
            files = self._tests_of(package)
            if not result.outcome or any(map(_is_a_crash, result.lines)):
                crashed[package] = result.lines
            if name and (path := files.get(name.partition("/")[0])):
                outcome = result.outcome or FAILED
                explanation = ""
                if outcome == FAILED:
                    explanation = self._explain(self._failure_lines(package, name))
                    failing.add(package)
                report.tests.append(
                    ReportedTest(path, name.split("/"), outcome, explanation, result.seconds)
                )
        ran = {(test.path, test.titles[0]) for test in report.tests}
        for (package, name), result in self._results.items():
            if not name and result.outcome == PASSED:
                report.seconds[package] = result.seconds
            if name or result.outcome in (PASSED, "skipped"):
                continue
            for test, path in self._tests_of(package).items():
                if package not in failing:
                    report.fail(path, self._explain(crashed.get(package, result.lines)))
                elif package in crashed and (path, test) not in ran:
                    report.errors[path] = self._explain(crashed[package])
        return report

    def _failure_lines(self, package: str, name: str) -> list[str]:
        """Return the lines of output that explain a failed test.

        If it printed nothing, they name its failing subtests, or else are its package's output.
        """
        own = self._results[package, name].lines
        if any(line and not _is_framing(line) for line in own):
            return own
        whole = self._results.get((package, ""), _Result())
        return self._failing_subtests.get((package, name)) or whole.lines

    @cached_property
    def _failing_subtests(self) -> dict[_Key, list[str]]:
        """Return, for each test, one line for each of its subtests that failed."""
        found: dict[_Key, list[str]] = {}
        for (package, name), result in self._results.items():
            if result.outcome != FAILED:
                continue
            for end, letter in enumerate(name):
                if letter == "/":
                    found.setdefault((package, name[:end]), []).append(f"{name} fails.\n")
        return found

    def _explain(self, lines: list[str]) -> str:
        """Return the start of a failure's output, without Go's status lines, addresses or paths."""
        lines = [line for line in lines if line and not _is_framing(line)]
        text = _addresses.sub("", "".join(lines[: 3 * LAST_LINES]))
        return self._job.tidy(dedent(text)).replace(self._job.machine["GOROOT"], "go")

    def _files_by_test(self, package: str) -> dict[str, str]:
        """Return the file that defines each test function of a package.

        If two files define one name under different build tags, the first stands for both.
        """
        modules = (name for name in self._modules if f"{package}/".startswith(f"{name}/"))
        if not (module := max(modules, key=len, default="")):
            return {}
        folder = os.path.normpath(f"./{self._modules[module]}/{package.removeprefix(module)}")
        return {
            name.decode(errors="replace"): path
            for path in sorted(self._job.files, reverse=True)
            if path.endswith("_test.go") and (os.path.dirname(path) or ".") == folder
            for name in _tests_in(self._job.read(path))
            if name != b"TestMain"
        }
