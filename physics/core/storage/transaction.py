"""The files and ledger entries that one command is about to record."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from physics.core.encoding import Json, encode
from physics.core.errors import Refusal
from physics.core.ids import hash_bytes
from physics.core.stamps import Stamp
from physics.core.state import Entry
from physics.core.storage import disk, layout, ledger_files, packs, staging
from physics.core.storage.archive_contents import CHUNK, PACK, VALUE, may_quote
from physics.core.storage.archive_draft import ArchiveDraft
from physics.core.storage.database import Database
from physics.core.storage.file_bases import FileBases
from physics.core.storage.reader import StoreReader
from physics.core.storage.staging import StagingFolder


class Transaction(StoreReader):
    """The stores, and the files and entries to be added to them. Reading sees both.

    Nothing reaches the stores before `commit`. Any thread may add files. In an adopted project,
    objects and packs wait in memory, and go with the entries into one archive.
    """

    def __init__(
        self,
        root: Path,
        parents: list[str],
        *,
        stage_in: Path | None = None,
        database: Database | None = None,
    ) -> None:
        """Start an empty transaction whose ledger file will follow the files in `parents`.

        Files are staged under `stage_in` if it is given, and otherwise in the workspace.
        """
        super().__init__(root, database)
        self.writes_archives = self.has_archives and stage_in is None
        self.previous_archive = ""
        """The next archive is compressed against the one with this id, unless it is empty."""
        self._draft = ArchiveDraft()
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
        if path in self._staged or self._draft.get(identity) is not None:
            return True
        return self.has_file(path) or self._is_archived(identity, path)

    def stored_object(self, identity: str) -> bytes:
        """Return the bytes of an object that is staged or in the stores, or raise `Damage`."""
        data = self._draft.get(identity)
        return super().stored_object(identity) if data is None else data

    def pack(self, identity: str) -> list[bytes]:
        """Return the encoded values in a pack that is staged or in the stores."""
        data = self._draft.get(identity)
        return super().pack(identity) if data is None else packs.split_lines(data)

    def put_object(self, data: bytes) -> str:
        """Stage bytes as an object, and return its id."""
        return self._put_object(data, None)

    def _put_object(self, data: bytes, tag: bytes | None) -> str:
        """Stage an object, and return its id. With no `tag`, an archive has it among its quotes."""
        identity = hash_bytes("object", data)
        if not self.writes_archives:
            self.put(layout.object_path(identity), data)
        elif tag:
            self._draft.objects[identity] = tag, data
        elif not self._is_recorded(identity):
            self._draft.quotes[identity] = data
        return identity

    def _is_recorded(self, identity: str) -> bool:
        """Return whether a new archive may leave an object out, because an ancestor has it."""
        return False

    def _file_bases(self) -> FileBases | None:
        """Return the stored files that new ones can be compressed against, or None."""
        return None

    def put_value(self, value: Json) -> str:
        """Stage the encoding of a JSON value as an object, and return its id."""
        return self.put_object(encode(value))

    def put_listing(self, value: Json) -> str:
        """Stage a tree, bundle or table as an object, and return its id.

        Later archives are compressed against it, so no purge can rewrite it. It must quote no file.
        """
        return self._put_object(encode(value), VALUE)

    def put_table(self, rows: Mapping[str, str]) -> str:
        """Stage a mapping from ids to ids as a table of chunks, and return the table's id."""
        chunks = [self._put_object(chunk, CHUNK) for chunk in packs.chunks(rows)]
        return self.put_listing({"chunks": chunks})

    def put_pack(self, lines: Sequence[bytes]) -> str:
        """Stage encoded values as one pack, and return its id. In an archive it is an object."""
        if self.writes_archives:
            text = packs.join_lines(lines)
            return self._put_object(text, None if may_quote(text) else PACK)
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
        before = self.entries, set(self._staged), self._draft.copy()
        self.entries = []
        try:
            yield self.entries
        finally:
            self.entries, self._staged, self._draft = before

    def commit(self, command: str, seat: str) -> None:
        """Move the staged files into the stores, with one ledger file that holds the entries.

        Any files that a revert removed are put back first. With no entries, nothing is written.
        """
        if not self.entries:
            return
        with self._lock:
            self._put_back()
            archive = self._stage_archive() if self.writes_archives else ""
            identity, data = self._ledger_file(command, seat, archive)
            stamps = self._staging().commit(self._staged, data)
            self.archives.look_again()
            self.close()
        self.parents, self.entries, self.previous_archive = [identity], [], archive
        self._note_commit(identity, *stamps)

    def _note_commit(self, identity: str, before: Stamp, after: Stamp) -> None:
        """Take note that a ledger file has changed the stamp of the ledger's folder."""

    def _put_back(self) -> None:
        """Write the files that were recovered from git into the stores, the ledger files last."""
        if self.writes_archives and self.recovered:
            paths = sorted(self.recovered, key=lambda path: path.startswith("ledger/"))
            staging.replace(self.root, {path: self.bytes_of(path) for path in paths})
            self.recovered = {}

    def _stage_archive(self) -> str:
        """Stage an archive of the entries and the new objects, and return its id."""
        try:
            data = self._draft.archive(
                self.entries, self.archives, self.previous_archive, self._file_bases()
            )
        except ValueError as error:
            cause = f"The results do not fit in an archive: {error}."
            raise Refusal(cause, "Nothing was recorded. Leave out some files or tests.") from None
        identity = hash_bytes("pack", data)
        self.put(layout.pack_path(identity), data)
        return identity

    def _staging(self) -> StagingFolder:
        """Return the staging folder, which is made on first use."""
        self._stage = self._stage or StagingFolder(self._stage_in)
        return self._stage

    def _ledger_file(self, command: str, seat: str, archive: str = "") -> tuple[str, bytes]:
        """Return the id and the bytes of a ledger file for the entries, dated now."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        header = {"command": command, "time": time, "seat": seat, "parents": self.parents}
        return ledger_files.write(header, self.entries, archive)

    def close(self) -> None:
        """Drop whatever was not committed."""
        stage, self._stage = self._stage, None
        self._staged.clear()
        self._draft = ArchiveDraft()
        if stage:
            stage.close()
