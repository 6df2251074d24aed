"""Bringing the index up to date with the files."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping

from physics.core.encoding import encode
from physics.core.errors import Damage
from physics.core.scenario import Frame
from physics.core.stamps import stamp_of
from physics.core.state import Entry, Kind
from physics.core.storage import asides, layout, listing, reverts, withheld
from physics.core.storage.database import Database
from physics.core.storage.index import Index
from physics.core.storage.ledger_files import LedgerFile, in_order
from physics.core.storage.reader import StoreReader

_FROM_THE_LEDGER = ("files", "entries", "scenarios", "traces", "deltas", "unpacked")
_SUBJECTS = {
    Kind.CONTACT: "run",
    Kind.SHA_TRANSITION: "sha",
    Kind.RESIDUE: "residue",
    Kind.PLAY: "play",
}
_PACKED: dict[str, tuple[list[Kind], str, Callable[[StoreReader, str], Iterable[str]]]] = {
    "traces": ([Kind.CONTACT, Kind.SET_ASIDE], "packs", StoreReader.traces_in),
    "deltas": (
        [Kind.DELTA],
        "deltas",
        lambda reader, pack: (delta["id"] for delta in reader.values([pack])),
    ),
}
"""This says where to find the packs of each table.

It gives the kinds of entry that name them, the field in which they do, and a function for the ids
in a pack.
"""


def catch_up(database: Database, reader: StoreReader) -> None:
    """Index the ledger files that are new. If one has gone, as on another branch, start again.

    It also starts again if something is purged or set aside. Raise `Damage` for a damaged file
    that is not set aside.
    """
    present = reader.ledger_ids()
    if present == _indexed(database):
        return
    with database.writing() as connection:
        indexed = _indexed(database)
        new, damage = _read_files(present - indexed, reader)
        has_a_purge = any(record.command == withheld.COMMAND for record in new.values())
        if not indexed <= present or damage or has_a_purge or _involves_set_aside(new, database):
            for table in (*_FROM_THE_LEDGER, *(["archives"] if has_a_purge else [])):
                connection.execute(f"DELETE FROM {table}")
            connection.execute("DELETE FROM memos WHERE key NOT GLOB ?", [f"{reverts.MEMO} *"])
            old, old_damage = _read_files(present & indexed, reader)
            damage |= old_damage
            new = asides.without_set_aside(old | new, damage)
            if still_damaged := damage.keys() - new.keys():
                raise damage[min(still_damaged)]
        for record in in_order(new):
            _add_file(connection, reader, record)


def catch_up_quickly(database: Database, reader: StoreReader) -> None:
    """Do as `catch_up` does, without listing the ledger if only live turns have been added."""
    index, stamp = Index(database), stamp_of(f"{reader.root}/ledger")
    with database.writing() as connection:
        if (added := listing.take_added(stamp, index)) is not None:
            known = {row[0] for row in database.rows_for("SELECT id FROM files WHERE id IN", added)}
            new, damage = _read_files(set(added) - known, reader)
            if not (damage or _involves_set_aside(new, database)):
                for record in in_order(new):
                    _add_file(connection, reader, record)
                return
            listing.note_listing(None, index)  # If the listing below fails, none is trusted.
    catch_up(database, reader)
    listing.note_listing(stamp, index)


def _read_files(
    ids: set[str], reader: StoreReader
) -> tuple[dict[str, LedgerFile], dict[str, Damage]]:
    """Read ledger files, and return the intact ones and the damage to the others, both by id."""
    records, damage = {}, {}
    for identity in reader.in_reading_order(ids):
        try:
            records[identity] = reader.ledger_file(identity)
        except Damage as error:
            damage[identity] = error
    return records, damage


def _involves_set_aside(new: Mapping[str, LedgerFile], database: Database) -> bool:
    """Return whether new files set something aside, or may not know that something was."""
    if any(entry.kind == Kind.SET_ASIDE for record in new.values() for entry in record.entries):
        return True
    if not database.entries("kind = ?", Kind.SET_ASIDE, limit=1):
        return False
    tips = set(tips_of(database))
    return any(
        new.keys().isdisjoint(record.parents) and not tips <= set(record.parents)
        for record in new.values()
    )


def tips_of(database: Database) -> list[str]:
    """Return the ids of the ledger files that are no other file's parent."""
    return database.column("SELECT id FROM files WHERE tip = 1 ORDER BY id")


