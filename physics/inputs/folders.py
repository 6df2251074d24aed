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
"""All that belongs to a bundle. Anything else in its folder is left alone."""

MAX_FILE_MB = 64
MAX_BUNDLE_MB = 256
MAX_FILES = 20_000
"""Every version of a bundle is kept for ever, in git."""


@dataclass(frozen=True)
class Content:
    data: bytes
    executable: bool = False
    link: bool = False
    blob: str = field(default="", compare=False)
    """Git's id for it, if the record is to hold only its hash."""
    missing: str = ""
    """Its own id, if that hash is all that is left of it. Then `data` is empty."""

    @cached_property
    def file(self) -> File:
        return File(self.missing or hash_bytes("object", self.data), self.executable, self.link)


Snapshot: TypeAlias = dict[str, Content]


def listing(snapshot: Snapshot) -> Files:
    return {path: content.file for path, content in snapshot.items()}


def put_snapshot(snapshot: Snapshot, store: Store) -> str:
    """Store a snapshot's files, but for those that are withheld. Return the id of its tree."""
    for path, content in snapshot.items():
        if not content.missing:
            store.put_file(path, content.file.id, content.data, is_withheld=bool(content.blob))
    return store.put_value(tree_of(snapshot))


def tree_of(snapshot: Snapshot) -> Json:
    return {
        path: plain(content.file) | ({"git": content.blob} if content.blob else {})
        for path, content in snapshot.items()
    }


def read_folder(folder: Path, shown_as: str) -> Snapshot:
    """A link inside the bundle is read as a copy of its target; any other link is refused."""
    root = folder.resolve()
    _refuse_near_misses(root, shown_as)
    snapshot: Snapshot = {}
    size, parts = 0, [part for part in PARTS if os.path.lexists(root / part)]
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
        raise Refusal(f"{error.filename}: {error.strerror}.", "Mend or remove it.") from None
    return snapshot


def _refuse_near_misses(root: Path, shown_as: str) -> None:
    for name in os.listdir(root):
        for part in PARTS:
            stem = part.removesuffix(".yaml")
            slips = {part, f"{stem}.yml", f"{stem.rstrip('s')}.yaml", f"{part}.txt"}
            if name != part and name.lower() in slips:
                raise Refusal(f"{shown_as}/{name} would never be read.", f"Name it {part}.")


def _walk(
    root: Path, paths: list[str], shown_as: str, above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, os.stat_result]]:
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
    files = ((path, each) for path, each in snapshot.items() if not each.missing)
    write_files(folder, ((path, each.data, each.executable, each.link) for path, each in files))


def stored_snapshot(tree: str, store: Store) -> Snapshot:
    """What the tree withholds stays withheld, if the snapshot is hatched again."""
    snapshot, withheld = snapshot_from(store.tree(tree), store), store.withheld_in(tree)
    return {
        path: replace(content, blob=withheld[content.file.id].blob)
        if content.file.id in withheld
        else content
        for path, content in snapshot.items()
    }


def snapshot_from(files: Files, store: Store) -> Snapshot:
    def content(file: File) -> Content:
        try:
            return Content(store.object(file.id), file.executable, file.link)
        except Unavailable:
            return Content(b"", file.executable, file.link, missing=file.id)

    return {path: content(file) for path, file in files.items()}
