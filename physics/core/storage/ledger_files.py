"""Ledger files: a header that names the file's parents, then one entry a line.

In format 2 the header names an archive, which holds the entries, and the lines only sum them up.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter
from types import NoneType

from physics.core.encoding import Json, decode, with_any_integer
from physics.core.errors import Damage, Malformed
from physics.core.ids import hash_bytes, is_id
from physics.core.state import Entry, Kind
from physics.core.storage.layout import FORMAT, PLAIN_FORMAT, ledger_path, require_format
from physics.core.storage.stored_differences import DIFFERENCE
from physics.core.storage.summaries import summary_of

ID = object()
"""In a shape, this stands for an id of 64 hexadecimal digits."""
_MAYBE_TEXT = (str, NoneType)
_COMMITMENTS = [{"label": str, "value": object, "origin": str}]
_SETUPS = {"world": _MAYBE_TEXT, "hide": [str], "tags": [str], "setups": [ID]}
_DELTA = {"id": ID, "class": str, "detail": str} | dict.fromkeys(
    ["scenario", "trace", "cites", "claim"], _MAYBE_TEXT
)
_HEADER = {"format": int, "parents": [ID], "command": str, "time": str, "seat": str}
_ARCHIVE = {"archive": ID}
SHAPES: dict[str, dict[str, object]] = {
    Kind.HATCH: {
        "candidate": ID,
        "parent": _MAYBE_TEXT,
        "message": str,
        "kills": [{"pattern": str, "why": str}],
        "bundle": ID,
        "tree": ID,
        "place": str,
    },
    Kind.CONTACT: {
        "candidate": ID,
        "attempt": int,
        "contacts": int,
        "cpu_s": (int, float),
        "run": ID,
        "worlds": dict,
        "table": ID,
        "uncached": [ID],
        "packs": [ID],
        "blobs": [ID],
        "ad_hoc": [_SETUPS],
    },
    Kind.DELTA: {
        "candidate": ID,
        "cites": _MAYBE_TEXT,
        "claim": _MAYBE_TEXT,
        "count": int,
        "first": [_DELTA],
        "deltas": [ID],
        "unstable": _MAYBE_TEXT,
    },
    Kind.MINT: {"class": str, "count": int, **_SETUPS, "births": _COMMITMENTS},
    Kind.SHA_TRANSITION: {
        "sha": ID,
        "parent": _MAYBE_TEXT,
        "message": str,
        "candidate": ID,
        "bundle": ID,
        "tree": ID,
        "scenarios": int,
        "table": ID,
        "order": int,
        "births": _COMMITMENTS,
    },
    Kind.DEATH: {"of": str, "candidate": ID},
    Kind.RESIDUE: {"residue": ID, "item": {"kind": str}},
    Kind.PLAY: {
        **dict.fromkeys(["play", "candidate", "body", "code"], ID),
        **dict.fromkeys(["of", "world", "fate"], str),
        **dict.fromkeys(["from", "delta"], _MAYBE_TEXT),
        "count": int,
        "steps": [ID],
        "blobs": [ID],
    },
    Kind.SET_ASIDE: {
        "why": str,
        "files": [ID],
        "lines": [{"file": ID, "line": int}],
        "packs": [ID],
        "scenarios": [ID],
        **{key: [str] for key in ("lost", "pages", "claims")},
    },
}
"""Each kind of entry must have these fields, in the notation that `_fits` reads."""
_DEATHS: dict[str, dict[str, object]] = {
    "candidate": {
        "message": str,
        "parent": _MAYBE_TEXT,
        "delta_count": int,
        "page": ID,
        "cites": [_MAYBE_TEXT],
        "claims": [_MAYBE_TEXT],
    },
    "claim": {"label": str, "why": str, "terms": _COMMITMENTS, "survivors": [ID]},
}

_DIFFERENCE = {"candidate": ID, "item": {"object": ID}}
"""An entry of residue whose item is a difference must have these fields too."""

_OPTIONAL: dict[str, dict[str, object]] = {
    Kind.MINT: {"sheets": [ID], "pages": bool},
    Kind.CONTACT: {"usage": dict, "conversation": ID},
    Kind.DEATH: {
        "failures": ID,
        "purged": {
            "path": str,
            **{key: [{"path": str, "id": ID}] for key in ("removed", "rewritten")},
            "traces": [{"id": ID, "now": ID}],
        },
    },
    Kind.SHA_TRANSITION: {
        "samples": [ID],
        "revives": _COMMITMENTS,
        "measured": dict,
        "implied": [{**_COMMITMENTS[0], "by": str}],
    },
}

_ESCAPABLE = "[\udc00-\udfff]|[\ud800-\udbff](?![\udc00-\udfff])"
"""This matches surrogates, except the first of a pair.

