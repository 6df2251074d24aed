"""Reading JUnit XML, as its many producers write it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from physics.core.test_results import FAILED, PASSED
from physics.runners.shared.jobs import LAST_LINES, Done, Job, Report, Reported
from physics.runners.shared.outline import clean

_FAILURES = ("failure", "error", "flakyFailure", "flakyError")
_NOT_RUN = ("skipped", "disabled", "notrun")


def read_reports(job: Job, done: Done, files: Sequence[Path]) -> Report:
    if not files:
        raise job.ended(done, f"and wrote no report at {job.words[1]}")
    report, place_of = Report(), cache(lambda *hints: _place_of(job, *hints))
    for file in files:
        try:
            root = ElementTree.parse(file).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise job.ended(
                done, f"and {job.inside(str(file))} is not whole XML: {error}"
            ) from None
        for suite, case in _cases(root, root):
            scope = case.get("classname") or suite.get("name") or ""
            path = place_of(case.get("file") or suite.get("file") or "", scope)
            titles = [*[scope] * _says_more(scope, path), case.get("name", "")]
            report.tests.append(_reported(job, case, path, titles))
    if not report.tests:
        raise job.ended(done, "and its report has no test")
    if done.status and report.is_green:
        raise job.ended(done, "though its report has no failure")
    return report


def _says_more(scope: str, path: str) -> bool:
    """Than the file's own name does."""
    last = re.split(r"[./\\]", scope.removesuffix(Path(path).suffix))[-1]
    return last not in ("", Path(path).stem) and scope != path


def _cases(
    node: ElementTree.Element, suite: ElementTree.Element
) -> Iterator[tuple[ElementTree.Element, ElementTree.Element]]:
    for child in node:
        if child.tag == "testcase":
            yield suite, child
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, child)


def _reported(job: Job, case: ElementTree.Element, path: str, titles: list[str]) -> Reported:
    """A test that passed only when it was tried again has failed."""
    failures, seconds = [child for child in case if child.tag in _FAILURES], 0.0
    is_skipped = case.find("skipped") is not None or case.get("status") in _NOT_RUN
    has_failed = failures or case.get("status") == "fail"
    outcome = FAILED if has_failed else "skipped" if is_skipped else PASSED
    texts = ((each.text or "").strip() or each.get("message", "") for each in failures)
    lines = job.tidy("\n".join(texts).strip() or case.findtext("system-out", "")).splitlines()
    lines = [line for line in lines if not re.match(r"\s+at (org\.junit|java\.|jdk\.)", line)]
    with suppress(ValueError):
        seconds = float(case.get("time", ""))
    return Reported(path, titles, outcome, "\n".join(lines[:LAST_LINES]), seconds)


def _place_of(job: Job, file: str, scope: str) -> str:
    """The file that the report names; or else one that is named as the class is; or the class."""
    for named in (file, scope):
        if named and job.inside(named) in job.files:
            return job.inside(named)
    parts = re.split(r"[./\\]", (file or scope).partition("$")[0])
    for end in range(len(parts), 0, -1):
        for start in range(end):
            ending = re.compile(rf"(.*/)?{'[./]'.join(map(re.escape, parts[start:end]))}(\.\w+)?")
            if len(found := list(filter(ending.fullmatch, job.files))) == 1:
                return found[0]
    return clean(scope or "tests")
