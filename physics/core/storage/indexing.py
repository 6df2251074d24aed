"""Bringing the index up to date with the files."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping

from physics.core.encoding import encode
from physics.core.errors import Damage
from physics.core.scenario import Frame
from physics.core.state import Entry, Kind
from physics.core.storage import asides, layout
from physics.core.storage.database import Database
from physics.core.storage.index import Index
from physics.core.storage.ledger_files import LedgerFile, in_order
from physics.core.storage.reader import StoreReader

_FROM_THE_LEDGER = ("files", "entries", "scenarios", "traces", "deltas", "unpacked", "memos")
_SUBJECTS = {
    Kind.CONTACT: "run",
    Kind.SHA_TRANSITION: "sha",
    Kind.RESIDUE: "residue",
    Kind.PLAY: "play",
}
_PACKED: dict[str, tuple[list[Kind], str, Callable[[StoreReader, str], Iterable[str]]]] = {
    "traces": ([Kind.CONTACT, Kind.SET_ASIDE], "packs", StoreReader.traces_in),
    "deltas": ([Kind.DELTA], "deltas", lambda r, pack: (each["id"] for each in r.values([pack]))),
}
"""The entries that name such packs, the field in which they do, and the ids of a pack's lines."""


def catch_up(database: Database, reader: StoreReader) -> None:
    """Index the ledger files that are new. If one has gone, as on another branch, start again."""
    present = reader.ledger_ids()
    if present == _indexed(database):
        return
    with database.writing() as connection:
        indexed = _indexed(database)
        new, damage = _read(present - indexed, reader)
        if not indexed <= present or damage or _bears_on_an_aside(new, database):
            for table in _FROM_THE_LEDGER:
                connection.execute(f"DELETE FROM {table}")
            old, more = _read(present & indexed, reader)
            damage |= more
            new = asides.counted(old | new, damage)
            for identity in sorted(damage.keys() - new.keys()):
                raise damage[identity]
        for record in in_order(new):
            _add(connection, reader, record)


def _read(ids: set[str], reader: StoreReader) -> tuple[dict[str, LedgerFile], dict[str, Damage]]:
    records, damage = {}, {}
    for identity in sorted(ids):
        try:
            records[identity] = reader.ledger_file(identity)
        except Damage as error:
            damage[identity] = error
    return records, damage


def _bears_on_an_aside(new: Mapping[str, LedgerFile], database: Database) -> bool:
    """Whether these set something aside, or may have been written unaware that something was."""
    if any(entry.kind == Kind.SET_ASIDE for record in new.values() for entry in record.entries):
        return True
    if not database.entries("kind = ?", Kind.SET_ASIDE, limit=1):
        return False
    tips = set(tips_of(database))
    return any(new.keys().isdisjoint(r.parents) and not tips <= {*r.parents} for r in new.values())


def tips_of(database: Database) -> list[str]:
    """The ledger files that are no other's parent."""
    return database.column("SELECT id FROM files WHERE tip = 1 ORDER BY id")


def _indexed(database: Database) -> set[str]:
    return set((database.value("SELECT group_concat(id, ' ') FROM files") or "").split())


def _add(connection: sqlite3.Connection, reader: StoreReader, record: LedgerFile) -> None:
    depth = 0
    for parent in record.parents:
        row = connection.execute("SELECT depth FROM files WHERE id = ?", [parent]).fetchone()
        if row is None:
            raise Damage(layout.ledger_path(parent), "is missing")
        depth = max(depth, row[0] + 1)
        connection.execute("UPDATE files SET tip = 0 WHERE id = ?", [parent])
    header = map(_text, [record.command, record.time, record.seat, " ".join(record.parents)])
    values = [record.id, depth, *header]
    connection.execute("INSERT INTO files VALUES (?, ?, 1, ?, ?, ?, ?)", values)
    for entry in record.entries:
        number = connection.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, CAST(? AS TEXT))",
            [record.id, entry.line, entry.kind, subject_of(entry), encode(entry.fields)],
        ).lastrowid
        if entry.kind == Kind.MINT:
            connection.executemany(
                "INSERT INTO scenarios VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET mints = mints || ' ' || excluded.mints",
                ((*pair, str(number)) for pair in sorted(setups_of(entry.fields, reader).items())),
            )


def _text(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def subject_of(entry: Entry) -> str | None:
    """What an entry is looked up by. A claim's death has none, so that graves can be counted."""
    is_of_a_claim = entry.kind == Kind.DEATH and entry["of"] != "candidate"
    if is_of_a_claim or entry.kind in (Kind.MINT, Kind.SET_ASIDE):
        return None
    return str(entry[_SUBJECTS.get(Kind(entry.kind), "candidate")])


def setups_of(fields: Mapping[str, list[str]], reader: StoreReader) -> dict[str, bytes]:
    """The encoded setups that a mint or an ad-hoc press names, by id."""
    setups = [setup for pack in fields["setups"] for setup in reader.pack(pack)]
    return dict(zip(Frame.from_json(fields).ids(setups), setups, strict=True))


def locate(table: str, database: Database, reader: StoreReader) -> None:
    """Note which pack holds each of the `traces` or `deltas`. Few commands need to know."""
    index, (kinds, field, ids_of) = Index(database), _PACKED[table]
    for kind in kinds:
        done = index.recall(f"located {kind}") or 0
        entries = database.entries("number > ? AND kind = ?", done, kind)
        for pack in {pack for entry in entries for pack in entry[field]}:
            with database.writing() as connection:
                added = connection.execute("INSERT OR IGNORE INTO unpacked VALUES (?)", [pack])
                if added.rowcount:
                    rows = [(key, added.lastrowid) for key in sorted(ids_of(reader, pack))]
                    connection.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)
        if entries:
            index.remember(f"located {kind}", entries[0].number)