JSON would read two such escapes as one character.
"""


@dataclass(frozen=True)
class LedgerFile:
    """The entries that one command recorded, with the files that came just before it."""

    id: str
    parents: list[str]
    command: str
    time: str
    seat: str
    entries: list[Entry]
    unproven: bool = False
    """This is true if the file was written on top of something that is now set aside."""
    archive: str = ""
    """This is the id of the archive that holds the entries, in format 2."""


def in_order(records: Mapping[str, LedgerFile]) -> list[LedgerFile]:
    """Return ledger files ordered so that each comes after its parents."""
    order = TopologicalSorter({record.id: record.parents for record in records.values()})
    return [records[identity] for identity in order.static_order() if identity in records]


def write(
    header: dict[str, Json], entries: Sequence[Entry], archive: str = ""
) -> tuple[str, bytes]:
    """Return the id and the bytes of a ledger file with this header and these entries.

    Given the id of an `archive` that holds the entries, the file only sums them up. Keys keep their
    order, since people read these files.
    """
    lines = [{"kind": entry.kind, **entry.fields} for entry in entries]
    if archive:
        shown = [{"kind": "header", "format": FORMAT, **header, "archive": archive}]
        shown += summary_of(entries)
    else:
        shown = [{"kind": "header", "format": PLAIN_FORMAT, **header}, *lines]
    data = b"".join(map(_line, shown))
    identity = hash_bytes("ledger", data)
    read(identity, data, lambda _: lines)  # This raises, so nothing unreadable is ever written.
    return identity, data


def _line(value: Json) -> bytes:
    """Encode one line of a ledger file, escaping any lone surrogates."""
    text = with_any_integer(partial(json.dumps, ensure_ascii=False), value) + "\n"
    try:
        return text.encode()
    except UnicodeEncodeError:
        escaped = re.sub(_ESCAPABLE, lambda match: f"\\u{ord(match[0]):04x}", text)
        return escaped.encode("utf-8", "surrogatepass")


def with_deltas(data: bytes, change: Callable[[Json], Json]) -> bytes:
    """Return a ledger file in which `change` has been applied to the deltas that it shows."""

    def rewritten(line: bytes) -> bytes:
        """Apply `change` to one line, and keep its bytes if that changes nothing."""
        entry = decode(line)
        if entry["kind"] != Kind.DELTA:
            return line
        first = change(entry["first"])
        return line if first == entry["first"] else _line(entry | {"first": first})

    return b"".join(map(rewritten, data.splitlines(keepends=True)))


def header_of(identity: str, data: bytes) -> Json:
    """Return the header of a ledger file, or raise `Malformed`. A newer format is refused."""
    path = ledger_path(identity)
    try:
        header = decode(data.partition(b"\n")[0])
    except ValueError:
        raise Malformed(path, "is not JSON Lines") from None
    require_format(isinstance(header, dict) and header.get("format"), path)
    if not _fits(header, _HEADER) or (header["format"] == FORMAT and not _fits(header, _ARCHIVE)):
        raise Malformed(path, "has no valid header")
    return header


def read(
    identity: str,
    data: bytes,
    entries_in: Callable[[str], list[Json]] = lambda archive: [],
    *,
    is_verified: bool = False,
) -> LedgerFile:
    """Parse a ledger file, or raise `Damage`. Fields that are not known here are kept.

    `entries_in` returns the entries of an archive. Unless `is_verified`, the bytes must hash to
    `identity`. A newer format is refused.
    """
    if not is_verified and hash_bytes("ledger", data) != identity:
        raise Damage(ledger_path(identity), "has changed since it was written")
    path, header = ledger_path(identity), header_of(identity, data)
    try:
        shown = list(map(decode, data.splitlines()[1:]))
    except ValueError:
        raise Malformed(path, "is not JSON Lines") from None
    archive = header["archive"] if header["format"] == FORMAT else ""
    time, seat = header["time"], header["seat"]
    entries = []
    for number, line in enumerate(entries_in(archive) if archive else shown, 2):
        if not _is_entry(line):
            raise Malformed(path, f"has no valid entry on line {number}")
        fields = {key: value for key, value in line.items() if key != "kind"}
        entries.append(Entry(line["kind"], fields, identity, 0, number, time, seat))
    if archive and shown != summary_of(entries):
        raise Malformed(path, "does not say what its archive holds")
    parents, command = header["parents"], header["command"]
    return LedgerFile(identity, parents, command, time, seat, entries, archive=archive)


def _is_entry(line: Json) -> bool:
    """Return whether a line has the fields of its kind, each of the right type."""
    if not (_fits(line, {"kind": str}) and _fits(line, SHAPES.get(line["kind"], ()))):
        return False
    optional = _OPTIONAL.get(line["kind"], {})
    if not all(_fits(line[key], shape) for key, shape in optional.items() if key in line):
        return False
    if line["kind"] == Kind.RESIDUE and line["item"]["kind"] == DIFFERENCE:
        return _fits(line, _DIFFERENCE)
    return line["kind"] != Kind.DEATH or _fits(line, _DEATHS.get(line["of"], ()))


def _fits(value: Json, shape: Json) -> bool:
    """Return whether a value has a shape: a type, `ID`, a list of one shape, or a dict of shapes.

    This is written by hand because every command reads the ledger, and few of them can afford to
    import a validator.
    """
    if shape is ID:
        return isinstance(value, str) and is_id(value) is not None
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            key in value and _fits(value[key], part) for key, part in shape.items()
        )
    return isinstance(value, shape)
