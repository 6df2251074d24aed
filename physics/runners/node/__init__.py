"""The runner for `node --test`."""

import json
import os
import re
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED
from physics.runners import Listing
from physics.runners.shared.choosing import text_in
from physics.runners.shared.commands import without
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.shared.javascript.reports import explained
from physics.runners.shared.jobs import Job, Report, Reported

FILTERS_SINCE = 22
"""Before this version, a subtest runs only if its own title matches too."""

_REPORTER = Path(__file__).with_name("reporter.mjs")
_FLAGS = ("--watch", "--test-update-snapshots", "--experimental-test-coverage")
_OPTIONS = ("--test-reporter", "--test-reporter-destination")
_takes_a_value = re.compile(
    r"-[rC]|--(import|require|(experimental-)?loader|conditions|env-file|disable-warning)"
    r"|--test-(name-pattern|skip-pattern|concurrency|timeout|shard|isolation|global-setup)"
).fullmatch
_exports = re.compile(rb"(?m)^(export |(module\.)?exports\b)").search
"""Such a file's tests may run only when another calls for them."""

_noise = re.compile(
    r"(?m)^Node\.js v[\d.]+$|^node:[\w/]+:\d+\n.*\n\s*\^+$|(?<=\)) \{\n(  .*\n)+\}$"
)
_imports_it = re.compile(rb"""["']node:test["']""").search


class Node(NodeTool):
    program = ("node",)

    def in_script(self, words: Sequence[str]) -> list[str] | None:
        at = next((n for n, word in enumerate(words) if word in ("node", "tsx")), None)
        if at is None or "--test" not in words[at:]:
            return None
        loading = ["--import", "tsx"] * (words[at] == "tsx")
        return ["node", *loading, *without(words[at + 1 :], _FLAGS, _OPTIONS)]

    def is_used_by(self, project: Listing, folder: str, manifest: Json) -> bool:
        code = (p for p in project.files if p.startswith(folder) and p.endswith(SUFFIXES))
        return any(_imports_it(text_in(project, path)) for path in code if "test" in path)

    def test(self, job: Job) -> Report:
        from physics.runners.shared.javascript.hangs import PatientRun

        self.set_up(job)
        if job.wanted == []:
            return Report()
        (place := Path(os.environ["HOME"], "events")).write_bytes(b"")
        options, files = _parted(without(job.words[1:], (*_FLAGS, "--test"), _OPTIONS), job.folder)
        is_shared = any(_exports(job.read(each.path)) for each in job.wanted or ())
        if job.wanted and not (job.command.before or is_shared):
            files = sorted({str(job.project / each.path) for each in job.wanted})
        if job.machine["major"] >= FILTERS_SINCE:
            is_narrow = all(each.titles for each in job.wanted or ())
            options += [f"--test-name-pattern={e.pattern}" for e in job.wanted or () if is_narrow]
            options += [f"--test-skip-pattern={each.pattern}$" for each in job.unwanted]
        reporting = [
            f"--test-reporter={_REPORTER.as_uri()}",
            f"--test-reporter-destination={place}",
        ]
        run = PatientRun(job, lambda path: _written_in(job, path))
        done = run.call(["node", "--test", *options, *reporting, *files])
        lines = place.read_bytes().splitlines()
        if lines[-1:] != [b'{"type":"end"}']:
            raise job.ended(done, "before node had written its report")
        report = run.told(_read(job, list(map(json.loads, lines[:-1]))))
        if done.status and report.is_green and job.stands_for_all:
            raise job.ended(done, "though no test failed")
        return report


def _parted(words: Sequence[str], folder: Path) -> tuple[list[str], list[str]]:
    """The options, and the files as a shell would give them."""
    options, files = list[str](), list[str]()
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith("-") or _takes_a_value(before):
            options.append(word)
        else:
            files += sorted(glob(word, root_dir=folder, recursive=True)) or [word]
    return options, files


def _read(job: Job, events: Sequence[Json]) -> Report:
    """A file that has no tests, or that does not get to its end, is reported as if it were one."""
    report, titles, printed = Report(), list[str](), dict[str, str]()
    for event in events:
        place = job.inside(event.get("file", "").removeprefix("file://"))
        if event["type"] == "test:stderr":
            printed[place] = printed.get(place, "") + event["message"]
            continue
        titles[event["nesting"] :] = [event["name"]]
        is_a_file = not event["nesting"] and job.inside(event["name"]) == place
        if event["type"] == "test:start":
            continue
        has_failed = event["type"] == "test:fail" and not event["skipped"]
        path, said = _written_in(job, place), event.get("said", "")
        if not (is_a_file or event.get("kind") == "suite"):
            outcome = FAILED if has_failed else "skipped" if event["skipped"] else PASSED
            said, seconds = explained(job, [said]), event.get("ms", 0) / 1000
            report.tests.append(Reported(path, list(titles), outcome, said, seconds))
        elif has_failed and event.get("failure") != "subtestsFailed":
            report.fail(path, explained(job, [_cause_in(printed.get(place) or said)]))
    return report


def _cause_in(printed: str) -> str:
    """Return what Node.js prints as it dies, without its version or lines of its own code."""
    return _noise.sub("", printed)


def _written_in(job: Job, path: str) -> str:
    """A test that was compiled is known by its source: the namesake with the likest folders."""
    if path in job.files:
        return path
    alike = [p for p in job.files if p.endswith(SUFFIXES) and Path(p).stem == Path(path).stem]
    return max(alike, key=lambda p: len({*Path(p).parts} & {*Path(path).parts}), default=path)


RUNNER = Node()
