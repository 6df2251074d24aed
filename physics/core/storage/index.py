"""The caches in the index: results that can be computed again if they are lost."""

import zlib
from collections.abc import Iterable, Mapping, Sequence

from physics.core.encoding import Json, decode, encode
from physics.core.storage.database import Database

_KEEP_FOR_LANDING = "INSERT OR REPLACE INTO landing VALUES (?, ?)"


class Index:
    """The caches that a workspace keeps in its SQLite index, beside the index of the ledger."""

    def __init__(self, database: Database) -> None:
        """Keep the caches in this open database."""
        self._database = database

    def recall(self, key: str) -> Json:
        """Return the value that `remember` cached under a key, or None."""
        value = self._database.value("SELECT value FROM memos WHERE key = ?", key)
        return None if value is None else decode(zlib.decompress(value))

    def remember(self, key: str, value: Json) -> None:
        """Cache a JSON value under a key, replacing any earlier one.

        It is compressed, so that a search of the project finds no source that it quotes.
        """
        data = zlib.compress(encode(value), 1)
        self._database.insert("INSERT OR REPLACE INTO memos VALUES (?, ?)", [(key, data)])

    def derived_digests(self, key: str) -> dict[str, str]:
        """Return the digests of the reusable values of derive under a key, by scenario."""
        query = "SELECT scenario, digest FROM derived WHERE key = ? AND lasting"
        return dict(self._database.rows(query, key))

    def derived_values(self, key: str, scenarios: Sequence[str]) -> dict[str, bytes]:
        """Return, by scenario, the encoded values that derive computed under a key."""
        query = "SELECT scenario, value FROM derived WHERE key = ? AND scenario IN"
        return dict(self._database.rows_for(query, scenarios, key))

    def keep_derived(self, rows: Iterable[tuple[str, str, str, bool, bytes]]) -> None:
        """Cache values that derive computed.

        Each row is a key, a scenario, a digest, whether a later command may use it, and a value.
        """
        self._database.insert("INSERT OR REPLACE INTO derived VALUES (?, ?, ?, ?, ?)", rows)

    def package_stamps(self) -> dict[str, str]:
        """Return the stamp of each installed package that cached results depend on, by name."""
        return dict(self._database.rows("SELECT name, stamp FROM packages"))

    def keep_package_stamps(self, stamps: dict[str, str]) -> None:
        """Record the stamps of packages, leaving those that are recorded already."""
        self._database.insert("INSERT OR IGNORE INTO packages VALUES (?, ?)", stamps.items())

    def forget_results(self) -> None:
        """Drop all that `remember` cached, the values from derive, and the packages' stamps."""
        with self._database.writing() as connection:
            for table in ("memos", "derived", "packages"):
                connection.execute(f"DELETE FROM {table}")

    def embeddings(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the cached text embeddings for those of the keys that have one."""
        return dict(self._database.rows_for("SELECT key, value FROM landing WHERE key IN", keys))

    def keep_embeddings(self, by_key: Mapping[str, bytes]) -> None:
        """Cache text embeddings by key."""
        self._database.insert(_KEEP_FOR_LANDING, by_key.items())

    def matcher(self, key: str) -> bytes | None:
        """Return the cached bytes of a fitted intent matcher, or None."""
        query = "SELECT value FROM landing WHERE key = ?"
        return next(iter(self._database.column(query, f"matcher {key}")), None)

    def keep_matcher(self, key: str, data: bytes, *, most: int) -> None:
        """Cache a fitted intent matcher, and drop all but the latest `most` matchers."""
        newest = "SELECT rowid FROM landing WHERE key GLOB 'matcher *' ORDER BY rowid DESC"
        with self._database.writing() as connection:
            connection.execute(_KEEP_FOR_LANDING, [f"matcher {key}", data])
            connection.execute(
                f"DELETE FROM landing WHERE rowid IN ({newest} LIMIT -1 OFFSET ?)", [most]
            )
