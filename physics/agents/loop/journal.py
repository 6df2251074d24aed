"""What a loop has done so far, so that the same command goes on from there."""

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
    """Lines of JSON in `.physics/`. The ledger has every sha and grave, so losing it loses none."""

    def __init__(self, descriptor: int, folder: Path) -> None:
        self._descriptor, self.folder, self._since = descriptor, folder, time.monotonic()
        self.begun: str | None = None
        """The sha that it began at."""
        self.rounds: list[Round] = []
        self._clicking: Json = None
        self._earlier_s = 0.0
        for line in os.pread(descriptor, os.fstat(descriptor).st_size, 0).splitlines():
            with suppress(ValueError, TypeError, KeyError):  # it was cut short
                self._take(entry := decode(line))
                self._earlier_s = entry["seconds"]

    def _take(self, entry: Json) -> None:
        self.begun = entry.get("begun", self.begun)
        self._clicking = entry.get("clicking")
        self.rounds += [Round(**entry["round"])] if "round" in entry else []

    def _write(self, **entry: Json) -> None:
        os.write(self._descriptor, b"\n" + encode({**entry, "seconds": self.seconds}))
        self._take(entry)

    @property
    def seconds(self) -> float:
        return self._earlier_s + time.monotonic() - self._since

    def begin(self, sha: str) -> None:
        self.end()
        self.rounds, self._earlier_s = [], 0
        self._write(begun=sha)

    def clicking(self, number: int, candidate: str) -> None:
        self._write(clicking=[number, candidate])

    def keep_patch(self, number: int, patch: bytes) -> None:
        """Save what a round changed outside the bundle, which the record does not hold."""
        (self.folder / f"{number}.patch").write_bytes(patch)

    def patch(self, number: int) -> bytes:
        file = self.folder / f"{number}.patch"
        return file.read_bytes() if file.exists() else b""

    def add(self, done: Round) -> None:
        self._write(round=asdict(done))

    def catch_up(self, store: Store) -> None:
        """A loop can be killed between a click's record and its own."""
        number, candidate = self._clicking or (0, "")
        if clicks := store.having(Kind.SHA_TRANSITION, "candidate", candidate, limit=1):
            self.add(Round(number, Outcome.SHA, clicks[0]["sha"]))
        elif store.about(Kind.DEATH, candidate, limit=1):
            self.add(Round(number, Outcome.GRAVE, candidate))

    def end(self) -> None:
        os.ftruncate(self._descriptor, 0)


@contextmanager
def journal_for(goal: Goal, root: Path) -> Iterator[Journal]:
    """The limits may differ from one command to the next."""
    same = replace(goal, rounds=None, hours=None, seats=None, round_s=0)
    folder = root / layout.LOCAL / "loops" / short(hash_value("loop", plain(same)))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "journal").open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            hint = "Wait for it. For more seats at once, stop it and raise --seats."
            raise Refusal("This loop is running already.", hint) from None
        yield Journal(file.fileno(), folder)
