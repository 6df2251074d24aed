"""The SQLite file of the index: its tables, and the connection to it.

The file can be deleted at any time, and is then built again. Only this package queries it. Other
code asks `Store` about the ledger, and `Index` about the caches.
"""

import fcntl
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from physics.core.encoding import Json, decode
from physics.core.state import Entry
from physics.core.storage.staging import locked

VERSION = 6
"""This numbers the layout of the tables. An index of any other version is built again."""

BUSY_S = 120
"""A command waits this long for another's write, which may be the indexing of a whole clone."""

_IDS_IN_A_QUERY = 900


class Database:
    """One connection to the index, which any thread may use."""

    def __init__(self, folder: Path | None) -> None:
        """Open the index in a folder. With no writable folder, make a private, temporary one."""
        self._lock = threading.RLock()
        try:
            self._connection = _open(folder) if folder else _create("")
        except (OSError, sqlite3.OperationalError):
            self._connection = _create("")

    def close(self) -> None:
        """Close the connection. A temporary index is deleted with it."""
        self._connection.close()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run a query, and return all of its rows."""
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()

    def rows_for(self, query: str, ids: Sequence[str], *parameters: object) -> list[Any]:
        """Run a query that ends in `IN` over any number of ids, and return all of its rows."""
        found = []
        for start in range(0, len(ids), _IDS_IN_A_QUERY):
            batch = ids[start : start + _IDS_IN_A_QUERY]
            found += self.rows(f"{query} ({','.join('?' * len(batch))})", *parameters, *batch)
        return found

    def column(self, query: str, *parameters: object) -> list[Any]:
        """Run a query that selects one column, and return its values."""
        return [value for (value,) in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first value of a query's first row, or None if it has no rows."""
        rows = self.rows(query, *parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Hold a write transaction, which commits at the block's end or rolls back on error.

        Inside another such block, it is part of that block's transaction.
        """
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def insert(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Run a statement once for each row, in one transaction."""
        with self.writing() as connection:
            connection.executemany(statement, rows)

    def entries(self, where: str, *parameters: object, limit: int = -1) -> list[Entry]:
        """Return the ledger entries that meet an SQL condition, the last to be indexed first."""
        rows = self.rows(
            "SELECT kind, CAST(fields AS BLOB), first, file, depth, line, time, seat, number"
            f" FROM entries CROSS JOIN files ON files.id = file WHERE {where}"
            " ORDER BY number DESC LIMIT ?",
            *parameters,
            limit,
        )
        return [Entry(kind, _fields(fields, first), *rest) for kind, fields, first, *rest in rows]


def _fields(encoded: bytes, first: bytes | None) -> dict[str, Json]:
    """Decode an entry's fields, and put back the deltas that were compressed apart from them."""
    fields: dict[str, Json] = decode(encoded)
    if first is not None:
        fields["first"] = decode(zlib.decompress(first))
    return fields


def _connect(path: str | Path) -> sqlite3.Connection:
    """Open an SQLite file in autocommit mode, for use from any thread."""
    connection = sqlite3.connect(
        path, timeout=BUSY_S, isolation_level=None, check_same_thread=False
    )
    # In WAL mode this can lose the last writes in a power cut, and cannot corrupt the file.
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection


def _create(path: str | Path) -> sqlite3.Connection:
    """Make a new index with empty tables. The path "" makes a temporary one."""
    connection = _connect(path)
    connection.execute("PRAGMA journal_mode = WAL")
    create_tables(connection)
    return connection


def _open(folder: Path) -> sqlite3.Connection:
    """Connect to a folder's index, making a new one if it is missing, damaged or out of date."""
    folder.mkdir(exist_ok=True)
    with locked(folder, fcntl.LOCK_EX):
        try:
            connection = _connect(folder / "index.sqlite")
            if connection.execute("PRAGMA user_version").fetchone()[0] == VERSION:
                return connection
            connection.close()
        except sqlite3.DatabaseError:
            pass  # The file is not a database, so it is replaced below.
        discard(folder)
        (folder / ".gitignore").write_text("*\n")
        return _create(folder / "index.sqlite")


def discard(folder: Path) -> None:
    """Delete the index's files from a folder."""
    for path in folder.glob("index.sqlite*"):
        path.unlink(missing_ok=True)


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the index's tables, and mark the file with `VERSION`."""
    from sqlite_utils import Database  # This is slow to import, and seldom needed.

    database = Database(connection)
    entries = {"number": int, "file": str, "line": int, "kind": str, "subject": str, "fields": str}
    entries["first"] = bytes
    header = {"command": str, "time": str, "seat": str, "parents": str, "archive": str}
    files = {"id": str, "depth": int, "tip": bool, **header}
    database.create_table("files", files, pk="id").create_index(["tip"])
    database.create_table("entries", entries, pk="number").create_index(["kind", "subject"])
    database.create_table("memos", {"key": str, "value": bytes}, pk="key")
    database.create_table("landing", {"key": str, "value": bytes}, pk="key")
    database.create_table("packages", {"name": str, "stamp": str}, pk="name")
    database.create_table("archives", {"id": str, "entries": bytes}, pk="id")
    database.create_table("unpacked", {"pack": str}, pk="pack")
    derived = {"key": str, "scenario": str, "digest": str, "lasting": bool, "value": bytes}
    database.create_table("derived", derived, pk=("key", "scenario"))
    # These hold a row for each contact or object. Without rowids each id is stored only once.
    database.executescript("""
        CREATE TABLE scenarios (id TEXT PRIMARY KEY, setup BLOB, mints TEXT) WITHOUT ROWID;
        CREATE TABLE traces (id TEXT PRIMARY KEY, pack INTEGER) WITHOUT ROWID;
        CREATE TABLE deltas (id TEXT PRIMARY KEY, pack INTEGER) WITHOUT ROWID;
        CREATE TABLE objects (
            id TEXT, archive TEXT, frame INTEGER, base TEXT, depth INTEGER,
            PRIMARY KEY (id, archive)
        ) WITHOUT ROWID;
        CREATE INDEX conversations ON entries (kind, json_extract(fields, '$.conversation'))
        WHERE kind = 'contact';
    """)
    database.execute(f"PRAGMA user_version = {VERSION}")
