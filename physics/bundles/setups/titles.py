"""Tell the header of a CSV file from a title above it."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from physics.core.documents.strict_json import decoder
from physics.core.errors import Refusal

ROWS_SAMPLED = 100
"""This many rows are enough to see the shape of a table. Every row is checked when it is read."""

_is_one_word = re.compile(r"[\w.:-]+").fullmatch
_has_a_letter = re.compile(r"[^\W\d]").search


class _Row(NamedTuple):
    """A row that is not blank, with whether a blank one separates it from an earlier row."""

    line: int
    cells: list[str]
    is_after_a_gap: bool

    @property
    def names(self) -> list[str]:
        """Return the row's cells without the empty ones at the end."""
        return self.cells[: max(place for place, cell in enumerate(self.cells, 1) if cell)]

    def fits(self, width: int) -> bool:
        """Return whether the row could belong to a table of this many columns."""
        return len(self.names) <= width <= len(self.cells)


class _Layout(NamedTuple):
    """One way to divide a file's rows into a title, a header and a body."""

    above: list[_Row]
    header: _Row
    body: list[_Row]
    delimiter: str

    @property
    def misfits(self) -> int:
        """Count the rows of the body that do not fit the header's width."""
        return sum(not row.fits(len(self.header.names)) for row in self.body)

    @property
    def is_set_apart(self) -> bool:
        """Return whether the header has a blank row above it and none below it."""
        return self.header.is_after_a_gap and not self.body[0].is_after_a_gap

    @property
    def is_typed(self) -> bool:
        """Return whether some column has only values such as numbers under its name."""
        width = len(self.header.names)
        rows = (row.cells[:width] for row in self.body if row.fits(width))
        columns = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
        return any(column and all(map(_is_a_value, column)) for column in columns)


def without_title(text: str, delimiters: str, name: str) -> str:
    """Return a CSV text with every line above its header blanked, so line numbers stay.

    Refuse if the first row could be either a title or the header.
    """
    tables = {delimiter: _sample(text, delimiter) for delimiter in delimiters}
    layouts = [found for table in tables.items() if (found := _first_header(*table))]
    layouts.sort(key=lambda found: (found.misfits > 0, found.header.line))
    layout = layouts[0] if layouts else _one_column_layout(tables[delimiters[0]])
    if layout is None:
        return text
    line = layout.header.line
    if layout.above and not _is_surely_a_title(layout, text.split("\n", line)[line - 1]):
        cause = f"{name}:{layout.above[0].line}: this is the header, or a title above line {line}."
        hint = (
            "Remove a title. If it is the header, let it name every column, with no empty row"
            f" under it, and quote each cell that holds {layout.delimiter!r}."
        )
        raise Refusal(cause, hint)
    return "\n" * (line - 1) + text.split("\n", line - 1)[-1]


def _sample(text: str, delimiter: str) -> list[_Row]:
    """Return the first rows that are not blank, as this delimiter splits them."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    rows: list[_Row] = []
    line = 1
    is_after_a_gap = False
    with suppress(csv.Error):
        for cells in islice(reader, ROWS_SAMPLED):
            cells = [cell.strip() for cell in cells]
            is_filled = any(cells)
            if is_filled:
                rows.append(_Row(line, cells, is_after_a_gap))
            line = reader.line_num + 1
            is_after_a_gap = bool(rows) and not is_filled
    return rows


def _first_header(delimiter: str, rows: list[_Row]) -> _Layout | None:
    """Return a table's layout, taking as header the first row of names that most rows fit.

    Only the first two rows with several cells are considered, and the result is None if neither
    will do. The second wins if a gap and typed columns set it apart.
    """
    wide = [place for place, row in enumerate(rows[:-1]) if sum(map(bool, row.cells)) > 1]
    found = [_Layout(rows[:n], rows[n], rows[n + 1 :], delimiter) for n in wide[:2]]
    for layout in found:
        if 2 * layout.misfits < len(layout.body):
            second = found[-1]  # A title with a delimiter in it can be as wide as the table.
            if second.is_set_apart and second.is_typed and _has_names(second.header):
                return second
            return layout if not layout.above or _has_names(layout.header) else None
    return None


def _one_column_layout(rows: list[_Row]) -> _Layout | None:
    """Return the layout of a one-column table with a title and a gap above it, or else None."""
    for place, row in enumerate(rows[:-1]):
        if row.is_after_a_gap:
            layout = _Layout(rows[:place], row, rows[place + 1 :], ",")
            follows_prose = _is_one_word(row.names[0]) and not _is_one_word(rows[0].names[0])
            is_likely = layout.is_typed or follows_prose
            is_a_header = len(row.names) == 1 and _has_names(row) and layout.is_set_apart
            return layout if is_likely and is_a_header else None
    return None


def _is_surely_a_title(layout: _Layout, header: str) -> bool:
    """Return whether the rows above a layout's header are surely a title.

    When all cells are text, those rows could instead be a header that omits names, or one above
    prose with delimiters in it.
    """
    if len(layout.header.names) == 1:
        return layout.is_typed
    if any(len(row.names) >= len(layout.header.names) for row in filter(_has_names, layout.above)):
        return False
    if layout.is_typed or layout.is_set_apart:
        return True
    first = layout.above[0]
    is_a_title = len(first.cells) > 2 or not _is_one_word(first.cells[0])
    are_lone = all(len(row.names) == 1 for row in layout.above)
    return is_a_title and are_lone and f"{layout.delimiter} " not in header


def _has_names(row: _Row) -> bool:
    """Return whether every cell of a row could be a column's name."""
    return all(_has_a_letter(cell) and not _is_a_value(cell) for cell in row.names)


def _is_a_value(cell: str) -> bool:
    """Return whether a cell is JSON other than a string, or has no letter, and so is no name."""
    with suppress(ValueError, RecursionError):
        return not isinstance(decoder.decode(cell.lower()), str)
    return not _has_a_letter(cell)
