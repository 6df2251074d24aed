"""Work out how to repair each breach of the stores. A repair's last line is the command to run."""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from physics.commands.check.inventory import Forgery, Inventory, invariant_for
from physics.core.ids import hash_bytes
from physics.core.results import Breach
from physics.core.storage import history, ignoring, layout
from physics.core.storage.git import git
from physics.core.storage.ledger_files import in_order
from physics.core.words import pluralize
from physics.inputs.scaffold import OWN_FILES

RESTORED_ONE_BY_ONE = 20
"""With more damaged files than this, one command restores them all."""

REWRITE = "physics check --rewrite"
SET_ASIDE = 'physics check --set-aside --why "…"'
SHALLOW = (
    "This clone is shallow. Git's history may have the file, as it does after a revert."
    " On GitHub Actions, check out with `fetch-depth: 0`. Here, run:\n  git fetch --unshallow"
)
_KINDS = {"ledger": "ledger", "graveyard": "page", "stores/packs": "pack"}


class Repairs:
    """Turns an inventory's faults into breaches with repairs. It runs git only if there is one."""

    def __init__(self, inventory: Inventory, protected: Collection[str] | None = None) -> None:
        """Take the files that may not be removed as `protected`, by default all that HEAD has."""
        self._protected = protected
        self._inventory = inventory
        self._root = inventory.root
        self.restore_all_command = cache(self._restore_all_command)
        self._cached_last_resort = cache(self._last_resort)

    def breaches(self) -> Iterator[Breach]:
        """Yield a breach for each forgery, damaged file and stray file."""
        inventory = self._inventory
        yield from map(self.for_forgery, inventory.forgeries)
        for path, problem in sorted(inventory.damage.items()):
            yield Breach(invariant_for(path), path, f"It {problem}.", self._for_damage(path))
        for path in inventory.strays:
            what = "was never minted" if path.startswith("scenarios/") else "is named by no entry"
            yield Breach(invariant_for(path), path, f"It {what}.", self._for_stray(path))

    def for_forgery(self, forgery: Forgery) -> Breach:
        """Return the breach for a forged ledger file, which can only be removed or set aside."""
        repair = f"physics did not write this file, so {self._cached_last_resort(forgery.file)}"
        return Breach(forgery.invariant, layout.ledger_path(forgery.file), forgery.detail, repair)

    def _for_damage(self, path: str) -> str:
        """Return the repair for a damaged file, or advice on where to find a copy of it."""
        if command := self.repair_command(path):
            return command
        if history.is_shallow(self._root):
            return SHALLOW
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
            )
        last_resort = self._cached_last_resort(self._inventory.needed_by[path])
        return f"{advice}\nOnly if no copy is left, {last_resort}"

    def repair_command(self, path: str) -> str | None:
        """Return the command that restores a damaged file, or None if there is none."""
        inventory = self._inventory
        commit = self._added_in.get(path)
        many = len(inventory.damage) > RESTORED_ONE_BY_ONE
        missing = not inventory.has_file(path)
        if path in inventory.pages and (not commit or (many and not missing)):
            return REWRITE
        if not commit:
            return None
        if missing and many:
            return self.restore_all_command(commit)
        if self._is_right(path, history.content(self._root, commit, path)):
            # A ledger file seldom goes alone, and what it named is not known until it is back.
            restore_all = missing and path.startswith("ledger/")
            return (
                self.restore_all_command(commit)
                if restore_all
                else self._restore_command(commit, [path])
            )
        for later, data in history.versions(self._root, path, history.ANYWHERE):
            if self._is_right(path, data):
                return self._restore_command(later, [path])
        return REWRITE if path in inventory.pages else None

    def _for_stray(self, path: str) -> str:
        """Return the repair for a file that no entry names."""
        if (commit := self._added_in.get(path)) in self._commits_of_lost_records:
            return self.restore_all_command(commit)
        if path.startswith("scenarios/"):
            advice = "Give its setup to `physics mint --setups`, and delete it:"
        else:
            advice = "Bring back the ledger file that named it, or else delete it:"
        return f"{advice}\n  {self._remove_command([path])}"

    def _is_right(self, path: str, data: bytes) -> bool:
        """Return whether these are the bytes that belong at a path."""
        if path in self._inventory.pages:
            return data == self._inventory.pages[path]
        return matches_its_name(path, data)

    @cached_property
    def _added_in(self) -> dict[str, str]:
        """Map each stored file to the commit that added it."""
        return history.additions(self._root)

    @cached_property
    def _commits_of_lost_records(self) -> set[str]:
        """Return the commits that added the ledger files which are now missing."""
        records = (path for path in self._added_in if path.startswith("ledger/"))
        records = (path for path in records if path not in self._inventory.set_aside)
        return {self._added_in[path] for path in records if not self._inventory.has_file(path)}

    @cached_property
    def _prefix(self) -> str:
        """Return the workspace's path inside its repository."""
        return git(self._root, "rev-parse", "--show-prefix").removesuffix("\n")

    def _restore_all_command(self, commit: str) -> str:
        """Return the command that restores all the stores from a commit."""
        stores = git(self._root, "ls-tree", "--name-only", commit, *layout.STORES)
        return self._restore_command(commit, stores.split())

    def _restore_command(self, commit: str, paths: Iterable[str]) -> str:
        """Return the command that restores paths from a commit. It works from any folder."""
        return f"git checkout {commit} -- {shlex.join(f':/{self._prefix}{p}' for p in paths)}"

    def _last_resort(self, file: str) -> str:
        """Return the advice for giving up a ledger file and its descendants.

        The advice is to remove them, or to set them aside if one of them is protected.
        """
        doomed = {file}
        for record in in_order(self._inventory.records):
            if not doomed.isdisjoint(record.parents):
                doomed.add(record.id)
        paths = list(map(layout.ledger_path, sorted(doomed)))
        if self._protected is None:
            self._protected = history.committed_ledger_files(self._root)
        if any(path in self._protected or path in self._inventory.recovered for path in paths):
            return f"set aside what is wrong, for a maintainer to accept:\n  {SET_ASIDE}"
        return f"remove the records that rest on it:\n  {self._remove_command(paths)}"

    def _remove_command(self, paths: Collection[str]) -> str:
        """Return the command that deletes these paths."""
        flags = "-r" if any((self._root / path).is_dir() for path in paths) else "-f"
        return f"rm {flags} {shell_paths(self._root, paths)}"


