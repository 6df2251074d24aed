"""Replaces some statements of a Python file, and leaves all its other text as it is."""

import ast
from collections.abc import Iterable, Sequence
from importlib.util import decode_source
from io import BytesIO
from tokenize import detect_encoding
from typing import NamedTuple


class Splice(NamedTuple):
    """New text for the part of a file between two positions."""

    start: tuple[int, int]
    """A position is a line and a byte offset in it, as `ast` counts them."""
    end: tuple[int, int]
    text: str


def start_of(node: ast.stmt) -> tuple[int, int]:
    """Return the position at which a statement starts, counting its decorators."""
    decorators = getattr(node, "decorator_list", ())
    return min(part.lineno for part in (node, *decorators)), node.col_offset


def end_of(node: ast.stmt) -> tuple[int, int]:
    """Return the position just after a statement."""
    return node.end_lineno or 0, node.end_col_offset or 0


def replacement(nodes: Sequence[ast.stmt], text: str) -> Splice:
    """Return a splice that replaces a run of statements with new text."""
    return Splice(start_of(nodes[0]), end_of(nodes[-1]), text)


def text_of(nodes: Sequence[ast.stmt], file: bytes) -> str:
    """Return the source text of a run of statements in a file."""
    lines = _lines(file)
    start, end = (_offset(lines, position) for position in (start_of(nodes[0]), end_of(nodes[-1])))
    return b"".join(lines)[start:end].decode()


def apply_splices(file: bytes, splices: Iterable[Splice]) -> bytes:
    """Return a file with the splices applied, in its own encoding and with `\\n` line endings."""
    lines = _lines(file)
    data = b"".join(lines)
    for start, end, text in sorted(set(splices), reverse=True):
        data = data[: _offset(lines, start)] + text.encode() + data[_offset(lines, end) :]
    return data.decode().encode(detect_encoding(BytesIO(file).readline)[0], "backslashreplace")


def _lines(file: bytes) -> list[bytes]:
    """Return a Python file's lines in UTF-8, with every line ending turned into a line feed."""
    return decode_source(file).encode().splitlines(keepends=True)


def _offset(lines: Sequence[bytes], place: tuple[int, int]) -> int:
    """Return the offset in the joined lines of a line number and a byte offset in that line."""
    return sum(map(len, lines[: place[0] - 1])) + place[1]
