"""Read setups from CSV and TSV files. Their cells have no types, so each column is given one.

A column holds JSON if all its cells do, and otherwise text. A scenario is frozen for ever, so a
column that could be either is refused, unless its name ends in `:text`.
"""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from physics.bundles.setups.titles import without_title
from physics.core.documents.strict_json import decoder
from physics.core.encoding import Json
from physics.core.errors import Refusal

AS_TEXT = ":text"

_Column: TypeAlias = list[tuple[int, str]]
"""A column lists its cells, each with the number of its line."""

_names_delimiter = re.compile(r"sep=(.)[,;\t]*\n").match
_is_code = re.compile("[0-9]+").fullmatch
_is_formatted_number = re.compile(
    r"\(?[-+\u2212]?[$€£¥]?\s?-?"
    r"(\d{1,3}([,.'\s]\d{3})+([.,]\d+)?|\d+([.,]\d*)?|[.,]\d+)"
    r"\s?[$€£¥%]?[-)]?"
).fullmatch
_may_be_thousands = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
_has_decimal_comma = re.compile(
    r"-?(0|[1-9][0-9]*|[1-9][0-9]{0,2}([.\s][0-9]{3})+)(,[0-9]+([eE][-+]?[0-9]+)?)?"
).fullmatch
_is_a_total = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE).fullmatch
_BOOLEANS = ("true", "false")
_HEADER_HINT = "The header must name each column once, with an empty row under any title."


def rows(text: str, name: str) -> Iterator[tuple[int, Json]]:
    """Yield the line number and the mapping of each row. Refuse a table that is ambiguous."""
    text = io.StringIO(text, newline=None).read()  # Line breaks in cells become "\n" everywhere.
    delimiter, table = _parse_table(text, name)
    if not table:
        return
    (first, header), *body = table
    keys = [key.strip() for key in header]
    while not keys[-1] and not any(cell for _, row in body for cell in row[len(keys) - 1 :]):
        keys.pop()  # Spreadsheets export empty columns at the end.
    names = [key.removesuffix(AS_TEXT) for key in keys]
    if not all(names) or len(set(names)) < len(names):
        cause = f"{name}:{first}: the header has an empty or repeated name: {keys!r:.200}."
        raise Refusal(cause, _HEADER_HINT)
    for line, row in body:
        if len(row) < len(keys) or any(row[len(keys) :]):
            cause = f"{name}:{line}: this row has {len(row)} cells and the header has {len(keys)}."
            raise Refusal(cause, f"Quote a cell that holds {delimiter!r}. {_HEADER_HINT}")
    columns = [
        _parse_column(key, [(line, row[number]) for line, row in body], name, delimiter)
        for number, key in enumerate(keys)
    ]
    if body and _ends_in_totals(columns):
        cause = f"{name}:{body[-1][0]}: this row holds the totals of the rows above it."
        raise Refusal(cause, "Remove it; or, if it is a setup, move it up.")
    for (line, _), *values in zip(body, *columns, strict=True):
        yield line, dict(zip(names, values, strict=True))


def _ends_in_totals(columns: list[list[Json]]) -> bool:
    """Return whether the last row is labelled as a total and holds the sum of some column."""

    def is_a_sum(column: list[Json]) -> bool:
        """Return whether a column's last cell is the sum of the others, and is not zero."""
        *parts, total = (cell if type(cell) in (int, float) else 0 for cell in column)
        with suppress(OverflowError):
            return bool(total) and math.isclose(sum(parts), total)
        return False

    is_named = any(isinstance(last, str) and _is_a_total(last.strip()) for *_, last in columns)
    return is_named and any(map(is_a_sum, columns))


def _parse_table(text: str, name: str) -> tuple[str, list[tuple[int, list[str]]]]:
    """Detect a table's delimiter, and return it with the numbered rows that are not blank."""
    if named := _names_delimiter(text):  # Excel may name the delimiter in a first line.
        text = text[named.end() - 1 :]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    usual = "\t,;" if name.lower().endswith(".tsv") else ",;\t"
    text = without_title(text, named[1] if named else usual, name)
    header = re.sub(r'"[^"]*"', "_", text.lstrip().partition("\n")[0])
    delimiter = named[1] if named else max(usual, key=header.count)
    # Spaces are data, unless the header shows that they were typed to line up the columns.
    padded = f"{delimiter} " in header
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=padded
    )
    table, line = [], 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                table.append((line, [cell.strip(" ") for cell in row] if padded else row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(f"{name}:{line}: this is not CSV: {error}.", "Check its quotes.") from None
    return delimiter, table


def _shows_decimal_commas(words: list[str]) -> bool:
    """Return whether all cells are numbers with a decimal comma, and one has no other meaning."""
    are_numbers = all(map(_has_decimal_comma, words))
    return are_numbers and any("," in word and not _may_be_thousands(word) for word in words)


def _parse_column(key: str, column: _Column, name: str, delimiter: str) -> list[Json]:
    """Return a column's cells as JSON values if all are JSON, and else as texts.

    Refuse a column that could be either.
    """
    filled = [(line, cell.strip()) for line, cell in column if cell.strip()]
    if key.endswith(AS_TEXT) or not filled:
        return [cell for _, cell in column]

    def refusal(line: int, word: str, problem: str) -> Refusal:
        """Return the refusal for an ambiguous cell, with both ways to settle its type."""
        hint = f"Write JSON, as in -1234.5 or [1, 2]. If it is text, name the column {key}{AS_TEXT}"
        return Refusal(f"{name}:{line}: {word!r:.60} in the column {key!r} {problem}.", hint)

    if delimiter == ";" and _shows_decimal_commas([word for _, word in filled]):
        filled = [(line, re.sub(r"[.\s]", "", word).replace(",", ".")) for line, word in filled]
    elif delimiter == ";":
        are_numbers = all(_is_formatted_number(word) for _, word in filled)
        for line, word in filled:
            if _may_be_thousands(word) and (are_numbers or "." in word):
                raise refusal(line, word, "could be a fraction or thousands")

    values: dict[int, Json] = {}
    texts: _Column = []
    for line, word in filled:
        try:
            values[line] = decoder.decode(word.lower() if word.lower() in _BOOLEANS else word)
        except (ValueError, RecursionError):
            texts.append((line, word))
    if not texts:
        return [values.get(line) for line, _ in column]
    if not all(_is_code(word) for _, word in filled):  # Beside `02134`, `90210` is text too.
        if all(_is_formatted_number(word) for _, word in texts):
            raise refusal(*texts[0], "is not a number as JSON writes it")
        structures = sum(isinstance(value, list | dict) for value in values.values())
        if len(values) > len(texts) or structures >= len(texts):
            raise refusal(*texts[0], "is not JSON, and other cells are")
    return [cell for _, cell in column]
