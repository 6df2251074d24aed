"""Reporting an earlier test at the lines that it had, wherever it was put in today's file."""

import re
from collections.abc import Callable

_marks_in = re.compile(rb"/\*physics:line (\d+)\*/").finditer
_places = re.compile(r"([\w./-]+\.rs):(\d+)|^( *\d+)(?= [|+~-])| ?/\*physics:line \d+\*/", re.M)


def mark(line: int) -> str:
    """Return a comment which says that the line that it is on was once this line."""
    return f"/*physics:line {line}*/"


def with_original_lines(text: str, read: Callable[[str], bytes]) -> str:
    """Return a test's or the compiler's message with the original line numbers, and no marks."""
    data = b""

    def corrected(place: re.Match[str]) -> str:
        """Return a `file:line` or an excerpt's line number corrected, or "" for a mark."""
        nonlocal data
        if place[1]:
            data = read(place[1])
            return f"{place[1]}:{_original_line(int(place[2]), data)}"
        return str(_original_line(int(place[3]), data)).rjust(len(place[3])) if place[3] else ""

    return _places.sub(corrected, text)


def _original_line(line: int, data: bytes) -> int:
    """Return the number that a line had, by the last mark at or before it."""
    marks = [(data.count(b"\n", 0, found.start()) + 1, int(found[1])) for found in _marks_in(data)]
    at, written = max((pair for pair in marks if pair[0] <= line), default=(0, 0))
    return written + line - at
