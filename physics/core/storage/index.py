"""What the index keeps beside the ledger: results that can be computed again."""

from collections.abc import Iterable, Mapping, Sequence

from physics.core.encoding import Json, decode, encode
from physics.core.storage.database import Database

_KEEP_FOR_LANDING = "INSERT OR REPLACE INTO landing VALUES (?, ?)"


class Index:
    def __init__(self, database: Database) -> None:
        self._database = database

    def recall(self, key: str) -> Json:
        """What `remember` kept, or None."""
        value = self._database.value("SELECT value FROM memos WHERE key = ?", key)
        return None if value is None else decode(value)

    def remember(self, key: str, value: Json) -> None:
        self._database.insert("INSERT OR REPLACE INTO memos VALUES (?, ?)", [(key, encode(value))])

    def derived_digests(self, key: str) -> dict[str, str]:
        query = "SELECT scenario, digest FROM derived WHERE key = ? AND lasting"
        return dict(self._database.rows(query, key))

    def derived_values(self, key: str, scenarios: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT scenario, value FROM derived WHERE key = ? AND scenario IN"
        return dict(self._database.rows_for(query, scenarios, key))

    def keep_derived(self, rows: Iterable[tuple[str, str, str, bool, bytes]]) -> None:
        """Each is a key, a scenario, a digest, whether a later command may use it, and a value."""
        self._database.insert("INSERT OR REPLACE INTO derived VALUES (?, ?, ?, ?, ?)", rows)

    def package_stamps(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT name, stamp FROM packages"))

    def keep_package_stamps(self, stamps: dict[str, str]) -> None:
        self._database.insert("INSERT OR IGNORE INTO packages VALUES (?, ?)", stamps.items())

    def forget_results(self) -> None:
        """Drop all that workers have computed."""
        with self._database.writing() as connection:
            for table in ("memos", "derived", "packages"):
                connection.execute(f"DELETE FROM {table}")

    def embeddings(self, keys: Sequence[str]) -> dict[str, bytes]:
        return dict(self._database.rows_for("SELECT key, value FROM landing WHERE key IN", keys))

    def keep_embeddings(self, by_key: Mapping[str, bytes]) -> None:
        self._database.insert(_KEEP_FOR_LANDING, by_key.items())

    def matcher(self, key: str) -> bytes | None:
        query = "SELECT value FROM landing WHERE key = ?"
        return next(iter(self._database.column(query, f"matcher {key}")), None)

    def keep_matcher(self, key: str, data: bytes, *, most: int) -> None:
        """Only the latest `most` stay."""
        newest = "SELECT rowid FROM landing WHERE key GLOB 'matcher *' ORDER BY rowid DESC"
        with self._database.writing() as connection:
            connection.execute(_KEEP_FOR_LANDING, [f"matcher {key}", data])
            connection.execute(
                f"DELETE FROM landing WHERE rowid IN ({newest} LIMIT -1 OFFSET ?)", [most]
            )
