"""Find what has been lost since a revision: claims that died, and records that were set aside.

An entry's account of itself cannot be trusted. So a death is listed by the commitments that it
ends, and what had to be set aside is worked out again from the revision's own files.
"""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from physics.commands.check.inventory import Inventory
from physics.commands.check.repairs import matches_its_name, shell_paths
from physics.commands.check.set_aside import commitments_losing_birth, id_without_origin, make_plan
from physics.core.claims.deaths import deaths_in, describe_death
from physics.core.encoding import Json
from physics.core.errors import Damage
from physics.core.ids import hash_bytes, hash_value, short
from physics.core.invariants import RECORDS
from physics.core.results import Breach
from physics.core.state import Entry, Kind
from physics.core.storage import archive_frames, history, layout, ledger_files
from physics.core.storage.ledger_files import LedgerFile
from physics.ledger import fold

_NOT_PURGED = "It holds what was purged of {}. The purge was reverted, or did not finish."


class _EarlierInventory(Inventory):
    """The stores as they were at the revision, with every repair that was or could be made."""

    def __init__(
        self,
        root: Path,
        before: Mapping[str, str],
        lost: Collection[str],
        proposed: Iterable[LedgerFile],
    ) -> None:
        """Read and verify the files that the revision had.

        `before` maps each of their paths to a commit that has it. The paths in `lost` are read only
        from git, and never from the disk.
        """
        self._before = before
        self._lost = lost
        self._folders: dict[str, list[str]] = {}
        for path in before:
            folder, name = os.path.split(path)
            self._folders.setdefault(folder, []).append(name)
        super().__init__(root, proposed)

    def names(self, folder: str) -> list[str]:
        """Return the names that the revision had in a folder."""
        if folder == "stores":  # This is one flat list, since its subfolders may be gone.
            return [path.partition("/")[2] for path in self._before if path.startswith("stores/")]
        return self._folders.get(folder, [])

    def has_file(self, path: str) -> bool:
        """Return whether the revision or the disk has a file."""
        return path in self._before or super().has_file(path)

    def bytes_of(self, path: str) -> bytes:
        """Return an intact copy of a file, from the disk or else from git's history."""
        with suppress(Damage):
            data = super().bytes_of(path)
            is_a_page = path.startswith(("scenarios/", "residue/"))
            if path not in self._lost and (is_a_page or matches_its_name(path, data)):
                return data
        for _, data in history.versions(self.root, path, set(self._before.values())):
            if matches_its_name(path, data):
                return data
        raise Damage(path, "is missing")


def losses_since(now: Inventory, before: Mapping[str, str]) -> tuple[list[Json], list[Breach]]:
    """Return the deaths since the revision, and a breach wherever a sound record was set aside.

    `before` maps each file that the revision stored to a commit that has it. What a new `set_aside`
    entry gave up is listed as deaths too.
    """
    new = [entry for entry in now.entries() if layout.ledger_path(entry.file) not in before]
    asides = [entry for entry in new if entry.kind == Kind.SET_ASIDE]
    gone, breaches = _audit_set_asides(asides, now, before) if asides else ([], [])
    return deaths_in(new) + gone, breaches


