"""Reading stored files. Each is hashed again as it is read."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from physics.core.bundle import Bundle, Files, files_from_json
from physics.core.encoding import Json, decode
from physics.core.errors import Damage, Malformed
from physics.core.ids import hash_bytes, hash_each, is_id
from physics.core.storage import layout, ledger_files, packs
from physics.core.storage.withheld import Purges, Withheld

_Value = TypeVar("_Value")


class StoreReader:
    """Read access to a workspace's stores. A missing or altered file raises `Damage`."""

    def __init__(self, root: Path) -> None:
        """Read the stores of the workspace at `root`. No file is opened yet."""
        self.root = root
        self._rewritten: set[str] = set()

    def read(self, path: str) -> bytes:
        """Return the bytes of a file in the workspace, without checking its hash.

        Raise `Damage` if it is missing.
        """
        try:
            with open(f"{self.root}/{path}", "rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise Damage(path, "is missing") from None

    def holds(self, path: str, data: bytes) -> bool:
        """Return whether a file exists and has exactly these bytes."""
        try:
            return self.read(path) == data
        except Damage:
            return False

    def names(self, folder: str) -> list[str]:
        """Return the names in a folder. A missing one is empty, as git keeps no empty folders."""
        try:
            return os.listdir(self.root / folder)
        except FileNotFoundError:
            return []

    def ledger_ids(self) -> set[str]:
        """Return the ids of the ledger files on disk."""
        stems = (name[: -len(".jsonl")] for name in self.names("ledger") if name.endswith(".jsonl"))
        return set(filter(is_id, stems))

    def ledger_file(self, identity: str) -> ledger_files.LedgerFile:
        """Return the parsed ledger file with this id."""
        data = self.verified("ledger", identity, layout.ledger_path(identity))
        return ledger_files.read(identity, data, is_verified=True)

    @cached_property
    def purges(self) -> Purges:
        """Return what the ledger's purges have removed and rewritten."""
        return Purges.of(self.root)

    def verified(self, kind: str, identity: str, path: str) -> bytes:
        """Return a file's bytes, which must hash to `identity` or be what a purge wrote there.

        Raise `Damage` otherwise, or if the file is missing.
        """
        data = self.read(path)
        if hash_bytes(kind, data) != identity:
            if hash_bytes("object", data) not in self.purges.rewritten.get(path, ()):
                raise Damage(path, "has changed since it was written")
            self._rewritten.add(path)
        return data

    def object(self, identity: str) -> bytes:
        """Return the bytes of a stored object, or raise `Damage` if it is missing or altered."""
        return self.verified("object", identity, layout.object_path(identity))

    def pack(self, identity: str) -> list[bytes]:
        """Return the encoded values in a pack, or raise `Damage` if it is missing or altered."""
        path = layout.pack_path(identity)
        try:
            return packs.unpack(self.verified("pack", identity, path))
        except ValueError as error:
            raise Malformed(path, f"is not a pack: {error}") from None

    def traces_in(self, pack: str) -> dict[str, bytes]:
        """Return a pack's encoded traces by id. A trace that a purge rewrote keeps its old id."""
        lines = self.pack(pack)
        ids = hash_each("trace", lines)
        if layout.pack_path(pack) in self._rewritten:
            ids = [self.purges.traces.get(identity, identity) for identity in ids]
        return dict(zip(ids, lines, strict=True))

    def values(self, pack_ids: Iterable[str]) -> Iterator[Json]:
        """Return an iterator over the decoded values in these packs."""
        return (decode(line) for identity in pack_ids for line in self.pack(identity))

    def bundle(self, identity: str) -> Bundle:
        """Return the stored bundle with this id."""
        return self._parsed(identity, "bundle", Bundle.from_json)

    def tree(self, identity: str) -> Files:
        """Return the files that a stored tree lists, by path."""
        return self._parsed(identity, "tree", files_from_json)

    def withheld_in(self, tree: str) -> dict[str, Withheld]:
        """Return the files of a tree whose content is not stored with it, by id."""

        def parse(files: Json) -> dict[str, Withheld]:
            """Return the files that have a git id, unless the tree stores the same content too."""
            stored = {file["id"] for file in files.values() if "git" not in file}
            return {
                file["id"]: Withheld(path.partition("/")[2], str(file["git"]))
                for path, file in files.items()
                if file["id"] not in stored
            }

        return self._parsed(tree, "tree", parse)

    def chunk_ids(self, table: str) -> list[str]:
        """Return the ids of the chunks that make up a table."""
        return self._parsed(table, "table", lambda value: list(value["chunks"]))

    def chunk(self, identity: str) -> dict[str, str]:
        """Return the rows of one chunk of a table."""
        try:
            return dict(packs.rows_of(self.object(identity)))
        except ValueError as error:
            raise Malformed(layout.object_path(identity), f"is not a chunk: {error}") from None

    def table(self, identity: str) -> dict[str, str]:
        """Return all rows of a stored table, such as the trace id for each scenario id."""
        rows: dict[str, str] = {}
        for chunk in self.chunk_ids(identity):
            rows.update(self.chunk(chunk))
        return rows

    def _parsed(self, identity: str, what: str, parse: Callable[[Json], _Value]) -> _Value:
        """Decode an object and apply `parse`, or raise `Malformed` if it has the wrong shape."""
        try:
            return parse(decode(self.object(identity)))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Malformed(layout.object_path(identity), f"is not a {what}") from None