def shell_paths(root: Path, paths: Iterable[str]) -> str:
    """Return paths in a workspace as words for a shell, relative if the user is inside it."""
    write = os.path.relpath if Path.cwd().is_relative_to(root) else os.path.normpath
    return shlex.join(write(root / path) for path in paths)


def matches_its_name(path: str, data: bytes) -> bool:
    """Return whether the bytes of a file hash to the id in its name."""
    folder, name = os.path.split(path)
    digits = name.partition(".")[0].rpartition("-")[2]
    return hash_bytes(_KINDS.get(folder, "object"), data).startswith(digits)


def check_ignored(inventory: Inventory, home: Path) -> Iterator[Breach]:
    """Yield one breach if git ignores any file that a clone of the workspace would need.

    `home` is the folder of an adopted project, or else that of the workspace.
    """
    root = inventory.root
    own = [name for name in OWN_FILES if (root / name).exists()]
    found = ignoring.ignored(root, [*layout.STORES, *own])
    paths = [path for path in found if path in inventory.named] + [p for p in own if p in found]
    if not paths or not ignoring.is_kept(home):
        return
    rule = ignoring.rule_for(root, paths[0])
    others = f" and {pluralize(len(paths) - 1, 'other file')}" if len(paths) > 1 else ""
    detail = f"Git ignores it{others}, so no clone would be whole. The rule is {rule}."
    inner = (root / folder / ".gitignore" for folder in Path(paths[0]).parents[:-1])
    if ignoring.rule_for(home, ".") or any(map(Path.exists, inner)):
        places = {"/".join(path.split("/")[:-1][:2]) or path for path in paths}
        advice = "Narrow that rule. Until then, add such files by force:"
        command = f"git add -f -- {shell_paths(root, sorted(places))}"
    elif ignoring.rule_for(root, "."):
        advice = "Let the workspace's folder in:"
        line = shlex.quote(ignoring.LET_IN)
        command = f"printf '\\n%s\\n' {line} >> {shell_paths(root, ['../.gitignore'])} && {REWRITE}"
    else:
        advice, command = "Let them in through the workspace's .gitignore, then commit:", REWRITE
    yield Breach(invariant_for(paths[0]), paths[0], detail, f"{advice}\n  {command}")
