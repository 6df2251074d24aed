"""Record what a loop has done so far, so that the same command can resume it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from physics.agents.loop.goals import Goal, Outcome, Round
from physics.core.encoding import Json, decode, encode, plain
from physics.core.errors import Refusal
from physics.core.ids import hash_value, short
from physics.core.state import Kind
from physics.core.storage import layout
from physics.core.storage.store import Store


class Journal:
    """A loop's progress, as lines of JSON in `.physics/`.

    The ledger has every sha and grave, so losing the journal loses none of them.
    """

    def __init__(self, descriptor: int, folder: Path) -> None:
        """Read the open journal file, to restore the rounds and the time of an earlier run.

        A line that was cut short is skipped. `folder` holds the rounds' patches and logs.
        """
        self._descriptor = descriptor
        self.folder = folder
        self._since = time.monotonic()
        self.begun: str | None = None
        """This is the sha at which the loop began."""
        self.rounds: list[Round] = []
        self._clicking: Json = None
        self._earlier_s = 0.0
        for line in os.pread(descriptor, os.fstat(descriptor).st_size, 0).splitlines():
            with suppress(ValueError, TypeError, KeyError):  # A line may have been cut short.
                entry = decode(line)
                self._apply(entry)
                self._earlier_s = entry["seconds"]

    def _apply(self, entry: Json) -> None:
        """Update the state in memory from one line of the journal."""
        self.begun = entry.get("begun", self.begun)
        self._clicking = entry.get("clicking")
        if "round" in entry:
            self.rounds.append(Round(**entry["round"]))

    def _write(self, **entry: Json) -> None:
        """Append a line to the journal, and apply it."""
        os.write(self._descriptor, b"\n" + encode({**entry, "seconds": self.seconds}))
        self._apply(entry)

    @property
    def seconds(self) -> float:
        """Return how long the loop has run, including before it was resumed."""
        return self._earlier_s + time.monotonic() - self._since

    def begin(self, sha: str) -> None:
        """Start a new loop at this sha, forgetting any earlier rounds."""
        self.end()
        self.rounds, self._earlier_s = [], 0
        self._write(begun=sha)

    def note_click(self, number: int, candidate: str) -> None:
        """Note that a round's candidate is about to be clicked."""
        self._write(clicking=[number, candidate])

    def keep_patch(self, number: int, patch: bytes) -> None:
        """Save what a round changed outside the bundle, which the record does not hold."""
        (self.folder / f"{number}.patch").write_bytes(patch)

    def patch(self, number: int) -> bytes:
        """Return the patch that was saved for a round, or no bytes."""
        file = self.folder / f"{number}.patch"
        return file.read_bytes() if file.exists() else b""

    def add(self, done: Round) -> None:
        """Record a finished round."""
        self._write(round=asdict(done))

    def recover(self, store: Store) -> None:
        """Add the last round, if the loop was killed between its click and its line here."""
        number, candidate = self._clicking or (0, "")
        if clicks := store.entries_with(Kind.SHA_TRANSITION, "candidate", candidate, limit=1):
            self.add(Round(number, Outcome.SHA, clicks[0]["sha"]))
        elif store.entries_about(Kind.DEATH, candidate, limit=1):
            self.add(Round(number, Outcome.GRAVE, candidate))

    def end(self) -> None:
        """Empty the journal, so that the same command starts a new loop."""
        os.ftruncate(self._descriptor, 0)


@contextmanager
def journal_for(goal: Goal, root: Path) -> Iterator[Journal]:
    """Open and lock the journal of a goal. A goal with other limits has the same journal.

    Refuse if another process has it locked.
    """
    same = replace(goal, rounds=None, hours=None, seats=None, round_s=0, same=None)
    folder = root / layout.LOCAL / "loops" / short(hash_value("loop", plain(same)))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "journal").open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            hint = "Wait for it. For more seats at once, stop it and raise --seats."
            raise Refusal("This loop is running already.", hint) from None
        yield Journal(file.fileno(), folder)
