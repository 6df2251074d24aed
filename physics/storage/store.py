"""One command's view of the stores."""

import fcntl
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from physics.data.errors import Refusal, Unknown
from physics.data.state import Entry, State
from physics.storage import indexing, layout, staging
from physics.storage.index import Index, discard
from physics.storage.reader import Reader
from physics.storage.transaction import Transaction


class Store(Transaction):
    """The stores as they were when it was opened, their index, and a transaction on top of them.

    What other commands record meanwhile is concurrent, as if it were on another branch.
    With `scratch`, nothing in the workspace is written, and nothing cached there is believed.
    """

    def __init__(self, root: Path, *, scratch: Path | None = None) -> None:
        super().__init__(root, [], stage_in=scratch)
        staging.recover(root)
        self.index = Index(None if scratch else root / layout.LOCAL)
        self.horizon = 0
        """The number of the last entry that this command sees."""
        self.state: State | None = None
        """Where `ledger` keeps its fold of all that this command sees."""
        self._located = -1
        try:
            self.catch_up()
        except BaseException:
            self.index.close()
            raise

    def catch_up(self) -> None:
        """See all that has been recorded by now. The transaction must be empty."""
        with staging.locked(self.root, fcntl.LOCK_SH):
            indexing.catch_up(self.index, Reader(self.root))
            tips = self.index.rows("SELECT id FROM files WHERE tip = 1 ORDER BY id")
            self.parents = [identity for (identity,) in tips]
            self.horizon = self.index.value("SELECT max(number) FROM entries") or 0
            self.state = None

    def about(self, kind: str, subject: str, *, limit: int = -1) -> list[Entry]:
        """The recorded entries of one kind on one subject, the latest first."""
        where = "kind = ? AND subject = ? AND number <= ?"
        return self.index.entries(where, kind, subject, self.horizon, limit=limit)

    def every(self, kind: str, *, limit: int = -1) -> list[Entry]:
        return self.index.entries("kind = ? AND number <= ?", kind, self.horizon, limit=limit)

    def having(self, kind: str, field: str, value: object, *, limit: int = -1) -> list[Entry]:
        """The entries of one kind in which a field has a value, the latest first."""
        where = f"kind = ? AND json_extract(fields, '$.{field}') = ?"
        return self.index.entries(where, kind, value, limit=limit)

    def changing_the_state(self, after: int) -> list[Entry]:
        """Most entries are contacts, hatches and graves, which cannot."""
        where = (
            "number > ? AND number <= ? AND (kind IN ('sha_transition', 'mint')"
            " OR kind = 'death' AND subject IS NULL"
            " OR kind = 'delta' AND fields NOT LIKE '%\"unstable\":null%')"
        )
        return self.index.entries(where, after, self.horizon)

    def residue_met(self) -> list[tuple[str, bytes, str]]:
        """The id, encoded fields and time of each entry of residue, the latest first."""
        # The `+` keeps SQLite from using its index of subjects, after which it would have to sort.
        query = (
            "SELECT subject, CAST(fields AS BLOB), time FROM entries CROSS JOIN files ON id = file"
            " WHERE +kind = 'residue' AND number <= ? ORDER BY number DESC"
        )
        return self.index.rows(query, self.horizon)

    def minted(self, ids: Sequence[str] | None = None) -> list[tuple[str, bytes, str]]:
        """The id and setup of all scenarios, or of some, with the numbers of their mints."""
        query = "SELECT id, setup, mints FROM scenarios"
        if ids is None:
            return self.index.rows(f"{query} ORDER BY id")
        return self.index.rows_for(f"{query} WHERE id IN", ids)

    def packs_holding(self, traces: Sequence[str]) -> dict[str, str]:
        """By trace, for those that are recorded."""
        if self._located != self.horizon:
            indexing.locate_traces(self.index, self)
            self._located = self.horizon
        query = "SELECT id, unpacked.pack FROM traces JOIN unpacked ON unpacked.rowid = traces.pack"
        return dict(self.index.rows_for(f"{query} WHERE id IN", traces))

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