def archives_of(database: Database) -> tuple[dict[str, None], str]:
    """Return the ids of the ledger's archives, the earliest first, and the best base or "".

    That is the latest, except that a purge's archive has nothing in common with the next.
    """
    query = "SELECT archive, command FROM files WHERE archive != '' ORDER BY depth, time"
    rows = database.rows(query)
    bases = (archive for archive, command in reversed(rows) if command != withheld.COMMAND)
    return dict.fromkeys(archive for archive, _ in rows), next(bases, "")


def _indexed(database: Database) -> set[str]:
    """Return the ids of the ledger files that the index holds."""
    return set((database.value("SELECT group_concat(id, ' ') FROM files") or "").split())


def _add_file(connection: sqlite3.Connection, reader: StoreReader, record: LedgerFile) -> None:
    """Index a ledger file's entries and minted scenarios. Its parents must be indexed already."""
    depth = 0
    for parent in record.parents:
        row = connection.execute("SELECT depth FROM files WHERE id = ?", [parent]).fetchone()
        if row is None:
            raise Damage(layout.ledger_path(parent), "is missing")
        depth = max(depth, row[0] + 1)
        connection.execute("UPDATE files SET tip = 0 WHERE id = ?", [parent])
    header = map(_valid_utf8, [record.command, record.time, record.seat, " ".join(record.parents)])
    values = [record.id, depth, *header, record.archive if record.entries else ""]
    connection.execute("INSERT INTO files VALUES (?, ?, 1, ?, ?, ?, ?, ?)", values)
    for entry in record.entries:
        number = connection.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, CAST(? AS TEXT), ?)",
            [record.id, entry.line, entry.kind, subject_of(entry), *_encoded(entry)],
        ).lastrowid
        if entry.kind == Kind.MINT:
            connection.executemany(
                "INSERT INTO scenarios VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET mints = mints || ' ' || excluded.mints",
                ((*pair, str(number)) for pair in sorted(setups_of(entry.fields, reader).items())),
            )


def _encoded(entry: Entry) -> tuple[bytes, bytes | None]:
    """Return an entry's encoded fields and, if it is a `delta`, its first deltas compressed.

    Deltas quote the source, which a search of the project should not find in the index. Only their
    scenarios, which queries ask for, stay among the fields.
    """
    if entry.kind != Kind.DELTA:
        return encode(entry.fields), None
    scenarios = [{"scenario": delta["scenario"]} for delta in entry["first"]]
    return encode(entry.fields | {"first": scenarios}), zlib.compress(encode(entry["first"]), 1)


def _valid_utf8(text: str) -> str:
    """Replace lone surrogates, which SQLite cannot store."""
    return text.encode("utf-8", "replace").decode()


def subject_of(entry: Entry) -> str | None:
    """Return the id by which an entry is looked up, or None if it has none.

    The death of a claim has none, so that graves can be counted by their subjects.
    """
    is_of_a_claim = entry.kind == Kind.DEATH and entry["of"] != "candidate"
    if is_of_a_claim or entry.kind in (Kind.MINT, Kind.SET_ASIDE):
        return None
    return str(entry[_SUBJECTS.get(Kind(entry.kind), "candidate")])


def setups_of(fields: Mapping[str, list[str]], reader: StoreReader) -> dict[str, bytes]:
    """Return the encoded setups that a mint or an ad-hoc press names, by id."""
    setups = [setup for pack in fields["setups"] for setup in reader.pack(pack)]
    return dict(zip(Frame.from_json(fields).ids(setups), setups, strict=True))


def locate(table: str, database: Database, reader: StoreReader) -> None:
    """Index which pack holds each of the `traces` or `deltas`.

    This is done on demand, since few commands need to know.
    """
    index = Index(database)
    kinds, field, ids_of = _PACKED[table]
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
