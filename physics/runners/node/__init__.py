"""The runner for `node --test`."""

import json
import os
import re
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from physics.data.encoding import Json
from physics.data.suite import FAILED, PASSED
from physics.runners import Listing
from physics.runners.shared.choosing import text_in
from physics.runners.shared.commands import without
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.shared.javascript.reports import explained
from physics.runners.shared.jobs import Job, Report, Reported

_REPORTER = Path(__file__).with_name("reporter.mjs")
_FLAGS = ("--watch", "--test-update-snapshots", "--experimental-test-coverage")
_OPTIONS = ("--test-reporter", "--test-reporter-destination")
_takes_a_value = re.compile(
    r"-[rC]|--(import|require|(experimental-)?loader|conditions|env-file|disable-warning)"
    r"|--test-(name-pattern|skip-pattern|concurrency|timeout|shard|isolation|global-setup)"
).fullmatch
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
        self.set_up(job)
        if job.wanted == []:
            return Report()
        (place := Path(os.environ["HOME"], "events")).write_bytes(b"")
        options, files = _parted(without(job.words[1:], (*_FLAGS, "--test"), _OPTIONS))
        files = [
            path
            for f in files
            for path in sorted(glob(f, root_dir=job.folder, recursive=True)) or [f]
        ]
        if job.wanted and not job.command.before:
            files = sorted({str(job.project / each.path) for each in job.wanted})
        if job.wanted and all(each.titles for each in job.wanted):
            # Before version 22, a subtest runs only if its own title matches too.
            is_recent = job.machine["major"] >= 22
            options += [f"--test-name-pattern={each.pattern}" for each in job.wanted if is_recent]
        elif job.machine["major"] >= 22:
            options += [f"--test-skip-pattern={each.pattern}$" for each in job.unwanted]
        reporting = [
            f"--test-reporter={_REPORTER.as_uri()}",
            f"--test-reporter-destination={place}",
        ]
        done = job.call(["node", "--test", *options, *reporting, *files])
        lines = place.read_bytes().splitlines()
        if lines[-1:] != [b'{"type":"end"}']:
            raise job.ended(done, "before node had written its report")
        report = _read(job, list(map(json.loads, lines[:-1])))
        if done.status and report.is_green and job.wanted is None:
            raise job.ended(done, "though no test failed")
        return report


def _parted(words: Sequence[str]) -> tuple[list[str], list[str]]:
    options, files = list[str](), list[str]()
    for before, word in zip(["", *words], words, strict=False):
        (options if word.startswith("-") or _takes_a_value(before) else files).append(word)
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
        has_failed, said = (
            event["type"] == "test:fail" and not event["skipped"],
            event.get("said", ""),
        )
        path = _written_in(job, place)
        if is_a_file or event.get("kind") == "suite":
            if has_failed and event.get("failure") != "subtestsFailed":
                report.errors[path] = explained(job, [printed.get(place) or said])
        else:
            outcome = FAILED if has_failed else "skipped" if event["skipped"] else PASSED
            said, seconds = explained(job, [said]), event.get("ms", 0) / 1000
            report.tests.append(Reported(path, list(titles), outcome, said, seconds))
    return report


def _written_in(job: Job, path: str) -> str:
    """A test that was compiled is known by its source: the namesake with the likest folders."""
    if path in job.files:
        return path
    alike = [p for p in job.files if p.endswith(SUFFIXES) and Path(p).stem == Path(path).stem]
    return max(alike, key=lambda p: len({*Path(p).parts} & {*Path(path).parts}), default=path)


RUNNER = Node()
