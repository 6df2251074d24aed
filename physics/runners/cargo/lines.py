"""Telling of an earlier test by the lines that it had, wherever in today's file it was put."""

import re
from collections.abc import Callable

_marks_in = re.compile(rb"/\*physics:line (\d+)\*/").finditer
_places = re.compile(r"([\w./-]+\.rs):(\d+)|^( *\d+)(?= [|+~-])| ?/\*physics:line \d+\*/", re.M)


def mark(line: int) -> str:
    """Return a comment which says that its own line, and those after it, count from this one."""
    return f"/*physics:line {line}*/"


def as_written(text: str, read: Callable[[str], bytes]) -> str:
    """Correct the numbers of lines in what a test or the compiler has said."""
    data = b""

    def corrected(place: re.Match[str]) -> str:
        nonlocal data
        if place[1]:
            data = read(place[1])
            return f"{place[1]}:{_line_of(int(place[2]), data)}"
        return str(_line_of(int(place[3]), data)).rjust(len(place[3])) if place[3] else ""

    return _places.sub(corrected, text)


def _line_of(line: int, data: bytes) -> int:
    marks = [(data.count(b"\n", 0, found.start()) + 1, int(found[1])) for found in _marks_in(data)]
    at, written = max((each for each in marks if each[0] <= line), default=(0, 0))
    return written + line - at