def _audit_set_asides(
    new: list[Entry], now: Inventory, before: Mapping[str, str]
) -> tuple[list[Json], list[Breach]]:
    """Compare new `set_aside` entries with what was needed. Return their losses and breaches."""
    lost = {path for entry in new for path in entry["lost"]}
    needed = make_plan(partial(_EarlierInventory, now.root, before, lost))
    unborn = commitments_losing_birth(needed)
    deaths, breaches = [], []
    for entry in sorted(new, key=lambda entry: entry.file):
        path = layout.ledger_path(entry.file)
        lines = {(position["file"], position["line"]) for position in entry["lines"]} - needed.lines
        sound = {*entry["files"], *(file for file, _ in lines)} - needed.files
        if paths := sorted(before.keys() & map(layout.ledger_path, sound)):
            detail = f"It sets aside {paths[0]}, which is sound in {before[paths[0]]} or before."
            removal = f"rm -f {shell_paths(now.root, [path])}"
            repair = f"Remove it, and repair what `check` then shows:\n  {removal}"
            breaches.append(Breach(RECORDS, path, detail, repair))
        fields = entry.fields | {"claims": sorted({*entry["claims"], *(t.label for t in unborn)})}
        death = _as_death(entry, f"ledger:{short(entry.file)}", fields)
        deaths.append(death | {"set_aside": fields})

    alive = {id_without_origin(commitment) for commitment in fold(now.entries()).live}
    gone = [commitment for commitment in unborn if id_without_origin(commitment) not in alive]
    pages = (path for path in before if path.startswith("scenarios/") and path not in now.named)
    first = min(new, key=lambda entry: entry.file)
    deaths += [_as_death(first, commitment.label, commitment.value) for commitment in gone]
    deaths += [_as_death(first, page, page) for page in sorted(pages)]
    return deaths, breaches


def _as_death(entry: Entry, label: str, was: Json) -> Json:
    """Return something that a `set_aside` entry lost, in the form of a death."""
    return describe_death(entry, label, [was], [hash_value("term", [label, was, entry.file])])


def check_purged(inventory: Inventory, before: Mapping[str, str]) -> Iterator[Breach]:
    """Yield a breach for each ledger file or archive in which a purge changed more than the deltas.

    `before` maps each file that the revision stored to a commit that has it.
    """
    for path in sorted(before.keys() & inventory.purges.rewritten):
        if inventory.has_file(path):
            sides = history.content(inventory.root, before[path], path), inventory.read(path)
            if len({_never_purged(path, data) for data in sides}) > 1:
                detail = f"A purge has changed more of it than its deltas, since {before[path]}."
                repair = f"git checkout {before[path]} -- {shlex.quote(path)}"
                yield Breach(RECORDS, path, detail, repair)


def check_still_purged(inventory: Inventory, folder: Path) -> Iterator[Breach]:
    """Yield a breach for each stored file that holds purged content again, as after a revert.

    It is not as the last purge rewrote it, or is an object that a purge removed. `folder` is that
    of the working bundle.
    """
    purges = [entry["purged"] for entry in inventory.entries() if "purged" in entry.fields]
    rewritten = {
        row["path"]: (purge["path"], row["id"]) for purge in purges for row in purge["rewritten"]
    }
    for path in sorted(inventory.named & rewritten.keys()):
        purged, right = rewritten[path]
        if inventory.has_file(path) and hash_bytes("object", inventory.read(path)) != right:
            in_git = history.has_a_commit(inventory.root)
            versions = history.versions(inventory.root, path, ["HEAD"]) if in_git else ()
            commits = (commit for commit, data in versions if hash_bytes("object", data) == right)
            repair = f'physics purge {shell_paths(folder, [purged])} --why "…"'
            if commit := next(commits, None):
                repair = f"git checkout {commit} -- {shell_paths(inventory.root, [path])}"
            yield Breach(RECORDS, path, _NOT_PURGED.format(purged), repair)
    for purge in purges:
        removed = {layout.object_path(row["id"]) for row in purge["removed"]}
        for path in sorted(removed.intersection(inventory.leftovers)):
            repair = f"rm -f {shell_paths(inventory.root, [path])}"
            yield Breach(RECORDS, path, _NOT_PURGED.format(purge["path"]), repair)


def _never_purged(path: str, data: bytes) -> object:
    """Return the part of a stored file that a purge must leave as it is: that with the entries."""
    if path.startswith("ledger/"):
        return ledger_files.with_deltas(data, lambda _: None)
    with suppress(ValueError):
        frames = archive_frames.split(data)
        return frames.base, frames.main
    return None
