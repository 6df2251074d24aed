"""The command that mends each breach of the stores. It is the last line of the repair."""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from physics.commands.check import Forgery, invariant_for
from physics.commands.check.files import Inventory
from physics.core.ids import hash_bytes
from physics.core.results import Breach
from physics.core.storage import history, ignoring, layout
from physics.core.storage.git import git
from physics.core.storage.ledger_files import in_order
from physics.core.words import count
from physics.inputs.scaffold import OWN_FILES

RESTORED_ONE_BY_ONE = 20
"""With more files damaged than this, one command for them all is kinder than one for each."""

REWRITE = "physics check --rewrite"
SET_ASIDE = 'physics check --set-aside --why "…"'
_KINDS = {"ledger": "ledger", "graveyard": "page", "stores/packs": "pack"}


class Repairs:
    """Git is asked only once there is something to mend."""

    def __init__(self, inventory: Inventory, protected: Collection[str] | None = None) -> None:
        """`protected` are the files that may not be removed: by default, all that HEAD has."""
        self._protected = protected
        self._inventory = inventory
        self._root = inventory.root
        self.restoring_all = cache(self._restoring_all)
        self._giving_up = cache(self._way_out)

    def breaches(self) -> Iterator[Breach]:
        inventory = self._inventory
        yield from map(self.for_forgery, inventory.forgeries)
        for path, problem in sorted(inventory.damage.items()):
            yield Breach(invariant_for(path), path, f"It {problem}.", self._for_damage(path))
        for path in inventory.strays:
            what = "was never minted" if path.startswith("scenarios/") else "is named by no entry"
            yield Breach(invariant_for(path), path, f"It {what}.", self._for_stray(path))

    def for_forgery(self, forgery: Forgery) -> Breach:
        repair = f"physics did not write this file, so {self._giving_up(forgery.file)}"
        return Breach(forgery.invariant, layout.ledger_path(forgery.file), forgery.detail, repair)

    def _for_damage(self, path: str) -> str:
        if command := self.mending(path):
            return command
        advice = (
            "Git has no whole copy here. Fetch every branch in full, or copy the file from another"
            " clone or a backup."
        )
        needed_by = layout.ledger_path(self._inventory.needed_by[path])
        rule = None if path in self._added_in else ignoring.rule_for(self._root, path)
        if path not in self._added_in and (rule or needed_by in self._added_in):
            cause = f"by {rule}" if rule else "where it was made"
            advice = (
                f"Most likely git ignored it, {cause}, so it was never committed. Add it from the"
                " clone that made it: `physics check` there says how."
                " If this clone is shallow, fetch it in full first."
            )
        way_out = self._giving_up(self._inventory.needed_by[path])
        return f"{advice}\nOnly if no copy is left, {way_out}"

    def mending(self, path: str) -> str | None:
        """The command that brings a damaged file back whole, if there is one."""
        inventory, commit = self._inventory, self._added_in.get(path)
        many = len(inventory.damage) > RESTORED_ONE_BY_ONE
        missing = not (self._root / path).exists()
        if path in inventory.pages and (not commit or (many and not missing)):
            return REWRITE
        if not commit:
            return None
        if missing and many:
            return self.restoring_all(commit)
        if self._is_right(path, history.content(self._root, commit, path)):
            # A ledger file seldom goes alone, and what it named is not known until it is back.
            whole = missing and path.startswith("ledger/")
            return self.restoring_all(commit) if whole else self._restoring(commit, [path])
        for later, data in history.versions(self._root, path, history.ANYWHERE):
            if self._is_right(path, data):
                return self._restoring(later, [path])
        return REWRITE if path in inventory.pages else None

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
        return is_whole(path, data)

    @cached_property
    def _added_in(self) -> dict[str, str]:
        return history.additions(self._root)

    @cached_property
    def _commits_of_lost_records(self) -> set[str]:
        records = (path for path in self._added_in if path.startswith("ledger/"))
        records = (path for path in records if path not in self._inventory.set_aside)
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

    def _way_out(self, file: str) -> str:
        doomed = {file}
        for record in in_order(self._inventory.records):
            if not doomed.isdisjoint(record.parents):
                doomed.add(record.id)
        paths = list(map(layout.ledger_path, sorted(doomed)))
        if self._protected is None:
            self._protected = history.committed(self._root)
        if any(path in self._protected for path in paths):
            return f"set aside what is wrong, for a maintainer to accept:\n  {SET_ASIDE}"
        return f"remove the records that rest on it:\n  {self._removing(paths)}"

    def _removing(self, paths: Collection[str]) -> str:
        flags = "-r" if any((self._root / path).is_dir() for path in paths) else "-f"
        return f"rm {flags} {spelled(self._root, paths)}"


def spelled(root: Path, paths: Iterable[str]) -> str:
    """Some of a workspace's paths, for a shell."""
    write = os.path.relpath if Path.cwd().is_relative_to(root) else os.path.normpath
    return shlex.join(write(root / path) for path in paths)


def is_whole(path: str, data: bytes) -> bool:
    """For a file that is named after its bytes."""
    folder, name = os.path.split(path)
    digits = name.partition(".")[0].rpartition("-")[2]
    return hash_bytes(_KINDS.get(folder, "object"), data).startswith(digits)


def check_ignored(inventory: Inventory, home: Path) -> Iterator[Breach]:
    """At most one breach. `home` is an adopted project's folder, or else the workspace's."""
    root = inventory.root
    own = [name for name in OWN_FILES if (root / name).exists()]
    found = ignoring.ignored(root, [*layout.STORES, *own])
    paths = [path for path in found if path in inventory.named] + [p for p in own if p in found]
    if not paths or not ignoring.is_kept(home):
        return
    rule = ignoring.rule_for(root, paths[0])
    others = f" and {count(len(paths) - 1, 'other file')}" * (len(paths) > 1)
    detail = f"Git ignores it{others}, so no clone would be whole. The rule is {rule}."
    inner = (root / folder / ".gitignore" for folder in Path(paths[0]).parents[:-1])
    if ignoring.rule_for(home, ".") or any(map(Path.exists, inner)):
        places = {"/".join(path.split("/")[:-1][:2]) or path for path in paths}
        advice = "Narrow that rule. Until then, add such files by force:"
        command = f"git add -f -- {spelled(root, sorted(places))}"
    elif ignoring.rule_for(root, "."):
        advice = "Let the workspace's folder in:"
        line = shlex.quote(ignoring.LET_IN)
        command = f"printf '\\n%s\\n' {line} >> {spelled(root, ['../.gitignore'])} && {REWRITE}"
    else:
        advice, command = "Let them in through the workspace's .gitignore, then commit:", REWRITE
    yield Breach(invariant_for(paths[0]), paths[0], detail, f"{advice}\n  {command}")
