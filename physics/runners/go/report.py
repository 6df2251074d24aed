"""Running `go test -json`, and reading its events."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import ceil
from pathlib import Path
from textwrap import dedent
from typing import cast

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED
from physics.runners.go.hangs import GoWatch
from physics.runners.shared.hangs import GAVE_UP, MOST_STOPS
from physics.runners.shared.jobs import LAST_LINES, Done, Job, Report, Reported
from physics.runners.shared.outline import clean
from physics.runners.timeouts import stopped

_OUTCOMES = {"pass": PASSED, "fail": FAILED, "skip": "skipped"}
_NO_TESTS = "unsafe"
"""A package to name when none is left to run."""

_is_framing = re.compile(r"\s*(=== [A-Z]+|--- [A-Z]+:) |(PASS|FAIL|ok|exit status \d+)\s").match
_is_a_death = re.compile(r"panic: |fatal error: ").match
_tests_in = re.compile(rb"(?m)^func\s+((?:Test|Example|Fuzz)[^\s(]*)\s*\(").findall
_module_in = re.compile(rb'(?m)^module\s+"?([^\s"]+)').search
_addresses = re.compile(r" \+0x\w+|0x\w{6,}\??|(?<=goroutine )\d+")


@dataclass
class _Unit:
    """A package, or a test."""

    outcome: str = ""
    seconds: float = 0
    lines: list[str] = field(default_factory=list)


def go_test(job: Job) -> Report:
    if not any(os.path.basename(path) == "go.work" for path in job.files):
        job.variables["GOWORK"] = "off"
    job.prepare()
    units, hung = dict[tuple[str, str], _Unit](), dict[tuple[str, str], _Unit]()
    reader = _Reader(job, units)
    for _ in range(MOST_STOPS):
        watch = GoWatch(job.timeouts, reader.name_of)
        done = job.call(_words(job, hung), builds=True, watch=watch)
        seen = _units_in(done)
        hung |= _stopped(done, seen)
        if not done.hung:
            break
    cut_short = {package for package, name in seen if not (name or seen[package, name].outcome)}
    units |= {key: unit for key, unit in seen.items() if unit.outcome or not done.hung} | hung
    report = reader.report()
    for package in cut_short if done.hung else ():
        report.errors |= dict.fromkeys(reader.files_left(package, report), GAVE_UP)
    if done.hung and report.is_green:
        raise job.stopped(done)
    if done.status and report.is_green and (job.stands_for_all or not units):
        failed = [line for unit in units.values() if unit.outcome == FAILED for line in unit.lines]
        raise job.ended(
            done._replace(printed="".join(failed) or done.printed), "though no test failed"
        )
    return report


def _units_in(done: Done) -> dict[tuple[str, str], _Unit]:
    units, built = dict[tuple[str, str], _Unit](), dict[str, list[str]]()
    for event in _events(done.printed):
        if event["Action"] == "build-output":
            built.setdefault(event["ImportPath"], []).append(event["Output"])
        elif "Package" in event:
            unit = units.setdefault((event["Package"], event.get("Test", "")), _Unit())
            unit.lines += [*built.get(event.get("FailedBuild"), []), event.get("Output", "")]
            if event["Action"] in _OUTCOMES and unit.outcome != FAILED:
                unit.outcome, unit.seconds = _OUTCOMES[event["Action"]], event.get("Elapsed", 0)
    return units


def _stopped(done: Done, seen: dict[tuple[str, str], _Unit]) -> dict[tuple[str, str], _Unit]:
    """Return the units of each function or package that hung. It will not run again."""
    found: dict[tuple[str, str], _Unit] = {}
    for hung in done.hung:
        package, test = cast(tuple[str, str], hung.key)
        for (other, name), unit in seen.items():
            if other == package and name.partition("/")[0] == test.partition("/")[0]:
                is_over_it = f"{test}/".startswith(f"{name}/")
                failed = _Unit(FAILED, lines=[f"{stopped(hung.seconds)}\n"])
                found |= {(package, name): failed if is_over_it else unit}
    return {key: unit for key, unit in found.items() if unit.outcome}


def _words(job: Job, hung: Collection[tuple[str, str]]) -> list[str]:
    """Ours come after the project's flags, so that they win, and before any `-args`."""
    theirs = list(job.words)
    ours = ["-json", "-count=1", "-failfast=false", *["-parallel=1"] * job.is_watched]
    if not any(word.lstrip("-").startswith("timeout") for word in theirs):
        ours.append(f"-timeout={ceil(job.bug_s or job.most_s)}s")
    if job.wanted is not None and all(each.titles for each in job.wanted):
        ours.append(f"-run=^({'|'.join(each.titles[0] for each in job.wanted)})$")
    has_own = any(word.lstrip("-").startswith("skip") for word in theirs)
    skipped = {each.titles[0] for each in job.unwanted if not has_own}
    if skipped := skipped | {name.partition("/")[0] for _, name in hung if name}:
        ours.append(f"-skip=^({'|'.join(sorted(skipped))})$")
    if "./..." in theirs and (
        packages := _packages(job, {each for each, name in hung if not name})
    ):
        theirs[theirs.index("./...") : theirs.index("./...") + 1] = packages
    end = theirs.index("-args") if "-args" in theirs else len(theirs)
    return [*theirs[:end], *ours, *theirs[end:]]


