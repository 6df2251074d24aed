"""The tables of the index, which is rebuilt whenever `VERSION` is not the one on disk."""

import sqlite3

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
