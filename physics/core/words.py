"""Small pieces of wording that messages share."""

import re
from collections.abc import Iterable

_unsafe = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_log_command = re.compile(
    r"#[^\x00-\x7f]*+#(?:\w|[^\x00-\x7f])*+\[|^[^\n\x1b!-~]*+:(?=[^\x00-\x7f]*+:.*:)",
    re.MULTILINE,
)
"""This matches `##[x]`, `##vso[x]` or `##teamcity[x]` anywhere, and `::x::` at a line's start.

GitHub's runner compares text by a locale's rules, which skip characters such as a zero-width
joiner. So no character outside ASCII is trusted to break up a command.
"""


def pluralize(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun in the singular or the plural, as in `1,200 tests`."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {plural or noun + 's'}"


def truncate(text: str, limit: int) -> str:
    """Return the text shortened to at most `limit` characters, with `…` where it was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def abbreviate_list(names: Iterable[str], most: int = 5) -> str:
    """Return the first names in sorted order and a count of the rest, as in `a, b and 3 more`."""
    names = sorted(names)
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def without_colours(text: str) -> str:
    """Return a program's output without colours. `NO_COLOR` would be seen by its tests too."""
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def escape_controls(text: str) -> str:
    """Escape the characters that a terminal would obey, or that XML would refuse."""
    return _unsafe.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_ci_commands(text: str, escape: str = "\\x{:02x}") -> str:
    """Escape one character of each log command in the text, so that no CI system obeys it.

    `escape` is a format string that is given the character's code.
    """
    return _log_command.sub(lambda match: match[0][:-1] + escape.format(ord(match[0][-1])), text)


def printable(text: str) -> str:
    """Escape whole lines of text so that they are safe both in a terminal and in a CI log."""
    return escape_ci_commands(escape_controls(text))


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice closest to a wrong word, or lists the choices."""
    from difflib import get_close_matches

    choices = sorted(choices)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The choices are: {truncate(', '.join(choices), 300)}." if choices else ""
