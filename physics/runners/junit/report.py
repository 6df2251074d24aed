"""Reading JUnit XML, as its many producers write it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from physics.core.test_results import FAILED, PASSED
from physics.runners.shared.jobs import LAST_LINES, Completed, Job, Report, ReportedTest
from physics.runners.shared.outline import clean_title

_FAILURES = ("failure", "error", "flakyFailure", "flakyError")
_NOT_RUN = ("skipped", "disabled", "notrun")


def read_reports(job: Job, completed: Completed, files: Sequence[Path]) -> Report:
    """Return the results in a command's JUnit XML files.

    Raise `Ended` if there is no file, a file is cut off, no test is reported, or the command failed
    although no test did.
    """
    if not files:
        raise job.exit_error(completed, f"and wrote no report at {job.words[1]}")
    report = Report()
    path_of = cache(lambda *hints: _path_of(job, *hints))
    for file in files:
        try:
            root = ElementTree.parse(file).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise job.exit_error(
                completed, f"and {job.project_path(str(file))} is not whole XML: {error}"
            ) from None
        for suite, case in _cases(root, root):
            scope = case.get("classname") or suite.get("name") or ""
            path = path_of(case.get("file") or suite.get("file") or "", scope)
            name = case.get("name", "")
            titles = [scope, name] if _adds_to_path(scope, path) else [name]
            report.tests.append(_read_case(job, case, path, titles))
    if not report.tests:
        raise job.exit_error(completed, "and its report has no test")
    if completed.status and report.is_green:
        raise job.exit_error(completed, "though its report has no failure")
    return report


def _adds_to_path(scope: str, path: str) -> bool:
    """Return whether a class's or suite's name says more than the name of its file does."""
    last = re.split(r"[./\\]", scope.removesuffix(Path(path).suffix))[-1]
    return last not in ("", Path(path).stem) and scope != path


def _cases(
    node: ElementTree.Element, suite: ElementTree.Element
) -> Iterator[tuple[ElementTree.Element, ElementTree.Element]]:
    """Yield each `testcase` under an element, with the suite that directly contains it."""
    for child in node:
        if child.tag == "testcase":
            yield suite, child
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, child)


def _read_case(job: Job, case: ElementTree.Element, path: str, titles: list[str]) -> ReportedTest:
    """Return the result of one `testcase`. A test that passed only on a retry has failed."""
    failures = [child for child in case if child.tag in _FAILURES]
    is_skipped = case.find("skipped") is not None or case.get("status") in _NOT_RUN
    if failures or case.get("status") == "fail":
        outcome = FAILED
    else:
        outcome = "skipped" if is_skipped else PASSED
    texts = ((failure.text or "").strip() or failure.get("message", "") for failure in failures)
    lines = job.tidy("\n".join(texts).strip() or case.findtext("system-out", "")).splitlines()
    lines = [line for line in lines if not re.match(r"\s+at (org\.junit|java\.|jdk\.)", line)]
    seconds = 0.0
    with suppress(ValueError):
        seconds = float(case.get("time", ""))
    return ReportedTest(path, titles, outcome, "\n".join(lines[:LAST_LINES]), seconds)


def _path_of(job: Job, file: str, scope: str) -> str:
    """Return a test's path: the file that the report names, or the one named like its class.

    If no single file fits, the class's name stands for the path.
    """
    for named in (file, scope):
        if named and job.project_path(named) in job.files:
            return job.project_path(named)
    parts = re.split(r"[./\\]", (file or scope).partition("$")[0])
    for end in range(len(parts), 0, -1):
        for start in range(end):
            ending = re.compile(rf"(.*/)?{'[./]'.join(map(re.escape, parts[start:end]))}(\.\w+)?")
            if len(found := list(filter(ending.fullmatch, job.files))) == 1:
                return found[0]
    return clean_title(scope or "tests")
