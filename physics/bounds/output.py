"""Parsing a bound's output into a number or findings, or into the reason that there is neither."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from physics.bounds.checkers import checkers_of, steps_of
from physics.core.bounds import Bound
from physics.core.encoding import Json
from physics.core.words import truncate

LAST_LINES = 8
MESSAGE_CHARACTERS = 300

_CLOSED_PIPE = 141
_SEARCHERS = ("grep", "egrep", "fgrep", "rg")
"""These exit with 1 when they find nothing."""

_as_a_number = re.compile(r"([-+]?(?:\d{1,3}(?:,\d{3})+|\d+)?\.?\d*(?:[eE][-+]?\d+)?)[a-zµ%]{0,2}")
_as_a_finding = re.compile(r"(\S.*?)(?::(\d+)(?::\d+)*:|\((\d+),\d+\):) +(?!note:)(.+)").fullmatch
_rule_in = re.compile(r"\b[A-Z]+\d+\b|(?<=  \[)[\w-]+(?=\]$)|(?<= \[)-W[^\]]+(?=\]$)").search
_with_an_arrow = re.compile(r"(?m)^(?!note|help)(\S.*)\n *--> (.+?):(\d+):\d+$").finditer
"""rustc, clippy and ruff write a finding's message, and then its place on the next line."""
_is_in_the_project = re.compile(r"(?!/|.*: ).*[^\W\d]").match
"""Standard error also carries the times of a log, and the warnings of the tool's own code."""


class Finding(NamedTuple):
    """One problem that a linter reported, with its place."""

    path: str
    line: int
    rule: str
    message: str

    def __str__(self) -> str:
        """Return `path:line: message`, with the rule if the message does not name it."""
        rule = "" if self.rule in self.message else f" ({self.rule})"
        return f"{self.path}:{self.line}: {self.message}{rule}"


class CommandOutput(NamedTuple):
    """The exit statuses and output of one run of a bound's command."""

    statuses: Sequence[int]
    """Each step of the command's last pipeline has its status here."""
    out: str
    err: str
    failing: Sequence[str] = ()
    """These tests failed, if the command ran pytest. They do not show in `statuses`."""
    every_status: Sequence[int] = ()
    """Every status that any step had is here, in no order."""


class Measurement(NamedTuple):
    """What a bound's command measured: a number, which counts its findings if it has any."""

    number: float = 0
    findings: Sequence[Finding] = ()
    problem: str = ""
    """If this is set, it says why nothing was measured."""
    failing: Sequence[str] = ()


def parse_output(ran: CommandOutput, bound: Bound) -> Measurement:
    """Return the measurement in a command's output, or its problem with the last lines printed."""
    try:
        found = sorted(map(_normalized, _findings(ran, bound.findings))) if bound.findings else []
        number = len(found) if bound.findings else _last_number(ran.out)
        measurement = Measurement(number, found, failing=ran.failing)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        what = f"printed no report in the format `{bound.findings}`: {error}"
        measurement = Measurement(problem=what if bound.findings else str(error))
    rules = {finding.rule for finding in measurement.findings} if bound.findings else None
    problem = (
        _exit_problem(ran, bound, measurement)
        or measurement.problem
        or hidden_failure(ran.out, ran.err, rules)
        or _uncounted_findings(ran, measurement)
    )
    if not problem:
        return measurement
    printed = [line for text in (ran.out, ran.err) for line in text.splitlines() if line.strip()]
    lines = (f"  | {truncate(line, MESSAGE_CHARACTERS)}" for line in printed[-LAST_LINES:])
    return Measurement(problem="\n".join([problem, *lines]))


def _findings(ran: CommandOutput, layout: str) -> list[Finding]:
    """Parse the findings from whichever stream has them. Compilers use standard error."""
    if layout == "lines":
        return [*_lines(ran.out), *_on_standard_error(ran)]
    is_on_standard_error = not ran.out.strip() and ran.err.lstrip().startswith(("{", "["))
    return list(FORMATS[layout](ran.err if is_on_standard_error else ran.out))


def _on_standard_error(ran: CommandOutput) -> list[Finding]:
    """Return the findings on a command's standard error that name a file of the project."""
    return [each for each in _lines(ran.err) if _is_in_the_project(each.path)]


def _uncounted_findings(ran: CommandOutput, measurement: Measurement) -> str:
    """Return a problem if a pipeline counted nothing because the findings went past it."""
    if len(ran.statuses) > 1 and measurement.number == 0 and _on_standard_error(ran):
        return "wrote findings to standard error, which is not counted; put `2>&1` before the `|`"
    return ""


def _exit_problem(ran: CommandOutput, bound: Bound, measurement: Measurement) -> str:
    """Return the problem that a command's exit statuses show, or "".

    A linter that finds something exits as a crash does, so that is let pass only if it reported
    any.
    """
    programs = [os.path.basename(step[0]) for step in steps_of(bound.run)][::-1]
    finding_statuses = {
        1,
        *(code for checker in checkers_of(bound.checkers) for code in checker.finding_statuses),
    }
    is_known = any(checker.is_a_linter for checker in checkers_of(bound.checkers))
    for from_the_end, status in enumerate(ran.statuses[::-1]):
        program = "".join(programs[from_the_end : from_the_end + 1])
        is_a_checker = bound.findings or (from_the_end and (is_known or not ran.err.strip()))
        may_find = is_a_checker and not has_crashed(ran.err)
        has_found = may_find and status in finding_statuses and measurement.number > 0
        if status and not (has_found or (status == 1 and program in _SEARCHERS)):
            where = f", in `{program}`" if len(ran.statuses) > 1 else ""
            return f"exited with status {status}{where}"
    # Status 1 may be a search that found nothing. Any other, with nothing counted, is a failure.
    hidden = {*ran.every_status} - {0, 1, _CLOSED_PIPE}
    if measurement.number == 0 and (hidden or (1 in ran.every_status and has_crashed(ran.err))):
        return f"counted nothing, after a step exited with status {max(hidden, default=1)}"
    return ""


