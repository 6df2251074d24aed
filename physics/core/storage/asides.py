"""What still counts of a ledger, once some of it has been set aside."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from physics.core.state import Entry, Kind
from physics.core.storage.ledger_files import LedgerFile, in_order

Position: TypeAlias = tuple[str, int]
"""A ledger file, and a line of it."""

WHOLE = 0
"""The line that stands for all of a file."""


def lines_in(entries: Iterable[Entry]) -> set[Position]:
    """What these entries set aside."""
    asides = [entry for entry in entries if entry.kind == Kind.SET_ASIDE]
    files = {(file, WHOLE) for entry in asides for file in entry["files"]}
    return files | {(each["file"], each["line"]) for entry in asides for each in entry["lines"]}


def set_aside_in(records: Mapping[str, LedgerFile]) -> set[Position]:
    aside: set[Position] = set()
    for record in reversed(in_order(records)):  # an entry that does so can itself be set aside
        aside |= lines_in(_less(aside, record))
    return aside


def counted(
    records: Mapping[str, LedgerFile], unreadable: Collection[str]
) -> dict[str, LedgerFile]:
    """The files, less the entries that are set aside. A file that is keeps its place, empty.

    One that rests on anything set aside, and not on the entry that says so, is `unproven`.
    """
    if not (aside := set_aside_in(records)):
        return dict(records)
    blank = {f: LedgerFile(f, [], "", "", "", []) for f in unreadable if (f, WHOLE) in aside}
    missing = {file for file, line in aside if line == WHOLE} - records.keys() - blank.keys()
    kept: dict[str, LedgerFile] = {}
    rests_on: dict[str, set[Position]] = {}
    knows_of: dict[str, set[Position]] = {}
    for record in in_order({**records, **blank}):
        entries, near = _less(aside, record), {record.id, *record.parents}
        rests, knows = {line for line in aside if line[0] in near}, lines_in(entries)
        rests_on[record.id] = rests.union(*(rests_on.get(p, ()) for p in record.parents))
        knows_of[record.id] = knows.union(*(knows_of.get(p, ()) for p in record.parents))
        if unproven := not rests_on[record.id] <= knows_of[record.id]:
            entries = list(map(_marked, entries))
        parents = [parent for parent in record.parents if parent not in missing]
        kept[record.id] = replace(record, parents=parents, entries=entries, unproven=unproven)
    return kept


def _less(aside: set[Position], record: LedgerFile) -> list[Entry]:
    return [e for e in record.entries if aside.isdisjoint([(e.file, WHOLE), (e.file, e.line)])]


def _marked(entry: Entry) -> Entry:
    is_a_click = entry.kind == Kind.SHA_TRANSITION
    return replace(entry, fields=entry.fields | {"unproven": True}) if is_a_click else entry
