"""All of a command's files reach the stores, or none do.

Files are first written to a folder of the command's own and synced. Renaming its ledger file to
`COMMIT` is the point of no return. Then the files are moved into place, the ledger file last. If
the command dies, the next one finishes a folder that has `COMMIT` and deletes any other.
"""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from physics.core.errors import Damage, Unknown
from physics.core.ids import hash_bytes
from physics.core.storage import disk, layout, ledger_files

COMMIT = "COMMIT"
_SLASH = "+"
"""A staged file is named after its destination, with this for each slash."""


@contextmanager
def locked(root: Path, mode: int) -> Iterator[None]:
    """Moving files into a workspace excludes its readers, so that none sees half a command."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def at_rest(root: Path) -> AbstractContextManager[None]:
    """Within the block, no command moves files into the stores."""
    return locked(root, fcntl.LOCK_SH)


class StagingFolder:
    """One command's folder. It is locked while the command lives, which is how others know."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = root / layout.PENDING / os.urandom(8).hex()
        with locked(root, fcntl.LOCK_EX):
            disk.make_folder(self.folder)
            self._lock = os.open(self.folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def place(self, path: str) -> str:
        return f"{self.folder}/{path.replace('/', _SLASH)}"

    def commit(self, paths: Iterable[str], ledger_file: bytes) -> None:
        """Move these files into the stores. Any other here is a write that was cut short."""
        whole = {self.place(path) for path in paths}
        for torn in {entry.path for entry in os.scandir(self.folder)} - whole:
            os.unlink(torn)
        unfinished = self.place(COMMIT + ".part")
        disk.write(unfinished, ledger_file)
        disk.sync([*whole, unfinished])
        with locked(self._root, fcntl.LOCK_EX):
            disk.rename(unfinished, self.folder / COMMIT)
            try:
                disk.sync([self.folder])
                finished = _finish(self._root, self.folder)
            except OSError as error:
                raise Unknown(
                    f"The record is written but not yet in place: {error.strerror}.",
                    "Mend that, and the next command will finish this one.",
                ) from error
        if not finished:
            raise Unknown(
                "The ledger lost files while this command ran, as when a branch is switched.",
                "Switch back, and the next command will finish this one.",
            )

    def close(self) -> None:
        if not (self.folder / COMMIT).exists():
            shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


def replace(root: Path, files: Mapping[str, bytes]) -> None:
    """Put back files that the ledger already names, each in one step."""
    with closing(StagingFolder(root)) as stage:
        for path, data in files.items():
            disk.write(stage.place(path), data)
        disk.sync([stage.place(path) for path in files])
        for path in files:
            disk.make_folder((root / path).parent)
            disk.rename(stage.place(path), root / path)


def recover(root: Path) -> None:
    """Finish or discard what dead commands left."""
    pending = root / layout.PENDING
    if not (pending.is_dir() and os.listdir(pending) and os.access(pending, os.W_OK)):
        return
    with locked(root, fcntl.LOCK_EX):
        for folder in pending.iterdir():
            try:
                with locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    if (folder / COMMIT).exists():
                        _finish(root, folder)
                    else:
                        shutil.rmtree(folder, ignore_errors=True)
            except (BlockingIOError, FileNotFoundError):
                continue  # its command is alive, or has just ended
            except Damage:  # nobody was told that it was recorded, and it never can be
                shutil.rmtree(folder, ignore_errors=True)


def _finish(root: Path, folder: Path) -> bool:
    """Move a committed folder into place, unless another branch has been checked out since."""
    data = (folder / COMMIT).read_bytes()
    record = ledger_files.read(hash_bytes("ledger", data), data)
    if not all((root / layout.ledger_path(parent)).exists() for parent in record.parents):
        return False
    moves = {name: name.replace(_SLASH, "/") for name in os.listdir(folder) if name != COMMIT}
    homes = {root / os.path.dirname(path) for path in moves.values()}
    for home in [*homes, root / "ledger"]:
        disk.make_folder(home)
    for name, path in moves.items():
        disk.rename(f"{folder}/{name}", f"{root}/{path}")
    disk.sync({*homes, *(home.parent for home in homes), root})
    disk.rename(folder / COMMIT, root / layout.ledger_path(record.id))
    disk.sync([root / "ledger"])
    folder.rmdir()
    return True
