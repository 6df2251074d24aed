"""One command's view of the stores."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from physics.model.errors import Refusal, Unknown
from physics.model.state import Entry
from physics.storage import indexing, layout, staging
from physics.storage.draft import Draft
from physics.storage.index import Index, discard
from physics.storage.shelf import Shelf


class Store(Draft):
    """The stores as they were when it was opened, their index, and a draft on top of them.

    What other commands record meanwhile is concurrent, as if it were on another branch.
    With `scratch`, nothing in the workspace is written, and nothing cached there is believed.
    """

    def __init__(self, root: Path, *, scratch: Path | None = None) -> None:
        super().__init__(root, [], stage_in=scratch)
        staging.recover(root)
        self.index = Index(None if scratch else root / layout.LOCAL)
        self.horizon = 0
        """The number of the last entry that this command sees."""
        try:
            self.catch_up()
        except BaseException:
            self.index.close()
            raise

    def catch_up(self) -> None:
        """See all that has been recorded by now. The draft must be empty."""
        with staging.locked(self.root, fcntl.LOCK_SH):
            indexing.catch_up(self.index, Shelf(self.root))
            tips = self.index.rows("SELECT id FROM files WHERE tip = 1 ORDER BY id")
            self.parents = [identity for (identity,) in tips]
            self.horizon = self.index.value("SELECT max(number) FROM entries") or 0

    def about(self, kind: str, subject: str, *, limit: int = -1) -> list[Entry]:
        """The recorded entries of one kind on one subject, the latest first."""
        where = "kind = ? AND subject = ? AND number <= ?"
        return self.index.entries(where, kind, subject, self.horizon, limit=limit)

    def every(self, kind: str, *, limit: int = -1) -> list[Entry]:
        return self.index.entries("kind = ? AND number <= ?", kind, self.horizon, limit=limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.index.close()


@contextmanager
def machine_faults(root: Path | None = None) -> Iterator[None]:
    """Turn a failing disk or index into an outcome that says what to do."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError) as error:
        raise Refusal(f"{error.filename}: {error.strerror}.", "Mend that path.") from error
    except (OSError, sqlite3.OperationalError) as error:
        raise Unknown(f"The machine failed: {error}.", "Mend that, and try again.") from error
    except sqlite3.DatabaseError as error:
        if root:
            discard(root / layout.LOCAL)
        raise Unknown(f"The index was damaged: {error}.", "It is now gone. Try again.") from error
