"""Changing some statements of a Python file, while all of its other text stays as it is."""

import ast
from collections.abc import Iterable, Sequence
from importlib.util import decode_source
from io import BytesIO
from tokenize import detect_encoding
from typing import NamedTuple


class Splice(NamedTuple):
    start: tuple[int, int]
    """A line, and a byte in it, as `ast` counts them."""
    end: tuple[int, int]
    text: str


def start_of(node: ast.stmt) -> tuple[int, int]:
    decorators = getattr(node, "decorator_list", ())
    return min(each.lineno for each in (node, *decorators)), node.col_offset


def end_of(node: ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def over(nodes: Sequence[ast.stmt], text: str) -> Splice:
    return Splice(start_of(nodes[0]), end_of(nodes[-1]), text)


def text_of(nodes: Sequence[ast.stmt], file: bytes) -> str:
    lines = _lines(file)
    start, end = (_offset(lines, at) for at in (start_of(nodes[0]), end_of(nodes[-1])))
    return b"".join(lines)[start:end].decode()


def spliced(file: bytes, splices: Iterable[Splice]) -> bytes:
    lines = _lines(file)
    data = b"".join(lines)
    for start, end, text in sorted(set(splices), reverse=True):
        data = data[: _offset(lines, start)] + text.encode() + data[_offset(lines, end) :]
    return data.decode().encode(detect_encoding(BytesIO(file).readline)[0], "backslashreplace")


def _lines(file: bytes) -> list[bytes]:
    return decode_source(file).encode().splitlines(keepends=True)


def _offset(lines: Sequence[bytes], place: tuple[int, int]) -> int:
    return sum(map(len, lines[: place[0] - 1])) + place[1]
