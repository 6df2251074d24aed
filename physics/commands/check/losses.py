"""What has been lost since a revision: claims that died, and records that were set aside.

An entry can say anything of itself. So a death is listed by the terms that it ends, and what had to
be set aside is worked out again from the revision's own files.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path

from physics.commands.check import RECORDS, aside
from physics.commands.check.files import Inventory
from physics.commands.check.repairs import is_whole, spelled
from physics.data.encoding import Json
from physics.data.errors import Damage
from physics.data.ids import hash_value, short
from physics.data.results import Breach
from physics.data.state import Entry, Kind
from physics.ledger import fold, terms_in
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
    new = [entry for entry in now.entries() if layout.ledger_path(entry.file) not in before]
    asides = [entry for entry in new if entry.kind == Kind.SET_ASIDE]
    gone, breaches = _set_aside(asides, now, before) if asides else ([], [])
    return deaths_in(new) + gone, breaches


def deaths_in(entries: Iterable[Entry]) -> list[Json]:
    return sorted(_killed(entries), key=itemgetter("label", "terms", "why"))


def digest_of(deaths: list[Json]) -> str | None:
    """What a person approves."""
    return hash_value("deaths", [[d["terms"], d["why"]] for d in deaths]) if deaths else None


def _killed(entries: Iterable[Entry]) -> Iterator[Json]:
    for entry in entries:
        if entry.kind == Kind.DEATH and entry["of"] == "claim":
            terms = terms_in(entry, "terms")
            if purged := entry.fields.get("purged"):
                paths = sorted({row["path"].partition("/")[2] for row in purged["removed"]})
                label = f"purge:{', '.join(paths) or purged['path']}"
                yield _death(entry, label, [], [hash_value("label", [entry["label"], purged])])
            if not terms and not (purged and entry["label"].startswith("purge:")):
                # This is a test of the main branch that nobody had clicked, or a finding.
                yield _death(entry, entry["label"], [], [hash_value("label", entry["label"])])
            for label in {term.label for term in terms}:
                its = [term for term in terms if term.label == label]
                death = _death(entry, label, [t.value for t in its], [t.id for t in its])
                yield death | {"survivors": entry["survivors"]}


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

    alive = {aside.whatever_its_birth(term) for term in fold(now.entries()).live}
    gone = [term for term in unborn if aside.whatever_its_birth(term) not in alive]
    pages = (path for path in before if path.startswith("scenarios/") and path not in now.named)
    first = min(new, key=lambda entry: entry.file)
    deaths += [_loss(first, term.label, term.value) for term in gone]
    deaths += [_loss(first, page, page) for page in sorted(pages)]
    return deaths, breaches


def _loss(entry: Entry, label: str, was: Json) -> Json:
    return _death(entry, label, [was], [hash_value("term", [label, was, entry.file])])


def _death(entry: Entry, label: str, was: list[Json], terms: list[str]) -> Json:
    return {
        "label": label,
        "why": entry["why"],
        "was": was,
        "survivors": [],
        "seat": entry.seat,
        "path": entry.file and layout.ledger_path(entry.file),
        "terms": sorted(terms),
    }
