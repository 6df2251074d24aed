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
from physics.core.stamps import Stamp, stamp_of
from physics.core.storage import disk, layout, ledger_files

COMMIT = "COMMIT"
_SLASH = "+"
"""A staged file is named after its destination, with this character for each slash."""


@contextmanager
def locked(root: Path, mode: int) -> Iterator[None]:
    """Hold a `flock` of this mode on a folder while the block runs.

    Moving files into a workspace locks out its readers, so that none sees half of a command.
    """
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def read_lock(root: Path) -> AbstractContextManager[None]:
    """Return a shared lock, under which no command moves files into the stores."""
    return locked(root, fcntl.LOCK_SH)


class StagingFolder:
    """The folder in which one command stages its files.

    It is locked while the command lives, which is how other commands know to leave it alone.
    """

    def __init__(self, root: Path) -> None:
        """Make a new folder under the workspace's `stores/.pending`, and lock it until `close`."""
        self._root = root
        self.folder = root / layout.PENDING / os.urandom(8).hex()
        with locked(root, fcntl.LOCK_EX):
            disk.make_folder(self.folder)
            self._lock = os.open(self.folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def place(self, path: str) -> str:
        """Return where a file with this path in the workspace is staged."""
        return f"{self.folder}/{path.replace('/', _SLASH)}"

    def commit(self, paths: Iterable[str], ledger_file: bytes) -> tuple[Stamp, Stamp]:
        """Move these staged files into the stores, followed by the ledger file.

        Any other file in the folder is a write that was cut short, and is deleted. Raise `Unknown`
        if the commit is written but must be finished by the next command. Return the stamps of the
        ledger's folder before and after.
        """
        whole = {self.place(path) for path in paths}
        for torn in {entry.path for entry in os.scandir(self.folder)} - whole:
            os.unlink(torn)
        unfinished = self.place(COMMIT + ".part")
        disk.write(unfinished, ledger_file)
        disk.sync([*whole, unfinished])
        with locked(self._root, fcntl.LOCK_EX):
            disk.rename(unfinished, self.folder / COMMIT)
            before = stamp_of(f"{self._root}/ledger")
            try:
                disk.sync([self.folder])
                finished = _finish(self._root, self.folder)
            except OSError as error:
                raise Unknown(
                    f"The record is written but not yet in place: {error.strerror}.",
                    "Fix that, and the next command will finish this one.",
                ) from error
            after = stamp_of(f"{self._root}/ledger")
        if not finished:
            raise Unknown(
                "The ledger lost files while this command ran, as when a branch is switched.",
                "Switch back, and the next command will finish this one.",
            )
        return before, after

    def close(self) -> None:
        """Unlock the folder, and delete it unless it holds an unfinished commit."""
        if not (self.folder / COMMIT).exists():
            shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


def replace(root: Path, files: Mapping[str, bytes]) -> None:
    """Write files that the ledger already names into a workspace, each in one atomic step."""
    with closing(StagingFolder(root)) as stage:
        for path, data in files.items():
            disk.write(stage.place(path), data)
        disk.sync([stage.place(path) for path in files])
        for path in files:
            disk.make_folder((root / path).parent)
            disk.rename(stage.place(path), root / path)


def recover(root: Path) -> None:
    """Finish the commits of commands that died, and delete what they staged without committing."""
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
                continue  # The folder's command is alive, or has just ended.
            except Damage:  # This commit can never finish, and nobody was told that it had.
                shutil.rmtree(folder, ignore_errors=True)


def _finish(root: Path, folder: Path) -> bool:
    """Move a committed folder's files into the stores, remove the folder, and return true.

    Return false, and move nothing, if a parent of its ledger file is gone, as on another branch.
    """
    data = (folder / COMMIT).read_bytes()
    identity = hash_bytes("ledger", data)
    parents = ledger_files.header_of(identity, data)["parents"]
    if not all((root / layout.ledger_path(parent)).exists() for parent in parents):
        return False
    moves = {name: name.replace(_SLASH, "/") for name in os.listdir(folder) if name != COMMIT}
    destinations = {root / os.path.dirname(path) for path in moves.values()}
    for destination in [*destinations, root / "ledger"]:
        disk.make_folder(destination)
    for name, path in moves.items():
        disk.rename(f"{folder}/{name}", f"{root}/{path}")
    disk.sync({*destinations, *(destination.parent for destination in destinations), root})
    disk.rename(folder / COMMIT, root / layout.ledger_path(identity))
    disk.sync([root / "ledger"])
    folder.rmdir()
    return True