def _last_number(text: str) -> float:
    """Return the last number on a text's last line. Raise `ValueError` if there is no plain one."""
    line = text.strip().rpartition("\n")[2]
    words = (word.strip(",;:").removesuffix(".") for word in re.split(r"[\s=:()\[\]{}\"]+", line))
    for word in reversed(list(words)):
        if re.fullmatch(r"[-+]?(nan|inf|[\d.]*\d,\d{1,2}\D*)", word, re.IGNORECASE):
            raise ValueError(f"printed {word!r} last, which is no plain number")
        if (match := _as_a_number.fullmatch(word)) and re.match(r"[-+]?\.?\d", word):
            digits = match[1].replace(",", "")
            number = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
            if abs(number) < 1e300:
                return number
    raise ValueError("printed no number on its last line")


def _normalized(finding: Finding) -> Finding:
    """Return a finding with a normalized path, and its message on one short line."""
    message = truncate(" ".join(finding.message.split()), MESSAGE_CHARACTERS)
    return Finding(os.path.normpath(finding.path), int(finding.line), str(finding.rule), message)


def _sarif(text: str) -> Iterator[Finding]:
    """Yield the findings of a SARIF report. Raise `ValueError` if its tool did not finish."""
    if not (runs := json.loads(text)["runs"]):
        raise ValueError("it has no run")
    for run in runs:
        if not all(
            invocation.get("executionSuccessful", True) for invocation in run.get("invocations", ())
        ):
            raise ValueError("it says that the tool failed")
        if run.get("results") is None:
            raise ValueError("it has no results, not even an empty list")
        for result in run["results"]:
            if result.get("kind", "fail") not in ("pass", "notApplicable", "informational"):
                yield _sarif_finding(result, run)


def _sarif_finding(result: Json, run: Json) -> Finding:
    """Return one result of a SARIF run as a finding."""
    place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
    if "uri" not in (file := place.get("artifactLocation", {})) and "index" in file:
        file = run["artifacts"][file["index"]]["location"]
    rule = result.get("ruleId") or result.get("rule", {}).get("id", "")
    message = result.get("message", {})
    text = message.get("text") or " ".join([message.get("id", ""), *message.get("arguments", ())])
    line = place.get("region", {}).get("startLine", 0)
    return Finding(unquote(file.get("uri", "")), line, rule, text)


def _eslint(text: str) -> Iterator[Finding]:
    """Yield the findings of ESLint's JSON report."""
    for file in json.loads(text):
        for problem in file["messages"]:
            rule = problem.get("ruleId") or ""
            yield Finding(file["filePath"], problem.get("line") or 0, rule, problem["message"])


def _lines(text: str) -> Iterator[Finding]:
    """Yield the findings that a text gives as `path:line: message`, or in rustc's layout."""
    for match in filter(None, map(_as_a_finding, text.splitlines())):
        rule = _rule_in(match[4])
        yield Finding(match[1], int(match[2] or match[3]), rule[0] if rule else "", match[4])
    for match in _with_an_arrow(text):
        rule = _rule_in(match[1])
        yield Finding(match[2], int(match[3]), rule[0] if rule else "", match[1])


FORMATS: dict[str, Callable[[str], Iterator[Finding]]] = {
    "sarif": _sarif,
    "eslint": _eslint,
    "lines": _lines,
}


has_crashed = re.compile(r"(?m)^Traceback \(most recent call last\)|^Node\.js v\d").search

_could_not_start = re.compile(
    r"(?m)^(?:\S*bash|\S*sh): .*: (?:command )?not found$|^\S*python[\d.]*: No module named "
).search
_found_no_file = re.compile(
    r"(?im)^(?:[\w./+-]+: .*(?:no such file or directory|no input files)"
    r"|.*(?:no python files found|there are no \.py\[i\] files|no files matching"
    r"|no inputs were found|no source files found|matched no packages|no files to lint"
    r"|no files were processed|cannot read file|can't read file))"
).search
_stopped_early = re.compile(
    r"(?m)^\S+: fatal error: |^error\[E\d+\]: |errors prevented further checking"
).search
_is_of_a_missing_file = re.compile(r"\b(?:E902|F0001|TS18003|TS6053|TS5058)\b|^io-error$").search
_has_another_layout = re.compile(r"(?m)^ +\d+:\d+ +(?:warning|error) ").search


def hidden_failure(out: str, err: str, rules: set[str] | None) -> str:
    """Return the problem that a command's output shows whatever its exit status, or "".

    `rules` are those of its findings, or None if it measures a number.
    """
    if _could_not_start(err):
        return "names a program that is not there"
    if _found_no_file(err) or any(map(_is_of_a_missing_file, rules or ())):
        return "did not find the files that it is to measure"
    if rules is None:
        return ""
    if _stopped_early(err) or _stopped_early(out):
        return "stopped at an error, before it had checked everything"
    if not rules and has_crashed(err):
        return "crashed"
    if not rules and _has_another_layout(out):
        return "printed findings in another format; for ESLint, use `--format json`"
    return ""
