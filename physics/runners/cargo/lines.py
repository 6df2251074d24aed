"""Reporting an earlier test at the lines that it had, wherever it was put in today's file."""

import re
from collections.abc import Callable

_marks_in = re.compile(rb"/\*physics:line (\d+)\*/").finditer
_places = re.compile(r"([\w./-]+\.rs):(\d+)|^( *\d+)(?= [|+~-])| ?/\*physics:line \d+\*/", re.M)


def mark(line: int) -> str:
    """Return a Rust comment which records that the line it is put on once had number `line`."""
    return f"/*physics:line {line}*/"


def with_original_lines(text: str, read: Callable[[str], bytes]) -> str:
    """Return a failure message with the line numbers that restored tests once had.

    The numbers come from the comments that `mark` left in the files, which `read` returns by path.
    Any such comment that the message quotes is removed.
    """
    data = b""

    def corrected(place: re.Match[str]) -> str:
        """Return a matched `file:line` or excerpt's line number as it was, or "" for a mark.

        The file is remembered, since the excerpts that follow are from it.
        """
        nonlocal data
        if place[1]:
            data = read(place[1])
            return f"{place[1]}:{_original_line(int(place[2]), data)}"
        return str(_original_line(int(place[3]), data)).rjust(len(place[3])) if place[3] else ""

    return _places.sub(corrected, text)


def _original_line(line: int, data: bytes) -> int:
    """Return the number that a line of the file `data` had before it was restored there.

    It is counted from the last `mark` comment at or before the line. With none, it is unchanged.
    """
    marks = [(data.count(b"\n", 0, found.start()) + 1, int(found[1])) for found in _marks_in(data)]
    at, written = max((pair for pair in marks if pair[0] <= line), default=(0, 0))
    return written + line - at
