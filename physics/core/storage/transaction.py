"""What one command is about to record."""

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
        super().__init__(root)
        self.parents = parents
        self.entries: list[Entry] = []
        self._stage_in = stage_in or root
        self._stage: StagingFolder | None = None
        self._staged: set[str] = set()
        self._lock = threading.RLock()

    def read(self, path: str) -> bytes:
        with self._lock:
            if self._stage and path in self._staged:
                return Path(self._stage.place(path)).read_bytes()
        return super().read(path)

    def put(self, path: str, data: bytes) -> None:
        """Add a file, unless it is there and whole. Its name says what is in it."""
        with self._lock:
            if path not in self._staged and not self.holds(path, data):
                disk.write(self._staging().place(path), data)
                self._staged.add(path)

    def is_stored(self, identity: str) -> bool:
        path = layout.object_path(identity)
        return path in self._staged or (self.root / path).is_file()

    def put_object(self, data: bytes) -> str:
        identity = hash_bytes("object", data)
        self.put(layout.object_path(identity), data)
        return identity

    def put_value(self, value: Json) -> str:
        return self.put_object(encode(value))

    def put_table(self, rows: Mapping[str, str]) -> str:
        return self.put_value({"chunks": [self.put_object(c) for c in packs.chunks(rows)]})

    def put_pack(self, lines: Sequence[bytes]) -> str:
        data = packs.pack(lines)
        identity = hash_bytes("pack", data)
        self.put(layout.pack_path(identity), data)
        return identity

    def put_packs(self, lines: Iterable[bytes]) -> list[str]:
        return [self.put_pack(packful) for packful in packs.packfuls(lines)]

    @contextmanager
    def provisionally(self) -> Iterator[list[Entry]]:
        """Give the entries that the block adds. They and its files are dropped when it ends."""
        before = self.entries, set(self._staged)
        self.entries = []
        try:
            yield self.entries
        finally:
            self.entries, self._staged = before

    def commit(self, command: str, seat: str) -> None:
        """Write one ledger file, with all that was added. With no entries, write nothing."""
        if not self.entries:
            return
        identity, data = self._ledger_file(command, seat)
        with self._lock:
            self._staging().commit(self._staged, data)
            self.close()
        self.parents, self.entries = [identity], []

    def _staging(self) -> StagingFolder:
        self._stage = self._stage or StagingFolder(self._stage_in)
        return self._stage

    def _ledger_file(self, command: str, seat: str) -> tuple[str, bytes]:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        header = {"command": command, "time": time, "seat": seat, "parents": self.parents}
        return ledger_files.write(header, self.entries)

    def close(self) -> None:
        """Drop whatever was not committed."""
        stage, self._stage = self._stage, None
        self._staged.clear()
        if stage:
            stage.close()
