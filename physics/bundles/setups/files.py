"""Read setups from JSON Lines, JSON, YAML or CSV. One bad row refuses the whole file."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from physics.core.documents.strict_json import decoder
from physics.core.documents.text import as_text, read_input, require_unfenced
from physics.core.encoding import (
    MAX_DEPTH,
    Json,
    Unstorable,
    encode,
    require_plain,
    with_any_integer,
)
from physics.core.errors import Refusal

MAX_SETUP_MB = 16
"""A setup is kept as a file for people to read. Larger data belongs in a world."""

Rows: TypeAlias = Iterator[tuple[int, Json]]
"""A reader yields each value with the number of its line."""

_skip_space = re.compile(r"\s*").match


def read_setups(source: Path | Iterable[Json]) -> list[bytes]:
    """Return the encoded setups of a file, or of values that the caller made. Refuse a bad one."""
    if isinstance(source, Path):
        name = str(source)
        read = _READERS.get(source.suffix.lower(), _json_rows)
        require_unfenced(text := as_text(read_input(source), name), name)
        rows = read(text, name)
    else:
        name, rows = "setups", enumerate(source, 1)
    setups = [_encode_setup(value, f"{name}:{line}") for line, value in rows]
    if not setups:
        raise Refusal(f"{name} holds no setup.", 'A setup is a mapping, such as {"xs": [3, 1, 2]}.')
    return setups


def _encode_setup(value: Json, where: str) -> bytes:
    """Encode a setup, and refuse unless it is a mapping of plain JSON within the size limit."""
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


def _json_rows(text: str, name: str) -> Rows:
    """Yield each value of a JSON text with its line number, or refuse what is not JSON.

    The values may be one on each line, spread over lines, or all in one array.
    """
    line, counted = 1, 0

    def after_space(position: int) -> int:
        """Return the first position from this one on that is not white space."""
        return _skip_space(text, position).end()  # type: ignore[union-attr]

    def value_at(position: int) -> tuple[Json, int]:
        """Parse the value at a position, update `line`, and return it with the next position."""
        nonlocal line, counted
        line += text.count("\n", counted, position)
        counted = position
        try:
            value, end = with_any_integer(partial(decoder.raw_decode, text), position)
        except json.JSONDecodeError as error:
            # A row that is cut off is noticed only on the next line.
            cut_off = not text[text.rfind("\n", 0, error.pos) + 1 : error.pos].strip()
            cause = f"{name}:{line if cut_off else error.lineno}: this is not JSON: {error.msg}."
            raise Refusal(
                cause,
                "JSON has no comments and no last comma. YAML and CSV are known by their endings.",
            ) from None
        except RecursionError:
            cause = f"{name}:{line}: nesting passes the limit of {MAX_DEPTH} levels."
            raise Refusal(cause, "Flatten it.") from None
        except ValueError as error:
            raise Refusal(f"{name}:{line}: {error}.", "Fix that row.") from None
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
    """Yield each document of a YAML text, or each item if it is a list, with its line number."""
    from physics.core.documents.yaml12 import read_all

    for document in read_all(text, name):
        for node in document.parts.values() if isinstance(document.value, list) else [document]:
            yield node.line, node.value


def _csv_rows(text: str, name: str) -> Rows:
    """Yield the line number and a mapping for each row of a CSV or TSV text."""
    from physics.bundles.setups.spreadsheets import rows

    return rows(text, name)


_READERS = {".yaml": _yaml_rows, ".yml": _yaml_rows, ".csv": _csv_rows, ".tsv": _csv_rows}
