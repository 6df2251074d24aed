"""A bundle's files: reading them from a folder, and writing them to one."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from physics.data.bundle import File, Files
from physics.data.errors import Refusal
from physics.data.ids import hash_bytes
from physics.sandbox.folders import write_files
from physics.storage.layout import is_litter
from physics.storage.reader import StoreReader

PAGES = ("bundle.yaml", "names.yaml", "claims.yaml")
PARTS = (*PAGES, "derive", "body")
"""All that belongs to a bundle. Anything else in its folder is left alone."""

MAX_FILE_MB = 64
MAX_BUNDLE_MB = 256
MAX_FILES = 20_000
"""Every version of a bundle is kept for ever, in git."""


@dataclass(frozen=True, slots=True)
class Content:
    data: bytes
    executable: bool = False
    link: bool = False

    @property
    def file(self) -> File:
        return File(hash_bytes("object", self.data), self.executable, self.link)


Snapshot: TypeAlias = dict[str, Content]


def listing(snapshot: Snapshot) -> Files:
    return {path: content.file for path, content in snapshot.items()}


def read_folder(folder: Path, shown_as: str) -> Snapshot:
    """A link inside the bundle is read as a copy of its target; any other link is refused."""
    root = folder.resolve()
    _refuse_near_misses(root, shown_as)
    return read_paths(root, [part for part in PARTS if os.path.lexists(root / part)], shown_as)


def read_paths(
    root: Path, paths: list[str], shown_as: str, is_closed: Callable[[Path], bool] | None = None
) -> Snapshot:
    """Some files and folders under a real path, within the limits of a bundle.

    With `is_closed`, which says what must not be read, a link that cannot be read as a copy of its
    target is kept as a link.
    """
    snapshot: Snapshot = {}
    size = 0
    try:
        for path, status in _walk(root, paths, shown_as, is_closed):
            size += status.st_size
            if status.st_size > MAX_FILE_MB << 20:
                cause = f"{shown_as}/{path} is over the limit of {MAX_FILE_MB} MB for one file."
                raise Refusal(cause, "Keep it outside, and list it under `needs: {reads: […]}`.")
            if size > MAX_BUNDLE_MB << 20 or len(snapshot) >= MAX_FILES:
                cause = (
                    f"{shown_as} is over the limit of {MAX_BUNDLE_MB} MB or {MAX_FILES:,} files."
                )
                raise Refusal(cause, "Keep data outside, and list it under `needs: {reads: […]}`.")
            if stat.S_ISLNK(status.st_mode):
                snapshot[path] = Content(os.fsencode(os.readlink(root / path)), link=True)
            else:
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
    root: Path,
    paths: list[str],
    shown_as: str,
    is_closed: Callable[[Path], bool] | None,
    above: tuple[Path, ...] = (),
) -> Iterator[tuple[str, os.stat_result]]:
    for path in sorted(paths):
        place = root / path
        status = place.lstat()
        if stat.S_ISLNK(status.st_mode):
            place = Path(os.path.realpath(place))
            strays = not place.is_relative_to(root) or place in (root, *above)
            if is_closed and (strays or is_closed(place) or not os.path.exists(place)):
                yield path, status
                continue
            if strays:
                cause = f"{shown_as}/{path} is a symlink out of the bundle, or round in a loop."
                raise Refusal(cause, "Replace it with a copy of what it points to.")
            status = place.stat()
        if stat.S_ISDIR(status.st_mode):
            names = (name for name in os.listdir(place) if not is_litter(name))
            inside = [f"{path}/{n}" for n in names if not (is_closed and is_closed(place / n))]
            yield from _walk(root, inside, shown_as, is_closed, (*above, place))
        elif stat.S_ISREG(status.st_mode):
            yield path, status
        else:
            raise Refusal(f"{shown_as}/{path} is neither a file nor a folder.", "Remove it.")


def write_folder(folder: Path, snapshot: Snapshot) -> None:
    write_files(folder, ((p, its.data, its.executable, its.link) for p, its in snapshot.items()))


def stored_snapshot(tree: str, reader: StoreReader) -> Snapshot:
    return snapshot_from(reader.tree(tree), reader)


def snapshot_from(files: Files, reader: StoreReader) -> Snapshot:
    return {path: Content(reader.object(f.id), f.executable, f.link) for path, f in files.items()}
