"""What the graveyard has to teach: whether a bundle is in it, and which graves to read first."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from physics import graveyard
from physics.data.candidate import Candidate
from physics.data.delta import Departure
from physics.data.encoding import Json
from physics.data.state import Entry
from physics.hatch import hatched
from physics.storage import layout
from physics.storage.store import Store

CAUSES_SHOWN = 3
"""Claims of one grave whose deltas are shown. One change can contradict thousands."""

GRAVES_OF_A_CAUSE = 3
MOST_CAUSES = 20
"""Ranking a grave takes its diff, so only the latest few of the commonest causes are ranked."""


def burials(candidates: Sequence[Candidate], store: Store) -> dict[str, Json]:
    """By candidate, the grave that holds its bundle already, under any parent and any message."""
    buried = store.still_buried()
    return {
        candidate.id: _cause(store.numbered(buried[candidate.bundle.id]), store)
        for candidate in candidates
        if candidate.bundle.id in buried
    }


def instructive(claims: Collection[str], store: Store) -> list[Json]:
    """Graves with their diffs, the one that teaches most first. `claims` are digests.

    Every cause has one grave before any has two, and the claim that has buried most leads. Of one
    cause, the smallest diff shows the fault best. A body that never loaded teaches least, and a
    grave that none of `claims` objected to teaches nothing.
    """
    buried, standing = set(store.still_buried().values()), {None, *claims}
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


def _cause(grave: Entry, store: Store) -> Json:
    return {
        "candidate": grave["candidate"],
        "path": layout.grave_path(grave["candidate"], grave["page"]),
        "message": grave["message"],
        "delta_count": grave["delta_count"],
        "deltas": [
            delta
            for cites in grave["cites"][:CAUSES_SHOWN]
            for delta in store.deltas_behind(grave, cites)[:1]
        ],
    }


def _lesson(grave: Entry, store: Store) -> Json:
    diff = graveyard.diff_from_parent(hatched(grave["candidate"], store=store), store=store)
    return {**_cause(grave, store), "diff": diff}


def _never_loaded(lesson: Json) -> bool:
    return any(delta["class"] == Departure.UNLOADED for delta in lesson["deltas"])


def _obscurity(lesson: Json) -> tuple[bool, int]:
    return _never_loaded(lesson), len(lesson["diff"])
