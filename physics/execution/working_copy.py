"""In a worker: the writable copy of a snapshot, in which a project's tools run."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from physics.execution.folders import remove_tree


class Link(NamedTuple):
    target: str


class Content(NamedTuple):
    data: bytes
    executable: bool = False


@contextmanager
def locked_folder(kept: Path) -> Iterator[Path]:
    """The first numbered folder that no other job has. Builds know their files by their paths."""
    for number in count():
        (folder := kept / str(number)).mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder
            return


def update_copy(folder: Path, files: Mapping[str, Content | Link]) -> None:
    """Leave just these in a folder. One that is right already keeps its time, and so its build."""
    folders = {str(above) for path in files for above in Path(path).parents}
    missing = dict(files)

    def tidy(place: str, path: str) -> None:
        if path in folders and os.path.isdir(place) and not os.path.islink(place):
            os.chmod(place, 0o755)
            for name in os.listdir(place):
                tidy(f"{place}/{name}", name if path == "." else f"{path}/{name}")
        elif path in files and files[path] == read_entry(place):
            del missing[path]
        elif os.path.isdir(place) and not os.path.islink(place):
            remove_tree(place)
        elif os.path.lexists(place):
            os.unlink(place)

    tidy(str(folder), ".")
    folder.mkdir(exist_ok=True)
    for path, file in missing.items():
        (target := folder / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(file, Link):
            target.symlink_to(file.target)
        else:
            target.write_bytes(file.data)
            target.chmod(0o755 if file.executable else 0o644)


def read_entry(place: str) -> Content | Link | None:
    if os.path.islink(place):
        return Link(os.readlink(place))
    if os.path.isfile(place) and os.access(place, os.R_OK):
        return Content(Path(place).read_bytes(), os.access(place, os.X_OK))
    return None


def copy_snapshot(snapshot: Path, copy: Path) -> None:
    """Make a new, writable copy of a snapshot's folder, for a tool that keeps nothing in it."""
    shutil.copytree(snapshot, copy, symlinks=True, copy_function=shutil.copy)
