"""The catalog: the part of the index that says what each archive holds.

It is keyed by the archives' ids, so it outlasts a change of branch, when the rest is built again.
"""

import zlib
from typing import NamedTuple

from physics.core.encoding import Json, decode, encode
from physics.core.storage.archive_contents import Contents
from physics.core.storage.database import Database


class Copy(NamedTuple):
    """One place that holds an object. Two branches can each store the same one."""

    id: str
    archive: str
    frame: int | None
    """This is its position among the archive's files, or None if it is not a file."""
    base: str
    depth: int


class Catalog:
    """The entries and the objects of each archive that has been read."""

    def __init__(self, database: Database) -> None:
        """Keep the catalog in this open database."""
        self._database = database

    def add(self, archive: str, contents: Contents) -> None:
        """Note what an archive holds, unless that is known."""
        rows = [Copy(key, archive, None, "", 0) for key in (*contents.objects, *contents.quotes)]
        for frame, file in enumerate(contents.files):
            rows.append(Copy(file.id, archive, frame, file.base, file.depth))
        entries = zlib.compress(encode(contents.entries), 1)
        with self._database.writing() as connection:
            connection.execute("INSERT OR IGNORE INTO archives VALUES (?, ?)", [archive, entries])
            connection.executemany("INSERT OR IGNORE INTO objects VALUES (?, ?, ?, ?, ?)", rows)

    def archives(self) -> set[str]:
        """Return the ids of the archives that have been added."""
        return set(self._database.column("SELECT id FROM archives"))

    def entries(self, archive: str) -> list[Json] | None:
        """Return an archive's entries, or None if it has not been added."""
        data = self._database.value("SELECT entries FROM archives WHERE id = ?", archive)
        return None if data is None else list(decode(zlib.decompress(data)))

    def copies(self, identity: str) -> list[Copy]:
        """Return the copies of an object, the one with the shortest chain of bases first."""
        query = "SELECT * FROM objects WHERE id = ? ORDER BY depth"
        return list(map(Copy._make, self._database.rows(query, identity)))

    def based_files(self) -> list[Copy]:
        """Return the copy of each file that has a base, with bases before what is based on them."""
        query = "SELECT * FROM objects WHERE base != '' ORDER BY depth"
        return list(map(Copy._make, self._database.rows(query)))

    def starting(self, digits: str) -> list[Copy]:
        """Return the copies of the objects whose ids start with these digits."""
        query = "SELECT * FROM objects WHERE id BETWEEN ? AND ?"
        return list(map(Copy._make, self._database.rows(query, digits, digits + "g")))
