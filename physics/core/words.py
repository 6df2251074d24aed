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
"""`##[x]`, `##vso[x]` or `##teamcity[x]` anywhere, and `::x::` after a line's indentation.

GitHub's runner looks for these by a culture's rules, which pass over such characters as a joiner
of no width. So nothing outside ASCII is trusted to break one up.
"""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_few(names: Iterable[str], most: int = 5) -> str:
    """The first few, and how many more there are."""
    names = sorted(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def visible(text: str) -> str:
    """The text, with whatever a terminal would obey, or XML refuse, spelled as an escape."""
    return _unsafe.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(text: str, escape: str = "\\x{:02x}") -> str:
    """The text, with one character spelled as an escape in whatever a CI system would obey."""
    return _log_command.sub(lambda match: match[0][:-1] + escape.format(ord(match[0][-1])), text)


def printable(text: str) -> str:
    """Whole lines that are only text, to a terminal and in a log."""
    return inert(visible(text))


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a wrong word to the right one, or to the choices."""
    from difflib import get_close_matches

    choices = sorted(choices)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The choices are: {cut(', '.join(choices), 300)}." if choices else ""
