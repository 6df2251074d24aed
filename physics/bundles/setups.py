"""Files of setups: JSON Lines, JSON, YAML or CSV. One bad row refuses the whole file."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from physics.bundles.text import as_text, read_input
from physics.model.encoding import MAX_DEPTH, Json, Unstorable, encode, require_plain
from physics.model.errors import Refusal

MAX_SETUP_MB = 16
"""A setup is kept as a file for people to read. Larger data belongs in a world."""

Rows: TypeAlias = Iterator[tuple[int, Json]]
"""Values, each with its line."""

_skip_space = re.compile(r"\s*").match


def read_setups(source: Path | Iterable[Json]) -> list[bytes]:
    """The encoded setups in a file, or in values that the caller made."""
    if isinstance(source, Path):
        name = str(source)
        read = _READERS.get(source.suffix.lower(), _json_rows)
        rows = read(as_text(read_input(source), name), name)
    else:
        name, rows = "setups", enumerate(source, 1)
    setups = [_encoded(value, f"{name}:{line}") for line, value in rows]
    if not setups:
        raise Refusal(f"{name} holds no setup.", 'A setup is a mapping, such as {"xs": [3, 1, 2]}.')
    return setups


def _encoded(value: Json, where: str) -> bytes:
    if not isinstance(value, dict):
        cause = f"{where}: a setup is a mapping, and this is of type {type(value).__name__}."
        raise Refusal(cause, 'Name its parts, as in {"xs": [3, 1, 2]}.')
    try:
        require_plain(value)
    except Unstorable as error:
        cause = (
            f"{where}: setup{error.place:.60} holds {error.what}, which is past the limit of JSON."
        )
        raise Refusal(cause, "Use plain, shallow JSON values.") from None
    setup = encode(value)
    if len(setup) > MAX_SETUP_MB << 20:
        cause = f"{where}: the setup is over the limit of {MAX_SETUP_MB} MB."
        raise Refusal(cause, "Build large data in a world, from a small setup.")
    return setup


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    mapping: dict[str, Json] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is there twice")
        mapping[key] = value
    return mapping


_decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _json_rows(text: str, name: str) -> Rows:
    """Any run of JSON values: one a line, spread over lines, or all in one array."""
    line, counted = 1, 0

    def after_space(position: int) -> int:
        return _skip_space(text, position).end()  # type: ignore[union-attr]

    def value_at(position: int) -> tuple[Json, int]:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, end = _decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # A row that is cut off is noticed only on the next line.
            cut_off = not text[text.rfind("\n", 0, error.pos) + 1 : error.pos].strip()
            cause = f"{name}:{line if cut_off else error.lineno}: this is not JSON: {error.msg}."
            raise Refusal(
                cause, "Mend it. YAML and CSV files are known by their endings."
            ) from None
        except RecursionError:
            cause = f"{name}:{line}: nesting passes the limit of {MAX_DEPTH} levels."
            raise Refusal(cause, "Flatten it.") from None
        except ValueError as error:
            raise Refusal(f"{name}:{line}: {error}.", "Mend that row.") from None
        return value, after_space(end)

    position = after_space(0)
    if text.startswith("[", position) and value_at(position)[1] == len(text):
        position = after_space(position + 1)
        while position < len(text) and text[position] != "]":
            value, position = value_at(position)
            yield line, value
            position = after_space(position + 1)
        return
    while position < len(text):
        value, position = value_at(position)
        yield line, value


def _yaml_rows(text: str, name: str) -> Rows:
    from physics.bundles.yaml12 import read_all

    for document in read_all(text, name):
        for node in document.parts.values() if isinstance(document.value, list) else [document]:
            yield node.line, node.value


def _csv_rows(text: str, name: str) -> Rows:
    table = list(_cells(text, name))
    if not table:
        return
    (first, header), *rows = table
    keys = [key.strip() for key in header]
    while not keys[-1] and not any(cell for _, row in rows for cell in row[len(keys) - 1 :]):
        keys.pop()  # a spreadsheet's empty columns
    if not all(keys) or len(set(keys)) < len(keys):
        cause = f"{name}:{first}: the header has an empty or repeated name: {keys!r:.200}."
        raise Refusal(cause, "The first row must name each column once.")
    for line, row in rows:
        if len(row) < len(keys) or any(row[len(keys) :]):
            cause = f"{name}:{line}: this row has {len(row)} cells and the header has {len(keys)}."
            raise Refusal(cause, "Put double quotes round a cell that holds the delimiter.")
    columns = [_typed([(line, row[n]) for line, row in rows], name) for n in range(len(keys))]
    for (line, _), *values in zip(rows, *columns, strict=True):
        yield line, dict(zip(keys, values, strict=True))


def _cells(text: str, name: str) -> Iterator[tuple[int, list[str]]]:
    header = re.sub(r'"[^"]*"', "", text.lstrip("\r\n ").partition("\n")[0])
    delimiter = max("\t,;" if name.lower().endswith(".tsv") else ",;\t", key=header.count)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_SETUP_MB << 20))
    lines = io.StringIO(text, newline=None)  # a line break in a cell is "\n" on every system
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(f"{name}:{line}: this is not CSV: {error}.", "Check its quotes.") from None


def _typed(column: list[tuple[int, str]], name: str) -> list[Json]:
    """A column holds JSON if all its cells do, and otherwise text: `02134` keeps `90210` text."""
    values: list[Json] = []
    texts = []
    for line, cell in column:
        word = cell.strip()
        try:
            values.append(
                _decoder.decode(word.lower() if word.lower() in _TRUTHS else word or "null")
            )
        except (ValueError, RecursionError):
            texts.append((line, word))
    if not texts and any(cell for _, cell in column):
        return values
    structures = sum(isinstance(value, list | dict) for value in values)
    if structures and structures >= len(texts):
        line, word = texts[0]
        cause = f"{name}:{line}: {word!r:.60} is not JSON, and the rest of its column is."
        raise Refusal(cause, "Mend that cell.")
    return [cell for _, cell in column]


_TRUTHS = ("true", "false")
_READERS = {".yaml": _yaml_rows, ".yml": _yaml_rows, ".csv": _csv_rows, ".tsv": _csv_rows}
