"""What has been lost since a revision: claims that died, and records that were set aside.

An entry can say anything of itself. So a death is listed by the terms that it ends, and what had to
be set aside is worked out again from the revision's own files.
"""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from physics.commands.check import aside
from physics.commands.check.files import Inventory
from physics.commands.check.repairs import is_whole, spelled
from physics.core.claims.deaths import _death, deaths_in
from physics.core.encoding import Json
from physics.core.errors import Damage
from physics.core.ids import hash_value, short
from physics.core.invariants import RECORDS
from physics.core.results import Breach
from physics.core.state import Entry, Kind
from physics.core.storage import history, layout, ledger_files
from physics.core.storage.ledger_files import LedgerFile
from physics.ledger import fold


class _Earlier(Inventory):
    """The stores of the revision, with whatever has been mended since, or that git could mend."""

    def __init__(
        self,
        root: Path,
        before: Mapping[str, str],
        lost: Collection[str],
        proposed: Iterable[LedgerFile],
    ) -> None:
        self._before, self._lost, self._folders = before, lost, dict[str, list[str]]()
        for path in before:
            folder, name = os.path.split(path)
            self._folders.setdefault(folder, []).append(name)
        super().__init__(root, proposed)

    def names(self, folder: str) -> list[str]:
        if folder == "stores":  # as one flat list, since its folders may have gone
            return [path.partition("/")[2] for path in self._before if path.startswith("stores/")]
        return self._folders.get(folder, [])

    def _bytes_of(self, path: str) -> bytes:
        with suppress(Damage):
            data = super()._bytes_of(path)
            is_a_page = path.startswith(("scenarios/", "residue/"))
            if path not in self._lost and (is_a_page or is_whole(path, data)):
                return data
        for _, data in history.versions(self.root, path, set(self._before.values())):
            if is_whole(path, data):
                return data
        raise Damage(path, "is missing")


def losses_since(now: Inventory, before: Mapping[str, str]) -> tuple[list[Json], list[Breach]]:
    """The deaths to list, and a breach for each entry that sets aside what was sound."""
    new = [entry for entry in now.entries() if layout.ledger_path(entry.file) not in before]
    asides = [entry for entry in new if entry.kind == Kind.SET_ASIDE]
    gone, breaches = _set_aside(asides, now, before) if asides else ([], [])
    return deaths_in(new) + gone, breaches


def _set_aside(
    new: list[Entry], now: Inventory, before: Mapping[str, str]
) -> tuple[list[Json], list[Breach]]:
    lost = {path for entry in new for path in entry["lost"]}
    due = aside.plan(partial(_Earlier, now.root, before, lost))
    unborn, deaths, breaches = aside.unborn(due), [], []
    for entry in sorted(new, key=lambda entry: entry.file):
        path = layout.ledger_path(entry.file)
        lines = {(each["file"], each["line"]) for each in entry["lines"]} - due.lines
        sound = {*entry["files"], *(file for file, _ in lines)} - due.files
        if paths := sorted(before.keys() & map(layout.ledger_path, sound)):
            detail = f"It sets aside {paths[0]}, which is sound in {before[paths[0]]} or before."
            removal = f"rm -f {spelled(now.root, [path])}"
            repair = f"Remove it, and mend what `check` then shows:\n  {removal}"
            breaches.append(Breach(RECORDS, path, detail, repair))
        said = entry.fields | {"claims": sorted({*entry["claims"], *(t.label for t in unborn)})}
        death = _loss(entry, f"ledger:{short(entry.file)}", said)
        deaths.append(death | {"set_aside": said})

    alive = {aside.whatever_its_birth(commitment) for commitment in fold(now.entries()).live}
    gone = [
        commitment for commitment in unborn if aside.whatever_its_birth(commitment) not in alive
    ]
    pages = (path for path in before if path.startswith("scenarios/") and path not in now.named)
    first = min(new, key=lambda entry: entry.file)
    deaths += [_loss(first, commitment.label, commitment.value) for commitment in gone]
    deaths += [_loss(first, page, page) for page in sorted(pages)]
    return deaths, breaches


def _loss(entry: Entry, label: str, was: Json) -> Json:
    return _death(entry, label, [was], [hash_value("term", [label, was, entry.file])])


def check_purged(inventory: Inventory, before: Mapping[str, str]) -> Iterator[Breach]:
    """`before` has a commit for each file that the revision stored."""
    for path in sorted(before.keys() & inventory.purges.rewritten):
        if path.startswith("ledger/") and (inventory.root / path).is_file():
            sides = history.content(inventory.root, before[path], path), inventory.read(path)
            if len({ledger_files.with_deltas(data, lambda _: None) for data in sides}) > 1:
                detail = f"A purge has changed more of it than its deltas, since {before[path]}."
                repair = f"git checkout {before[path]} -- {shlex.quote(path)}"
                yield Breach(RECORDS, path, detail, repair)
