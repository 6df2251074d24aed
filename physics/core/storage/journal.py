"""A record that reaches the stores only if its process does not live to withdraw it."""

from collections.abc import Collection
from pathlib import Path

from physics.core.storage import disk
from physics.core.storage.staging import COMMIT, StagingFolder
from physics.core.storage.transaction import Transaction


class Journal(Transaction):
    """A transaction that is saved as it goes, so that a crash does not lose it.

    What is saved is a commit that has passed its point of no return, and goes no further. Once its
    folder is unlocked, by `close` or by the process's death, the next command finishes it. Files
    are written in a second folder and then moved, so the first never holds half of one.
    """

    def __init__(self, root: Path) -> None:
        """Start an empty journal for the workspace at `root`. Nothing is written yet."""
        super().__init__(root, [])
        self.writes_archives = False
        self._saved: StagingFolder | None = None

    def save(self, command: str, seat: str, *, without: Collection[str] = ()) -> None:
        """Save the entries and files so far, for the next command to commit if this one dies.

        The entries replace those saved before, and the saved files named in `without` are dropped.
        `command` and `seat` go into the ledger file's header.
        """
        _, data = self._ledger_file(command, seat)
        new = self._staging()
        saved = self._saved = self._saved or StagingFolder(self.root)
        unfinished = new.place(COMMIT + ".part")
        disk.write(unfinished, data)
        disk.sync([*map(new.place, self._staged), unfinished])
        for path in sorted(self._staged):
            disk.rename(new.place(path), saved.place(path))
            self._staged.remove(path)
        disk.sync([saved.folder])
        disk.rename(unfinished, saved.place(COMMIT))
        disk.sync([saved.folder])
        for path in without:
            Path(saved.place(path)).unlink(missing_ok=True)

    def withdraw(self) -> None:
        """Discard all that was saved, so that none of it reaches the stores."""
        if self._saved:
            Path(self._saved.place(COMMIT)).unlink(missing_ok=True)
        self.close()

    def close(self) -> None:
        """Unlock what was saved, so that the next command moves it into the stores."""
        super().close()
        saved, self._saved = self._saved, None
        if saved:
            saved.close()
