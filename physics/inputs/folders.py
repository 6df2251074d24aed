"""A bundle's files: reading them from a folder, and writing them to one."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from physics.core.bundle import File, Files
from physics.core.encoding import Json, plain
from physics.core.errors import Refusal
from physics.core.ids import hash_bytes
from physics.core.storage.layout import is_litter
from physics.core.storage.store import Store
from physics.core.storage.withheld import Unavailable
from physics.execution.folders import write_files

PAGES = ("bundle.yaml", "names.yaml", "claims.yaml")
PARTS = (*PAGES, "derive", "body")
"""Only these belong to a bundle. Anything else in its folder is left alone."""

MAX_FILE_MB = 64
MAX_BUNDLE_MB = 256
MAX_FILES = 20_000
"""A bundle's size is limited because git keeps every version of it for ever."""


@dataclass(frozen=True)
class Content:
    """The bytes and the mode of one file of a bundle."""

    data: bytes
    executable: bool = False
    link: bool = False
    blob: str = field(default="", compare=False)
    """This is git's id for the file, if the record is to hold only its hash."""
    missing: str = ""
    """This is the file's own id, if only that hash is left of it. Then `data` is empty."""

    @cached_property
    def file(self) -> File:
        """Return the file's id and mode, as a bundle lists it."""
        return File(self.missing or hash_bytes("object", self.data), self.executable, self.link)


Snapshot: TypeAlias = dict[str, Content]
"""A snapshot holds the content of each file of a bundle, by path."""


def listing(snapshot: Snapshot) -> Files:
    """Return the id and mode of each file in a snapshot."""
    return {path: content.file for path, content in snapshot.items()}


def put_snapshot(snapshot: Snapshot, store: Store) -> str:
    """Store a snapshot's files, except those that are withheld, and return the id of its tree."""
    for path, content in snapshot.items():
        if not content.missing:
            store.put_file(path, content.file.id, content.data, is_withheld=bool(content.blob))
    return store.put_listing(tree_of(snapshot))


def tree_of(snapshot: Snapshot) -> Json:
    """Return the tree that is stored for a snapshot: each file's id and mode, and any git id."""
    return {
        path: plain(content.file) | ({"git": content.blob} if content.blob else {})
        for path, content in snapshot.items()
    }


def read_folder(folder: Path, shown_as: str) -> Snapshot:
    """Read a bundle's files from a folder, which messages call `shown_as`.

    A link within the bundle is read as a copy of its target. Any other link is refused, and so is a
    bundle over the limits on size.
    """
    root = folder.resolve()
    _refuse_near_misses(root, shown_as)
    snapshot: Snapshot = {}
    size = 0
    parts = [part for part in PARTS if os.path.lexists(root / part)]
    try:
        for path, status in _walk(root, parts, shown_as):
            size += status.st_size
            if status.st_size > MAX_FILE_MB << 20:
                cause = f"{shown_as}/{path} is over the limit of {MAX_FILE_MB} MB for one file."
                raise Refusal(cause, "Keep it outside, and list it under `needs: {reads: […]}`.")
            if size > MAX_BUNDLE_MB << 20 or len(snapshot) >= MAX_FILES:
                cause = (
                    f"{shown_as} is over the limit of {MAX_BUNDLE_MB} MB or {MAX_FILES:,} files."
                )
                raise Refusal(cause, "Keep data outside, and list it under `needs: {reads: […]}`.")
            executable = bool(status.st_mode & stat.S_IXUSR)
            snapshot[path] = Content((root / path).read_bytes(), executable)
    except OSError as error:
        raise Refusal(f"{error.filename}: {error.strerror}.", "Fix or remove it.") from None
    return snapshot


def _refuse_near_misses(root: Path, shown_as: str) -> None:
    """Refuse a file such as `claims.yml`, which is named almost like a part of a bundle."""
    for name in os.listdir(root):
        for part in PARTS:
            stem = part.removesuffix(".yaml")
            slips = {part, f"{stem}.yml", f"{stem.rstrip('s')}.yaml", f"{part}.txt"}
            if name != part and name.lower() in slips:
                raise Refusal(f"{shown_as}/{name} would never be read.", f"Name it {part}.")


def _walk(
    root: Path, paths: list[str], shown_as: str, above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and status of each file under `paths`, following links within the bundle."""
    for path in sorted(paths):
        place = root / path
        status = place.lstat()
        if stat.S_ISLNK(status.st_mode):
            place = Path(os.path.realpath(place))
            if not place.is_relative_to(root) or place in (root, *above):
                cause = f"{shown_as}/{path} is a symlink out of the bundle, or round in a loop."
                raise Refusal(cause, "Replace it with a copy of what it points to.")
            status = place.stat()
        if stat.S_ISDIR(status.st_mode):
            inside = [f"{path}/{name}" for name in os.listdir(place) if not is_litter(name)]
            yield from _walk(root, inside, shown_as, (*above, place))
        elif stat.S_ISREG(status.st_mode):
            yield path, status
        else:
            raise Refusal(f"{shown_as}/{path} is neither a file nor a folder.", "Remove it.")


def write_folder(folder: Path, snapshot: Snapshot) -> None:
    """Write a snapshot's files into a folder, except those whose content is missing."""
    files = {
        path: File(path, content.executable, content.link)  # A path is id enough for this.
        for path, content in snapshot.items()
        if not content.missing
    }
    write_files(folder, files, lambda path: snapshot[path].data)


def stored_snapshot(tree: str, store: Store) -> Snapshot:
    """Return the files of a stored tree. Those that it withholds stay withheld if hatched again."""
    snapshot = snapshot_from(store.tree(tree), store)
    withheld = store.withheld_in(tree)
    for path, content in snapshot.items():
        if content.file.id in withheld:
            snapshot[path] = replace(content, blob=withheld[content.file.id].blob)
    return snapshot


def snapshot_from(files: Files, store: Store) -> Snapshot:
    """Load these files from the store. One that is unavailable is marked `missing`."""

    def content(file: File) -> Content:
        """Load one file, or return a placeholder with its id if it is unavailable."""
        try:
            return Content(store.object(file.id), file.executable, file.link)
        except Unavailable:
            return Content(b"", file.executable, file.link, missing=file.id)

    return {path: content(file) for path, file in files.items()}
