"""What the graveyard has to teach: whether a bundle is in it, and which graves to read first."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from physics import graveyard
from physics.data.candidate import Candidate
from physics.data.delta import Departure
from physics.data.encoding import Json
from physics.data.state import Entry, Kind
from physics.hatch import hatched
from physics.storage import layout
from physics.storage.store import Store

CAUSES_SHOWN = 3
"""Claims of one grave whose deltas are shown. One change can contradict thousands."""

GRAVES_OF_A_CAUSE = 3
MOST_CAUSES = 20
"""Ranking a grave takes its diff, so only the latest few of the commonest causes are ranked."""

_LAST_BURIALS = """
    SELECT json_extract(hatch.fields, '$.bundle'), max(death.number)
    FROM entries death JOIN entries hatch ON hatch.kind = 'hatch' AND hatch.subject = death.subject
    WHERE death.kind = 'death' GROUP BY 1
"""
_LAST_CLICKS = """
    SELECT json_extract(fields, '$.bundle'), max(number)
    FROM entries WHERE kind = 'sha_transition' GROUP BY 1
"""
_NOT_AD_HOC = """(
    json_extract(fields, '$.first[0].scenario') IS NULL
    OR json_extract(fields, '$.first[0].scenario') IN (SELECT id FROM scenarios)
)"""


def burials(candidates: Sequence[Candidate], store: Store) -> dict[str, Json]:
    """By candidate, the grave that holds its bundle already, under any parent and any message."""
    buried = _still_buried(store)
    return {
        candidate.id: _cause(_entry(buried[candidate.bundle.id], store), store)
        for candidate in candidates
        if candidate.bundle.id in buried
    }


def instructive(claims: Collection[str], store: Store) -> list[Json]:
    """Graves with their diffs, the one that teaches most first. `claims` are digests.

    Every cause has one grave before any has two, and the claim that has buried most leads. Of one
    cause, the smallest diff shows the fault best. A body that never loaded teaches least, and a
    grave that none of `claims` objected to teaches nothing.
    """
    buried, standing = set(_still_buried(store).values()), {None, *claims}
    graves = [
        grave
        for grave in graveyard.graves(store)
        if grave.number in buried and not standing.isdisjoint(grave["claims"])
    ]
    toll = Counter(cites for grave in graves for cites in grave["cites"])
    by_cause: dict[str | None, list[Entry]] = {}
    for grave in graves:
        by_cause.setdefault(max(grave["cites"], key=toll.__getitem__), []).append(grave)
    commonest = sorted(by_cause.values(), key=len, reverse=True)[:MOST_CAUSES]
    lessons = [
        sorted((_lesson(grave, store) for grave in alike[:GRAVES_OF_A_CAUSE]), key=_obscurity)
        for alike in commonest
    ]
    mixed = (lesson for row in zip_longest(*lessons) for lesson in row if lesson)
    return sorted(mixed, key=_never_loaded)


def _still_buried(store: Store) -> dict[str, int]:
    """By bundle, the number of its last burial, unless it has clicked since."""
    buried = dict(store.index.rows(_LAST_BURIALS))
    clicked = dict(store.index.rows(_LAST_CLICKS)) if buried else {}
    return {bundle: number for bundle, number in buried.items() if number > clicked.get(bundle, 0)}


def _entry(number: int, store: Store) -> Entry:
    return store.index.entries("number = ?", number)[0]


def _cause(grave: Entry, store: Store) -> Json:
    where = f"kind = ? AND subject = ? AND number < ? AND {_NOT_AD_HOC}"
    where += " AND json_extract(fields, '$.cites') IS ?"
    about = Kind.DELTA, grave["candidate"], grave.number
    return {
        "candidate": grave["candidate"],
        "path": layout.grave_path(grave["candidate"], grave["page"]),
        "message": grave["message"],
        "delta_count": grave["delta_count"],
        "deltas": [
            delta
            for cites in grave["cites"][:CAUSES_SHOWN]
            for entry in store.index.entries(where, *about, cites, limit=1)
            for delta in entry["first"][:1]
        ],
    }


def _lesson(grave: Entry, store: Store) -> Json:
    diff = graveyard.diff_from_parent(hatched(grave["candidate"], store=store), store=store)
    return {**_cause(grave, store), "diff": diff}


def _never_loaded(lesson: Json) -> bool:
    return any(delta["class"] == Departure.UNLOADED for delta in lesson["deltas"])


def _obscurity(lesson: Json) -> tuple[bool, int]:
    return _never_loaded(lesson), len(lesson["diff"])
