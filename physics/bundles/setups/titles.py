"""Telling the header of a CSV file from a title above it."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from physics.core.documents.strict_json import decoder
from physics.core.errors import Refusal

ROWS_SAMPLED = 100
"""Enough to see the shape of a table. Every row is checked when it is read."""

_is_one_word = re.compile(r"[\w.:-]+").fullmatch
_has_a_letter = re.compile(r"[^\W\d]").search


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_after_a_gap: bool

    @property
    def names(self) -> list[str]:
        """Its cells, less the empty ones at the end."""
        return self.cells[: max(place for place, cell in enumerate(self.cells, 1) if cell)]

    def fits(self, width: int) -> bool:
        return len(self.names) <= width <= len(self.cells)


class _Reading(NamedTuple):
    above: list[_Row]
    header: _Row
    body: list[_Row]
    delimiter: str

    @property
    def misfits(self) -> int:
        return sum(not row.fits(len(self.header.names)) for row in self.body)

    @property
    def is_set_apart(self) -> bool:
        return self.header.is_after_a_gap and not self.body[0].is_after_a_gap

    @property
    def is_typed(self) -> bool:
        """Whether some column has values under its name, so that the name is none of them."""
        width = len(self.header.names)
        rows = (row.cells[:width] for row in self.body if row.fits(width))
        columns = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
        return any(column and all(map(_is_a_value, column)) for column in columns)


def without_title(text: str, delimiters: str, name: str) -> str:
    """The text with every line above the header emptied, so that the rest keep their numbers."""
    tables = {delimiter: _sample(text, delimiter) for delimiter in delimiters}
    readings = [found for each in tables.items() if (found := _first_header(*each))]
    readings.sort(key=lambda each: (each.misfits > 0, each.header.line))
    if not (reading := readings[0] if readings else _of_one_column(tables[delimiters[0]])):
        return text
    line = reading.header.line
    if reading.above and not _is_sure(reading, text.split("\n", line)[line - 1]):
        cause = f"{name}:{reading.above[0].line}: this is the header, or a title above line {line}."
        hint = (
            "Remove a title. If it is the header, let it name every column, with no empty row"
            f" under it, and quote each cell that holds {reading.delimiter!r}."
        )
        raise Refusal(cause, hint)
    return "\n" * (line - 1) + text.split("\n", line - 1)[-1]


def _sample(text: str, delimiter: str) -> list[_Row]:
    """The first rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    rows, line, is_after_a_gap = list[_Row](), 1, False
    with suppress(csv.Error):
        for cells in islice(reader, ROWS_SAMPLED):
            if is_filled := any(cells := [cell.strip() for cell in cells]):
                rows.append(_Row(line, cells, is_after_a_gap))
            line, is_after_a_gap = reader.line_num + 1, bool(rows) and not is_filled
    return rows


def _first_header(delimiter: str, rows: list[_Row]) -> _Reading | None:
    """The first row of several names that most rows below it fit, unless a table is above it."""
    wide = [place for place, row in enumerate(rows[:-1]) if sum(map(bool, row.cells)) > 1]
    found = [_Reading(rows[:n], rows[n], rows[n + 1 :], delimiter) for n in wide[:2]]
    for reading in found:
        if 2 * reading.misfits < len(reading.body):
            second = found[-1]  # a title with a delimiter in it can be as wide as the table
            if second.is_set_apart and second.is_typed and _has_names(second.header):
                return second
            return reading if not reading.above or _has_names(reading.header) else None
    return None


def _of_one_column(rows: list[_Row]) -> _Reading | None:
    """Here only an empty row can show a title."""
    for place, row in enumerate(rows[:-1]):
        if row.is_after_a_gap:
            reading = _Reading(rows[:place], row, rows[place + 1 :], ",")
            first, later = (_is_one_word(each.names[0]) for each in (rows[0], row))
            is_likely = reading.is_typed or (later and not first)
            is_a_header = len(row.names) == 1 and _has_names(row) and reading.is_set_apart
            return reading if is_likely and is_a_header else None
    return None


def _is_sure(reading: _Reading, header: str) -> bool:
    """Over mere text, a title must not pass for a header that lacks names, or heads prose."""
    if len(reading.header.names) == 1:
        return reading.is_typed
    if any(
        len(row.names) >= len(reading.header.names) for row in filter(_has_names, reading.above)
    ):
        return False
    if reading.is_typed or reading.is_set_apart:
        return True
    first = reading.above[0]
    is_a_title = len(first.cells) > 2 or not _is_one_word(first.cells[0])
    are_lone = all(len(row.names) == 1 for row in reading.above)
    return is_a_title and are_lone and f"{reading.delimiter} " not in header


def _has_names(row: _Row) -> bool:
    return all(_has_a_letter(cell) and not _is_a_value(cell) for cell in row.names)


def _is_a_value(cell: str) -> bool:
    with suppress(ValueError, RecursionError):
        return not isinstance(decoder.decode(cell.lower()), str)
    return not _has_a_letter(cell)
