"""Telling that a bound's command measured nothing, although its exit code does not say so."""

import re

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
    """Return what went wrong, or "". `rules` are those of the findings, or None for a number."""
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
