"""Reading entries and objects out of a workspace's archives, through their chains of bases."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.core.errors import Damage, Malformed
from physics.core.ids import hash_bytes, is_id, short
from physics.core.storage import archive_contents, layout
from physics.core.storage.archive_contents import Contents
from physics.core.storage.archive_frames import LONGEST_CHAIN, MAGIC, Frames, decompress, split
from physics.core.storage.catalog import Catalog, Copy
from physics.core.storage.database import Database

if TYPE_CHECKING:
    from physics.core.storage.reader import StoreReader

OPEN_ARCHIVES = 2 * LONGEST_CHAIN
PARSED_ARCHIVES = 4
RECENT_BYTES = 32 << 20
"""So much of what was last decompressed stays in memory, since it is likely to be the next base."""


class Archives:
    """The archives of one workspace. Any thread may use it.

    An archive that is missing or altered raises `Damage`, and an invalid one `Malformed`.
    """

    def __init__(self, reader: "StoreReader", database: Database | None) -> None:
        """Read files through `reader`. Keep the catalog in `database`, or in a temporary one."""
        self._reader = reader
        self._database = database
        self._lock = threading.RLock()
        self._present: set[str] | None = None
        self._recent: dict[object, bytes] = {}
        self._recent_bytes = 0
        self._depths: dict[str, int] = {}
        self._failures: dict[Copy, Damage] = {}
        self._used: set[str] = set()
        self.frames = lru_cache(OPEN_ARCHIVES)(self._read_frames)
        self.contents = lru_cache(PARSED_ARCHIVES)(self._read_contents)

    @cached_property
    def catalog(self) -> Catalog:
        """Return the catalog, which is opened on first use."""
        return Catalog(self._database or Database(None))

    def _read_frames(self, archive: str) -> Frames:
        """Return an archive's frames, having checked its hash."""
        path = layout.pack_path(archive)
        data = self._reader.bytes_of(path)
        self._reader.verify("pack", archive, path, data)
        with _blaming(archive):
            return split(data)

    def main_text(self, archive: str) -> bytes:
        """Return the text of an archive's main frame, decompressing as few bases as it takes."""
        with self._lock:
            chain: list[tuple[str, Frames]] = []
            base = archive
            while base and base not in self._recent and len(chain) <= LONGEST_CHAIN:
                chain.append((base, self.frames(base)))
                base = chain[-1][1].base
            depth = self._depths.get(base, LONGEST_CHAIN) if base else -1
            if depth + len(chain) > LONGEST_CHAIN:
                raise Malformed(layout.pack_path(archive), "has too long a chain of bases")
            text = self._recent[base] if base else b""
            for identity, frames in reversed(chain):
                with _blaming(identity):
                    text = decompress(frames.main, text)
                depth += 1
                self._depths[identity] = depth
                self._remember(identity, text)
            return text

    def base_after(self, archive: str) -> str:
        """Return the base for the archive that follows this one: itself, or its chain's start."""
        self.main_text(archive)
        if self._depths[archive] == LONGEST_CHAIN:
            while base := self.frames(archive).base:
                archive = base
        return archive

    def _remember(self, key: object, data: bytes) -> None:
        """Keep some decompressed bytes, and drop the oldest that are past `RECENT_BYTES`."""
        self._recent_bytes += len(data) - len(self._recent.get(key, b""))
        self._recent[key] = data
        while self._recent_bytes > RECENT_BYTES:
            self._recent_bytes -= len(self._recent.pop(next(iter(self._recent))))

    def _read_contents(self, archive: str) -> Contents:
        """Return what an archive holds. Its quotes must have their ids, unless it was purged."""
        frames, main = self.frames(archive), self.main_text(archive)
        with _blaming(archive):
            quotes = decompress(frames.quotes, main) if frames.quotes else b""
            contents = archive_contents.parse(main, quotes)
            if len(contents.files) != len(frames.files):
                raise ValueError("it does not have a frame for each of its files")
            if not self._reader.was_rewritten(layout.pack_path(archive)):
                for identity, data in contents.quotes.items():
                    _require_id(identity, data)
        return contents

    def entries(self, archive: str) -> list[Json]:
        """Return an archive's entries, each as a mapping of its `kind` and its fields."""
        self._used.add(archive)
        if (entries := self.catalog.entries(archive)) is None:
            self.catalog.add(archive, self.contents(archive))
            entries = self.contents(archive).entries
        return entries

    def present(self) -> set[str]:
        """Return the ids of the readable archives, having added any new ones to the catalog."""
        with self._lock:
            if self._present is None:
                names = (name.removesuffix(".zst") for name in self._reader.names("stores/packs"))
                ids, known = set(filter(is_id, names)), self.catalog.archives()
                for identity in sorted(ids - known):
                    with suppress(Damage):
                        data = self._reader.bytes_of(layout.pack_path(identity))
                        # A pack of format 1 is noted as empty, so that it is not read again.
                        contents = self.contents(identity) if data[:4] == MAGIC else Contents()
                        self.catalog.add(identity, contents)
                        known.add(identity)
                self._present = ids & known
            return self._present

    def look_again(self) -> None:
        """Forget which archives there are, since a command may have added one."""
        with self._lock:
            self._present = None
            self._failures.clear()

    def copies(self, identity: str) -> list[Copy]:
        """Return the places that hold an object, the quickest to read first."""
        present = self.present()
        return [copy for copy in self.catalog.copies(identity) if copy.archive in present]

    def object(self, identity: str, *, under: int = LONGEST_CHAIN + 1) -> bytes:
        """Return an object's bytes, from the first intact copy whose depth is `under` a limit."""
        damage = Damage(layout.object_path(identity), "is missing")
        with self._lock:
            for copy in self.copies(identity):
                if copy.depth < under:
                    try:
                        return self.read(copy)
                    except Damage as error:
                        damage = error
        raise damage

    def read(self, copy: Copy) -> bytes:
        """Return the bytes of one copy of an object."""
        self._used.add(copy.archive)
        if copy.frame is None:
            contents = self.contents(copy.archive)
            is_quoted = copy.id in contents.quotes and copy.id not in contents.objects
            return contents.quotes[copy.id] if is_quoted else contents.objects[copy.id][1]
        with self._lock:
            if copy in self._failures:  # Otherwise many copies of many bases could take for ever.
                raise self._failures[copy]
            if (data := self._recent.get(copy)) is None:
                try:
                    data = self._decompress_file(copy, self.frames(copy.archive).files[copy.frame])
                except Damage as error:
                    self._failures[copy] = error
                    raise
                self._remember(copy, data)
            return data

    def _decompress_file(self, copy: Copy, frame: bytes) -> bytes:
        """Return the bytes in a file's frame. They are missing if a purge took them or its base."""
        missing = Damage(layout.object_path(copy.id), "is missing")
        if not frame and self._reader.was_rewritten(layout.pack_path(copy.archive)):
            raise missing
        try:
            base = self._base_of(copy) if copy.base else b""
        except Damage:
            with suppress(ValueError):  # A purge compresses a file alone when it removes its base.
                return _require_id(copy.id, decompress(frame))
            raise missing from None
        with _blaming(copy.archive):
            return _require_id(copy.id, decompress(frame, base))

    def _base_of(self, copy: Copy) -> bytes:
        """Return the bytes that a file was compressed against, which format 1 may have stored."""
        with suppress(Damage):
            return self._reader.verified("object", copy.base, layout.object_path(copy.base))
        return self.object(copy.base, under=copy.depth)

    def files_in(self, archive: str) -> list[Copy]:
        """Return the copies of the files that an archive holds."""
        files = enumerate(self.contents(archive).files)
        return [Copy(file.id, archive, frame, file.base, file.depth) for frame, file in files]

    def used_paths(self) -> set[str]:
        """Return the paths of the archives that anything was taken from, and of their bases."""
        found: set[str] = set()
        for archive in self._used:
            with suppress(Damage):
                while archive and archive not in found:
                    found.add(archive)
                    archive = self.frames(archive).base
        return set(map(layout.pack_path, found))


def is_readable(read: Callable[[str], bytes], identity: str) -> bool:
    """Return whether `read` gives the object with this id, and finds no damage."""
    try:
        read(identity)
    except Damage:
        return False
    return True


def _require_id(identity: str, data: bytes) -> bytes:
    """Return an object's bytes, or raise `ValueError` if they do not have this id."""
    if hash_bytes("object", data) != identity:
        raise ValueError(f"what it holds as {short(identity)!r} has another id")
    return data


@contextmanager
def _blaming(archive: str) -> Iterator[None]:
    """Turn a `ValueError` in the block into `Malformed`, which names the archive."""
    try:
        yield
    except ValueError as error:
        raise Malformed(layout.pack_path(archive), f"is not an archive: {error}") from None
