"""What was set aside since a revision: whether it had to be, and what went with it.

An entry can say anything of itself, so this is worked out again from the revision's own files.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from physics.commands.check import RECORDS, aside
from physics.commands.check.files import Inventory
from physics.commands.check.repairs import is_whole, spelled
from physics.data.encoding import Json
from physics.data.errors import Damage
from physics.data.ids import hash_value, short
from physics.data.results import Breach
from physics.data.state import Entry, Kind, Term
from physics.ledger import fold
from physics.storage import history, layout
from physics.storage.ledger_files import LedgerFile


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
    new = [
        entry
        for entry in now.entries()
        if entry.kind == Kind.SET_ASIDE and layout.ledger_path(entry.file) not in before
    ]
    if not new:
        return [], []
    lost = {path for entry in new for path in entry["lost"]}
    due = aside.plan(partial(_Earlier, now.root, before, lost))
    unborn, deaths, breaches = aside.unborn(due), [], []
    for entry in sorted(new, key=lambda entry: entry.file):
        path = layout.ledger_path(entry.file)
        lines = {(each["file"], each["line"]) for each in entry["lines"]} - due.lines
        sound = {*entry["files"], *(file for file, _ in lines)} - due.files
        if paths := sorted(before.keys() & map(layout.ledger_path, sound)):
            detail = f"It sets aside {paths[0]}, which is sound in {before[paths[0]]} or before."
            repair = (
                f"Remove it, and mend what `check` then shows:\n  rm -f {spelled(now.root, [path])}"
            )
            breaches.append(Breach(RECORDS, path, detail, repair))
        said = entry.fields | {"claims": sorted({*entry["claims"], *(t.label for t in unborn)})}
        death = _death(entry, f"ledger:{short(entry.file)}", said)
        deaths.append(death | {"set_aside": said})

    alive = {Term(term.label, term.value).id for term in fold(now.entries()).live}
    gone = [term for term in unborn if Term(term.label, term.value).id not in alive]
    pages = (path for path in before if path.startswith("scenarios/") and path not in now.named)
    first = min(new, key=lambda entry: entry.file)
    deaths += [_death(first, term.label, term.value) for term in gone]
    deaths += [_death(first, page, page) for page in sorted(pages)]
    return deaths, breaches


def _death(entry: Entry, label: str, was: Json) -> Json:
    return {
        "label": label,
        "why": entry["why"],
        "was": [was],
        "survivors": [],
        "seat": entry.seat,
        "path": layout.ledger_path(entry.file),
        "terms": [hash_value("term", [label, was, entry.file])],
    }