def _packages(job: Job, hung: Collection[str]) -> list[str]:
    """Return those to run in place of all. A run that stands for all builds the untested too."""
    folders = {job.project / os.path.dirname(each.path) for each in job.wanted or ()}
    wanted = [f"./{os.path.relpath(each, job.folder)}" for each in sorted(folders) if each.is_dir()]
    if not hung and not (wanted and job.stands_for_all):
        return wanted
    tags = re.findall(r"(?:^| )--?tags[ =](\S+)", " ".join(job.words))
    row = "{{.ImportPath}} {{len .TestGoFiles}}{{len .XTestGoFiles}} {{.Dir}}"
    listed = job.call(
        ["go", "list", "-e", *(f"-tags={each}" for each in tags), "-f", row, "./..."], builds=True
    )
    return [
        package
        for package, tests, place in re.findall(r"(?m)^(\S+) (\d+) (/.*)$", listed.printed)
        if package not in hung and (not wanted or tests == "00" or Path(place) in folders)
    ] or [_NO_TESTS] * bool(hung)


def _events(printed: str) -> Iterator[Json]:
    for line in printed.split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict) and "Action" in event:
                yield event


class _Reader:
    def __init__(self, job: Job, units: dict[tuple[str, str], _Unit]) -> None:
        self._job, self._units, self._tests_of = job, units, cache(self._files_by_test)
        self._modules = {
            found[1].decode(errors="replace"): os.path.dirname(path)
            for path in job.files
            if os.path.basename(path) == "go.mod" and (found := _module_in(job.read(path)))
            if path.startswith(job.command.folder)
        }

    def name_of(self, package: str, test: str) -> str:
        """Return the name that a test, or with none its package, is timed by."""
        function, _, case = test.partition("/")
        if not (path := self._tests_of(package).get(function)):
            return f"{package} {test}".strip()
        return f"{path}::{function}" + f"[{clean(case)}]" * bool(case)

    def files_left(self, package: str, report: Report) -> set[str]:
        """Return the files of a package with a test that the report says nothing of."""
        ran = {(test.path, test.titles[0]) for test in report.tests}
        return {path for name, path in self._tests_of(package).items() if (path, name) not in ran}

    def report(self) -> Report:
        report, failing, dead = Report(), set[str](), dict[str, list[str]]()
        for (package, name), unit in self._units.items():
            files = self._tests_of(package)
            if not unit.outcome or any(map(_is_a_death, unit.lines)):
                dead[package] = unit.lines
            if name and (path := files.get(name.partition("/")[0])):
                outcome = unit.outcome or FAILED
                said = self._said(self._lines_under(package, name)) if outcome == FAILED else ""
                failing.update([package] * (outcome == FAILED))
                report.tests.append(Reported(path, name.split("/"), outcome, said, unit.seconds))
        ran = {(test.path, test.titles[0]) for test in report.tests}
        for (package, name), unit in self._units.items():
            if not name and unit.outcome == PASSED:
                report.seconds[package] = unit.seconds
            if name or unit.outcome in (PASSED, "skipped"):
                continue
            for test, path in self._tests_of(package).items():
                if package not in failing:
                    report.fail(path, self._said(dead.get(package, unit.lines)))
                elif package in dead and (path, test) not in ran:
                    report.errors[path] = self._said(dead[package])
        return report

    def _lines_under(self, package: str, name: str) -> list[str]:
        """A test that only has failing subtests says nothing itself."""
        own = self._units[package, name].lines
        if any(line and not _is_framing(line) for line in own):
            return own
        whole = self._units.get((package, ""), _Unit())
        return self._failing_under.get((package, name)) or whole.lines

    @cached_property
    def _failing_under(self) -> dict[tuple[str, str], list[str]]:
        found: dict[tuple[str, str], list[str]] = {}
        for package, name in (key for key, unit in self._units.items() if unit.outcome == FAILED):
            for end in (at for at, letter in enumerate(name) if letter == "/"):
                found.setdefault((package, name[:end]), []).append(f"{name} fails.\n")
        return found

    def _said(self, lines: list[str]) -> str:
        lines = [line for line in lines if line and not _is_framing(line)]
        text = _addresses.sub("", "".join(lines[: 3 * LAST_LINES]))
        return self._job.tidy(dedent(text)).replace(self._job.machine["GOROOT"], "go")

    def _files_by_test(self, package: str) -> dict[str, str]:
        """Where two files define one name under different tags, the first stands for both."""
        modules = (each for each in self._modules if f"{package}/".startswith(f"{each}/"))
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
