"""The steps of an open branch, kept so that they become a checkpoint if the process is killed."""

from physics.commands.play.branch import Branch
from physics.commands.play.recording import entry_of
from physics.data.encoding import encode
from physics.storage import layout
from physics.storage.journal import Journal
from physics.storage.store import Store

REWRITTEN_BYTES = 64 << 10
"""The last pack is written again with each step until it is this large, and then another begins."""


class Progress:
    def __init__(self, store: Store, seat: str) -> None:
        self._store, self._seat = store, seat
        self._journal = Journal(store.root)
        self._forget()

    def _forget(self) -> None:
        self._count = 0
        self._packs: list[str] = []
        self._last: list[bytes] = []
        self._blobs: set[str] = set()

    def save(self, branch: Branch) -> None:
        """When this returns, every step so far is on the disk."""
        if not (new := branch.steps[self._count :]):
            return
        journal, replaced = self._journal, self._packs[-1:] if self._last else []
        lines = [*self._last, *(encode(step.to_json()) for step in new)]
        packs = [*(p for p in self._packs if p not in replaced), journal.put_pack(lines)]
        for identity in branch.blobs.keys() - self._blobs:
            journal.put_object(branch.blobs[identity])
        journal.parents = self._store.parents
        journal.entries = [entry_of("checkpoint", branch, packs, packs)]
        journal.save("play", self._seat, without=list(map(layout.pack_path, replaced)))
        self._count, self._packs, self._blobs = len(branch.steps), packs, set(branch.blobs)
        self._last = lines if sum(map(len, lines)) < REWRITTEN_BYTES else []

    def withdraw(self) -> None:
        """The ledger has these steps now."""
        self._journal.withdraw()
        self._forget()

    def close(self) -> None:
        """The next command records whatever was not withdrawn."""
        self._journal.close()
