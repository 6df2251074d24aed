"""Make and update the writable copy of a snapshot, in which a worker runs a project's tools.

A tool that caches builds gets a lasting copy, through `locked_folder` and `update_copy`. Any other
gets a fresh one from `copy_snapshot`.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from physics.execution.folders import remove_entry


class Link(NamedTuple):
    """A symbolic link in a working copy."""

    target: str


class Content(NamedTuple):
    """A regular file in a working copy."""

    data: bytes
    executable: bool = False


@contextmanager
def locked_folder(parent: Path) -> Iterator[Path]:
    """Lock and yield the first numbered subfolder that no other job is using.

    The same few paths are reused because build caches know files by their paths.
    """
    for number in count():
        folder = parent / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder
            return


def update_copy(folder: Path, files: Mapping[str, Content | Link]) -> None:
    """Make a folder hold exactly these files.

    A file that is already right is not touched, so it keeps its modification time and its build.
    """
    folders = {str(above) for path in files for above in Path(path).parents}
    missing = dict(files)

    def prune(place: str, path: str) -> None:
        """Remove whatever is wrong at or under a path, and take what is right out of `missing`."""
        if path in folders and os.path.isdir(place) and not os.path.islink(place):
            os.chmod(place, 0o755)
            for name in os.listdir(place):
                prune(f"{place}/{name}", name if path == "." else f"{path}/{name}")
        elif path in files and files[path] == read_entry(place):
            del missing[path]
        else:
            remove_entry(place)

    prune(str(folder), ".")
    folder.mkdir(exist_ok=True)
    for path, file in missing.items():
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(file, Link):
            target.symlink_to(file.target)
        else:
            target.write_bytes(file.data)
            target.chmod(0o755 if file.executable else 0o644)


def read_entry(place: str) -> Content | Link | None:
    """Return the link or the readable file at a path, or None if there is neither."""
    if os.path.islink(place):
        return Link(os.readlink(place))
    if os.path.isfile(place) and os.access(place, os.R_OK):
        return Content(Path(place).read_bytes(), os.access(place, os.X_OK))
    return None


def copy_snapshot(snapshot: Path, copy: Path) -> None:
    """Make a new, writable copy of a snapshot's folder, for a tool that keeps nothing in it."""
    shutil.copytree(snapshot, copy, symlinks=True, copy_function=shutil.copy)
