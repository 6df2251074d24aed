"""The command that mends each breach of the stores. It is the last line of the repair."""

import os
import shlex
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from physics.audit import Forgery, history, invariant_for
from physics.audit.files import Inventory
from physics.model.ids import hash_bytes
from physics.model.results import Breach
from physics.storage import layout
from physics.storage.git import git
from physics.storage.indexing import in_order

RESTORED_ONE_BY_ONE = 20
"""With more files damaged than this, one command for them all is kinder than one for each."""

_REWRITE = "physics check --rewrite"
_KINDS = {"ledger": "ledger", "graveyard": "page", "stores/packs": "pack"}


class Repairs:
    """Git is asked only once there is something to mend."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._root = inventory.root
        self.restoring_all = cache(self._restoring_all)
        self._giving_up = cache(self._removing_from)

    def breaches(self) -> Iterator[Breach]:
        inventory = self._inventory
        yield from map(self.for_forgery, inventory.forgeries)
        for path, problem in sorted(inventory.damage.items()):
            yield Breach(invariant_for(path), path, f"It {problem}.", self._for_damage(path))
        for path in inventory.strays:
            what = "was never minted" if path.startswith("scenarios/") else "is named by no entry"
            yield Breach(invariant_for(path), path, f"It {what}.", self._for_stray(path))

    def for_forgery(self, forgery: Forgery) -> Breach:
        advice = "physics did not write this file. Remove it, with all that rests on it:"
        repair = f"{advice}\n  {self._giving_up(forgery.file)}"
        return Breach(forgery.invariant, layout.ledger_path(forgery.file), forgery.detail, repair)

    def _for_damage(self, path: str) -> str:
        inventory, commit = self._inventory, self._added_in.get(path)
        many = len(inventory.damage) > RESTORED_ONE_BY_ONE
        if commit and not (self._root / path).exists():
            # A ledger file seldom goes alone, and what it named is not known until it is back.
            if many or path.startswith("ledger/"):
                return self.restoring_all(commit)
            return self._restoring(commit, [path])
        if path in inventory.pages and (many or not commit):
            return _REWRITE
        if commit and self._is_right(path, history.content(self._root, commit, path)):
            return self._restoring(commit, [path])
        if path in inventory.pages:
            return _REWRITE
        return (
            "Git has no whole copy here. Fetch every branch in full, or copy the file from another"
            " clone or a backup. If there is none, give up the records that rest on it:"
            f"\n  {self._giving_up(inventory.needed_by[path])}"
        )

    def _for_stray(self, path: str) -> str:
        if (commit := self._added_in.get(path)) in self._commits_of_lost_records:
            return self.restoring_all(commit)
        if path.startswith("scenarios/"):
            advice = "Give its setup to `physics mint --setups`, and delete it:"
        else:
            advice = "Bring back the ledger file that named it, or else delete it:"
        return f"{advice}\n  {self._removing([path])}"

    def _is_right(self, path: str, data: bytes) -> bool:
        if path in self._inventory.pages:
            return data == self._inventory.pages[path]
        folder, name = os.path.split(path)
        digits = name.partition(".")[0].rpartition("-")[2]
        return hash_bytes(_KINDS.get(folder, "object"), data).startswith(digits)

    @cached_property
    def _added_in(self) -> dict[str, str]:
        return history.additions(self._root)

    @cached_property
    def _commits_of_lost_records(self) -> set[str]:
        records = (path for path in self._added_in if path.startswith("ledger/"))
        return {self._added_in[path] for path in records if not (self._root / path).exists()}

    @cached_property
    def _prefix(self) -> str:
        return git(self._root, "rev-parse", "--show-prefix").removesuffix("\n")

    def _restoring_all(self, commit: str) -> str:
        stores = git(self._root, "ls-tree", "--name-only", commit, *layout.STORES)
        return self._restoring(commit, stores.split())

    def _restoring(self, commit: str, paths: Iterable[str]) -> str:
        """With `:/`, the command works from any folder of the repository."""
        return f"git checkout {commit} -- {shlex.join(f':/{self._prefix}{p}' for p in paths)}"

    def _removing_from(self, file: str) -> str:
        doomed = {file}
        for record in in_order(self._inventory.records):
            if not doomed.isdisjoint(record.parents):
                doomed.add(record.id)
        return self._removing(map(layout.ledger_path, sorted(doomed)))

    def _removing(self, paths: Iterable[str]) -> str:
        places = [self._root / path for path in paths]
        flags = "-r" if any(place.is_dir() for place in places) else "-f"
        near = Path.cwd().is_relative_to(self._root)
        return f"rm {flags} {shlex.join(os.path.relpath(p) if near else str(p) for p in places)}"
