"""A review as Markdown for a pull request, and as SARIF for code scanning."""

import json
import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from shlex import join
from urllib.parse import quote

from physics.api.review import Review
from physics.cli.cases import explained
from physics.cli.ci import fenced
from physics.core.encoding import Json
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.review import SAYS, Finding, Reviewed, Rule
from physics.core.storage.user_files import Output
from physics.core.words import count, visible
from physics.execution.extras import DISTRIBUTION

COMMENT_CHARACTERS = 60_000
"""A comment on GitHub holds 65,536."""


def again(finding: Finding, asked: Review) -> str:
    options: dict[str, Json] = {
        "only": short(finding.id),
        "python": asked.python,
        "network": asked.network,
    }
    options["runner"] = list(asked.runner)
    arguments = f" -- {join(asked.arguments)}" * bool(asked.arguments)
    return f"{Command('review', [asked.base] if asked.base else [], options)}{arguments}"


def headline(reviewed: Reviewed) -> str:
    deltas = count(len(reviewed.deltas), "delta") if reviewed.deltas else "no delta"
    notes = f", {count(len(reviewed.notes), 'note')}" * bool(reviewed.notes)
    unknown = "unknown: " * (reviewed.is_unknown and not reviewed.deltas)
    return (
        f"{unknown}{deltas}{notes} since {short(reviewed.commit)}"
        + "; allowed" * reviewed.is_allowed
    )


def extent(reviewed: Reviewed) -> str:
    left = f", and {reviewed.untried:,} left untried (see --budget)" * bool(reviewed.untried)
    return f"{count(reviewed.tests, 'test')} passed; {count(reviewed.tried, 'bug')} planted{left}"


class Pages:
    """The files are emptied first: a bad path is refused before any work, and no old page stays."""

    def __init__(self, markdown: Path | None, sarif: Path | None) -> None:
        self._markdown, self._sarif = markdown, sarif
        named = {Output.MARKDOWN: markdown, Output.SARIF: sarif}
        paths = {output: path for output, path in named.items() if path}
        for output, path in paths.items():
            output.require_free(path)
        if markdown and sarif and markdown.resolve() == sarif.resolve():
            raise Refusal(f"--markdown and --sarif both name {sarif}.", "Give each its own file.")
        for output, path in paths.items():
            output.write(path, b"")

    def write(self, reviewed: Reviewed, asked: Review) -> None:
        page = as_markdown(reviewed, asked).encode()
        if self._markdown:
            Output.MARKDOWN.write(self._markdown, page)
        if self._sarif:
            sarif = json.dumps(as_sarif(reviewed, asked), indent=2) + "\n"
            Output.SARIF.write(self._sarif, sarif.encode())
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "ab") as file:
                file.write(page)


def as_markdown(reviewed: Reviewed, asked: Review) -> str:
    """All that the branch wrote is inside fences. The digest is given only for a whole list."""
    text = ""
    for block in _blocks(reviewed, asked):
        if len(text) + len(block) > COMMENT_CHARACTERS:
            return f"{text}\n**This page is cut short.** `physics review --json` has the rest.\n"
        text += block
    return text


def _blocks(reviewed: Reviewed, asked: Review) -> Iterator[str]:
    def told(finding: Finding) -> str:
        return fenced(f"{finding.detail}\n\n{finding.witness}\n\nagain: {again(finding, asked)}")

    yield f"### physics review: {headline(reviewed)}\n\n{extent(reviewed)}\n"
    if reviewed.unknown:
        yield f"\n#### Could not be checked ({len(reviewed.unknown)})\n"
        yield from (fenced(explained(each)) for each in reviewed.unknown)
    yield from map(fenced, reviewed.messages)
    for rule in Rule:
        if its := [each for each in reviewed.counted if each.cites == rule]:
            yield f"\n#### `{rule}` ({len(its)})\n\nThe rule: {SAYS[rule]}\n"
            yield from map(told, its)
    if reviewed.digest:
        yield f"\nTheir digest: `{reviewed.digest}`\n"
    if reviewed.notes and not reviewed.strict:
        yield f"\n<details><summary>{count(len(reviewed.notes), 'note')}</summary>\n"
        yield from map(told, reviewed.notes)
        yield "\n</details>\n"


def _message(text: str) -> Json:
    for mark in "\\[]":  # a message can hold links, and these take it for plain text
        text = text.replace(mark, "\\" + mark)
    return {"text": visible(text).replace("{", "{{").replace("}", "}}")}


def as_sarif(reviewed: Reviewed, asked: Review) -> Json:
    def result(finding: Finding) -> Json:
        text = f"{finding.detail}\n{finding.witness}\nagain: {again(finding, asked)}"
        uri = quote(os.fsencode(reviewed.folder + finding.path))
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line}}
        return {
            "ruleId": finding.cites,
            "level": "error" if finding in reviewed.counted else "note",
            "message": _message(text),
            "locations": [{"physicalLocation": place}],
            "partialFingerprints": {"physics/v1": finding.id},
        }

    rules = [{"id": rule, "shortDescription": {"text": SAYS[rule]}} for rule in Rule]
    said = [{"message": _message(explained(each)), "level": "error"} for each in reviewed.unknown]
    said += [{"message": _message(text), "level": "note"} for text in reviewed.messages]
    run = {
        "tool": {"driver": {"name": "physics", "version": version(DISTRIBUTION), "rules": rules}},
        "invocations": [
            {"executionSuccessful": not reviewed.is_unknown, "toolExecutionNotifications": said}
        ],
        "results": list(map(result, (*reviewed.deltas, *reviewed.notes))),
    }
    return {"version": "2.1.0", "runs": [run]}
