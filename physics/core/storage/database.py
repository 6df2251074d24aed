"""The SQLite file of the index, which can be deleted at any time.

Only this package queries it. The rest asks `Store` about the ledger, and `Index` about the caches.
"""

import fcntl
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from physics.core.encoding import decode
from physics.core.state import Entry
from physics.core.storage import database
from physics.core.storage.staging import locked

BUSY_S = 120
"""How long to wait for another command's write, which may be the indexing of a whole clone."""

_IDS_IN_A_QUERY = 900


class Database:
    """One connection, which any thread may use."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder, or one that cannot be written, the index is private and temporary."""
        self._lock = threading.RLock()
        try:
            self._connection = _open(folder) if folder else _create("")
        except (OSError, sqlite3.OperationalError):
            self._connection = _create("")

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()

    def rows_for(self, query: str, ids: Sequence[str], *parameters: object) -> list[Any]:
        """Run a query that ends in `IN`, over any number of ids."""
        found = []
        for start in range(0, len(ids), _IDS_IN_A_QUERY):
            some = ids[start : start + _IDS_IN_A_QUERY]
            found += self.rows(f"{query} ({','.join('?' * len(some))})", *parameters, *some)
        return found

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        rows = self.rows(query, *parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def insert(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.writing() as connection:
            connection.executemany(statement, rows)

    def entries(self, where: str, *parameters: object, limit: int = -1) -> list[Entry]:
        """The entries that meet a condition, the last to be indexed first."""
        rows = self.rows(
            "SELECT kind, CAST(fields AS BLOB), file, depth, line, time, seat, number FROM entries"
            f" CROSS JOIN files ON files.id = file WHERE {where} ORDER BY number DESC LIMIT ?",
            *parameters,
            limit,
        )
        return [Entry(kind, decode(fields), *rest) for kind, fields, *rest in rows]


def _connect(path: str | Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=BUSY_S, isolation_level=None, check_same_thread=False
    )
    # In WAL mode this can lose the last writes in a power cut, and cannot corrupt the file.
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection


def _create(path: str | Path) -> sqlite3.Connection:
    connection = _connect(path)
    connection.execute("PRAGMA journal_mode = WAL")
    database.create(connection)
    return connection


def _open(folder: Path) -> sqlite3.Connection:
    folder.mkdir(exist_ok=True)
    with locked(folder, fcntl.LOCK_EX):
        try:
            connection = _connect(folder / "index.sqlite")
            if connection.execute("PRAGMA user_version").fetchone()[0] == database.VERSION:
                return connection
            connection.close()
        except sqlite3.DatabaseError:
            pass  # not a database: make a new one
        discard(folder)
        (folder / ".gitignore").write_text("*\n")
        return _create(folder / "index.sqlite")


def discard(folder: Path) -> None:
    for path in folder.glob("index.sqlite*"):
        path.unlink(missing_ok=True)


VERSION = 4


def create(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database  # slow to import, and needed once in a workspace's life

    database = Database(connection)
    entries = {"number": int, "file": str, "line": int, "kind": str, "subject": str, "fields": str}
    header = {"command": str, "time": str, "seat": str, "parents": str}
    files = {"id": str, "depth": int, "tip": bool, **header}
    database.create_table("files", files, pk="id").create_index(["tip"])
    database.create_table("entries", entries, pk="number").create_index(["kind", "subject"])
    database.create_table("memos", {"key": str, "value": bytes}, pk="key")
    database.create_table("landing", {"key": str, "value": bytes}, pk="key")
    database.create_table("packages", {"name": str, "stamp": str}, pk="name")
    database.create_table("unpacked", {"pack": str}, pk="pack")
    derived = {"key": str, "scenario": str, "digest": str, "lasting": bool, "value": bytes}
    database.create_table("derived", derived, pk=("key", "scenario"))
    # These three hold a row for each contact. Without rowids each id is stored once, not twice.
    database.executescript("""
        CREATE TABLE scenarios (id TEXT PRIMARY KEY, setup BLOB, mints TEXT) WITHOUT ROWID;
        CREATE TABLE traces (id TEXT PRIMARY KEY, pack INTEGER) WITHOUT ROWID;
        CREATE TABLE deltas (id TEXT PRIMARY KEY, pack INTEGER) WITHOUT ROWID;
    """)
    database.execute(f"PRAGMA user_version = {VERSION}")
