"""The files and ledger entries that one command is about to record."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from physics.core.encoding import Json, encode
from physics.core.ids import hash_bytes
from physics.core.state import Entry
from physics.core.storage import disk, layout, ledger_files, packs
from physics.core.storage.reader import StoreReader
from physics.core.storage.staging import StagingFolder


class Transaction(StoreReader):
    """The stores, and the files and entries to be added to them. Reading sees both.

    Nothing reaches the stores before `commit`. Any thread may add files.
    """

    def __init__(self, root: Path, parents: list[str], *, stage_in: Path | None = None) -> None:
        """Start an empty transaction whose ledger file will follow the files in `parents`.

        Files are staged under `stage_in` if it is given, and otherwise in the workspace.
        """
        super().__init__(root)
        self.parents = parents
        self.entries: list[Entry] = []
        self._stage_in = stage_in or root
        self._stage: StagingFolder | None = None
        self._staged: set[str] = set()
        self._lock = threading.RLock()

    def read(self, path: str) -> bytes:
        """Return the bytes of a file, whether it is staged or already in the stores."""
        with self._lock:
            if self._stage and path in self._staged:
                return Path(self._stage.place(path)).read_bytes()
        return super().read(path)

    def put(self, path: str, data: bytes) -> None:
        """Stage a file, unless it is staged already or the stores hold it intact."""
        with self._lock:
            if path not in self._staged and not self.holds(path, data):
                disk.write(self._staging().place(path), data)
                self._staged.add(path)

    def is_stored(self, identity: str) -> bool:
        """Return whether an object is staged or in the stores, without reading it."""
        path = layout.object_path(identity)
        return path in self._staged or (self.root / path).is_file()

    def put_object(self, data: bytes) -> str:
        """Stage bytes as an object, and return its id."""
        identity = hash_bytes("object", data)
        self.put(layout.object_path(identity), data)
        return identity

    def put_value(self, value: Json) -> str:
        """Stage the encoding of a JSON value as an object, and return its id."""
        return self.put_object(encode(value))

    def put_table(self, rows: Mapping[str, str]) -> str:
        """Stage a mapping from ids to ids as a table of chunks, and return the table's id."""
        return self.put_value({"chunks": [self.put_object(chunk) for chunk in packs.chunks(rows)]})

    def put_pack(self, lines: Sequence[bytes]) -> str:
        """Stage encoded values as one pack, and return its id."""
        data = packs.pack(lines)
        identity = hash_bytes("pack", data)
        self.put(layout.pack_path(identity), data)
        return identity

    def put_packs(self, lines: Iterable[bytes]) -> list[str]:
        """Stage encoded values in as many packs as they need, and return the packs' ids."""
        return [self.put_pack(packful) for packful in packs.split_into_packs(lines)]

    @contextmanager
    def provisionally(self) -> Iterator[list[Entry]]:
        """Yield a list that collects the block's entries, then discard them and its files."""
        before = self.entries, set(self._staged)
        self.entries = []
        try:
            yield self.entries
        finally:
            self.entries, self._staged = before

    def commit(self, command: str, seat: str) -> None:
        """Move the staged files into the stores, with one ledger file that holds the entries.

        With no entries, nothing is written.
        """
        if not self.entries:
            return
        identity, data = self._ledger_file(command, seat)
        with self._lock:
            self._staging().commit(self._staged, data)
            self.close()
        self.parents, self.entries = [identity], []

    def _staging(self) -> StagingFolder:
        """Return the staging folder, which is made on first use."""
        self._stage = self._stage or StagingFolder(self._stage_in)
        return self._stage

    def _ledger_file(self, command: str, seat: str) -> tuple[str, bytes]:
        """Return the id and the bytes of a ledger file for the entries, dated now."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        header = {"command": command, "time": time, "seat": seat, "parents": self.parents}
        return ledger_files.write(header, self.entries)

    def close(self) -> None:
        """Drop whatever was not committed."""
        stage, self._stage = self._stage, None
        self._staged.clear()
        if stage:
            stage.close()
