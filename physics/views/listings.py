"""List the ledger and the graveyard, with filters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby

from physics import graveyard
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.state import Entry, Kind
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.core.words import did_you_mean
from physics.views import lanes

_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_ago = re.compile(r"(\d{1,4})[ .]?(h|hours?|d|days?|w|weeks?)([ .]ago)?").fullmatch


@dataclass(frozen=True)
class LoggedFile:
    """One ledger file, with those of its entries that pass a filter."""

    id: str
    command: str
    parents: list[str]
    """These are its nearest ancestors that pass the filter."""
    entries: list[Entry]


def log(
    store: Store,
    kinds: Sequence[str] = (),
    claim: str | None = None,
    seat: str | None = None,
    after: str | None = None,
    before: str | None = None,
) -> list[Entry]:
    """Return the entries that pass the filters, newest first, each before all of its ancestors.

    `after` and `before` are dates or ages such as `3d`. Refuse one that cannot be read, and an
    unknown kind.
    """
    for kind in kinds:
        if kind not in tuple(Kind):
            raise Refusal(
                f"There is no kind of entry {kind!r}.", did_you_mean(kind, map(str, Kind))
            )
    start, end = (None if date is None else _parse_date(date) for date in (after, before))
    entries = [
        entry
        for kind in set(kinds or Kind)
        for entry in store.entries_of_kind(kind)
        if seat in (None, entry.seat)
        and (claim is None or claim in claims_in(entry))
        and (start is None or time_of(entry) >= start)
        and (end is None or time_of(entry) < end)
    ]
    return sorted(entries, key=ledger_position, reverse=True)


def ledger_position(entry: Entry) -> tuple[int, str, str, int]:
    """Return a sort key under which an entry comes after all of its ancestors."""
    return entry.depth, entry.time, entry.file, entry.line


def group_by_file(entries: Sequence[Entry], store: Store) -> list[LoggedFile]:
    """Group the entries from `log` by ledger file, and link each file to its listed ancestors."""
    commands = store.commands()
    parents = lanes.nearest_shown_ancestors({entry.file for entry in entries}, store.ancestry())
    return [
        LoggedFile(identity, commands[identity], parents[identity], list(group))
        for identity, group in groupby(entries, lambda entry: entry.file)
    ]


def claims_in(entry: Entry) -> list[str]:
    """Return the labels that an entry cites, kills or gives birth to."""
    fields = entry.fields
    cites = fields.get("cites")
    born = [commitment["label"] for commitment in fields.get("births", ())]
    labels = [*(cites if isinstance(cites, list) else [cites]), fields.get("label"), *born]
    return [label for label in labels if label]


def time_of(entry: Entry) -> datetime:
    """Return when an entry was written, or the epoch if its header holds no valid time."""
    try:
        return datetime.fromisoformat(entry.time).astimezone(UTC)
    except (ValueError, OverflowError):
        return datetime.fromtimestamp(0, UTC)


def _parse_date(date: str) -> datetime:
    """Parse a date or an age such as `3d`. The default zone is local, and the time midnight."""
    if ago := _ago(date.strip().lower()):
        return datetime.now(UTC) - timedelta(hours=int(ago[1]) * _HOURS[ago[2][0]])
    try:
        return datetime.fromisoformat(date.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        hint = "Write 2026-03-06, 2026-03-06T18:00, or how long ago: 12h, 3d, 2w."
        raise Refusal(f"{date!r:.60} is not a date.", hint) from None


def graves(store: Store, *, claim: str | None, limit: int | None) -> list[Json]:
    """Return the buried candidates, newest first, or only those that one claim buried."""
    entries = sorted(graveyard.graves(store), key=lambda e: (e.depth, e.time), reverse=True)
    keys = ("candidate", "message", "parent", "delta_count", "cites")
    return [
        {
            **{key: entry[key] for key in keys},
            "path": layout.grave_path(entry["candidate"], entry["page"]),
            "time": entry.time,
            "seat": entry.seat,
        }
        for entry in entries
        if claim is None or claim in entry["cites"]
    ][:limit]
