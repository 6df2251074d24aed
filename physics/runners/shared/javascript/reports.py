"""Reading the JSON report of Jest, which Vitest writes too."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from physics.core.test_results import FAILED, PASSED
from physics.runners.shared.jobs import Done, Job, Report, Reported

MOST_FRAMES = 3

_of_this_run = re.compile(
    r"(?m)^(Test results|JSON report) written to.*|^(Time:|\s+Start at|\s+Duration) .*"
)
_is_a_frame = re.compile(r"\s+at .*").fullmatch
_is_the_tools = re.compile(r"node_modules|node:|<anonymous>\)|\(index \d").search


def read_report(job: Job, done: Done, place: Path) -> Report:
    report, name = Report(), job.words[0]
    done = done._replace(printed=_of_this_run.sub("", done.printed))
    try:
        for file in json.loads(place.read_bytes())["testResults"]:
            path, tests = job.inside(file["name"]), file["assertionResults"]
            for test in tests:
                outcome = test["status"] if test["status"] in (PASSED, FAILED) else "skipped"
                titles = [*filter(None, test["ancestorTitles"]), test["title"]]
                said = explained(job, test.get("failureMessages") or ())
                seconds = (test.get("duration") or 0) / 1000
                report.tests.append(Reported(path, titles, outcome, said, seconds))
            if file["status"] == FAILED and not any(test["status"] == FAILED for test in tests):
                why = explained(job, [file["message"]]) or job.ended(done, "in all").ending.detail
                report.fail(path, why)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise job.ended(done, f"before {name} had written its report") from None
    if done.status and report.is_green and job.stands_for_all:
        raise job.ended(done, "though no test failed")
    return report


def explained(job: Job, messages: Iterable[str]) -> str:
    """With only the first frames that are the project's own."""
    lines, frames = [], 0
    text = job.tidy("\n".join(messages)).replace("● Test suite failed to run", "")
    for line in text.splitlines():
        frames += bool(_is_a_frame(line) and not _is_the_tools(line))
        if not _is_a_frame(line) or (frames <= MOST_FRAMES and not _is_the_tools(line)):
            lines.append(line)
    return "\n".join(filter(str.strip, lines))


def filter_for(job: Job) -> list[str]:
    """As an option of either tool, which holds it against the titles of a test and its suites."""
    if job.wanted and all(each.titles for each in job.wanted):
        return [f"--testNamePattern={'|'.join(each.pattern for each in job.wanted)}"]
    if job.unwanted and not any(re.match("-t|--testNamePattern", word) for word in job.words):
        unwanted = "|".join(each.pattern for each in job.unwanted)
        return [rf"--testNamePattern=^(?![\s\S]*(?:{unwanted})$)"]
    return []
