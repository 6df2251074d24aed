"""What still counts of a ledger, once some of it has been set aside."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from physics.core.state import Entry, Kind
from physics.core.storage.ledger_files import LedgerFile, in_order

Position: TypeAlias = tuple[str, int]
"""A position is the id of a ledger file and the number of a line in it."""

WHOLE = 0
"""This line number stands for all of a file."""


def lines_in(entries: Iterable[Entry]) -> set[Position]:
    """Return the ledger files and lines that the `set_aside` entries among these name."""
    asides = [entry for entry in entries if entry.kind == Kind.SET_ASIDE]
    files = {(file, WHOLE) for entry in asides for file in entry["files"]}
    return files | {(row["file"], row["line"]) for entry in asides for row in entry["lines"]}


def set_aside_in(records: Mapping[str, LedgerFile]) -> set[Position]:
    """Return every position that is set aside in these ledger files."""
    aside: set[Position] = set()
    # The latest file comes first, since an entry that sets others aside can itself be set aside.
    for record in reversed(in_order(records)):
        aside |= lines_in(_remaining_entries(aside, record))
    return aside


def without_set_aside(
    records: Mapping[str, LedgerFile], unreadable: Collection[str]
) -> dict[str, LedgerFile]:
    """Return the ledger files without the entries that are set aside.

    A file that is set aside whole keeps its place, empty. A file is marked `unproven` if it
    descends from something that is set aside, and not from the entry that says so.
    """
    if not (aside := set_aside_in(records)):
        return dict(records)
    blank = {
        file: LedgerFile(file, [], "", "", "", []) for file in unreadable if (file, WHOLE) in aside
    }
    missing = {file for file, line in aside if line == WHOLE} - records.keys() - blank.keys()
    kept: dict[str, LedgerFile] = {}
    rests_on: dict[str, set[Position]] = {}
    knows_of: dict[str, set[Position]] = {}
    for record in in_order({**records, **blank}):
        entries = _remaining_entries(aside, record)
        near = {record.id, *record.parents}
        rests = {(file, line) for file, line in aside if file in near}
        knows = lines_in(entries)
        for parent in record.parents:
            rests.update(rests_on.get(parent, ()))
            knows.update(knows_of.get(parent, ()))
        rests_on[record.id], knows_of[record.id] = rests, knows
        unproven = not rests <= knows
        if unproven:
            entries = list(map(_mark_unproven, entries))
        parents = [parent for parent in record.parents if parent not in missing]
        kept[record.id] = replace(record, parents=parents, entries=entries, unproven=unproven)
    return kept


def _remaining_entries(aside: set[Position], record: LedgerFile) -> list[Entry]:
    """Return the entries of a file that are not set aside."""
    return [
        entry
        for entry in record.entries
        if aside.isdisjoint([(entry.file, WHOLE), (entry.file, entry.line)])
    ]


def _mark_unproven(entry: Entry) -> Entry:
    """Return a click's entry with the field `unproven`, and any other entry unchanged."""
    is_a_click = entry.kind == Kind.SHA_TRANSITION
    return replace(entry, fields=entry.fields | {"unproven": True}) if is_a_click else entry
