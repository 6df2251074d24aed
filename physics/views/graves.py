"""What the graveyard has to teach: whether a bundle is in it, and which graves to read first."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from physics import graveyard
from physics.core.candidate import Candidate
from physics.core.delta import Departure
from physics.core.encoding import Json
from physics.core.state import Entry
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.inputs.lookup import hatched

CAUSES_SHOWN = 3
"""Claims of one grave whose deltas are shown. One change can contradict thousands."""

GRAVES_OF_A_CAUSE = 3
MOST_CAUSES = 20
"""Ranking a grave takes its diff, so only the latest few of the commonest causes are ranked."""

MOST_READ, PAGE_BYTES = 300, 20_000
"""Of the latest graves, for the words that they share with a goal."""

_IN_ANY_GRAVE = {*"the and for that with all not are from this make test tests pass".split()}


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


def bearing_on(text: str, most: int, store: Store) -> list[Json]:
    """Graves with their diffs: those that share most words with a text, and each cause in turn."""
    wanted, buried = _words_in(text), set(store.still_buried().values())
    latest = [grave for grave in graveyard.graves(store) if grave.number in buried][:MOST_READ]
    pages = (store.read(layout.grave_path(grave["candidate"], grave["page"])) for grave in latest)
    texts = (page[:PAGE_BYTES].decode(errors="replace").lower() for page in pages)
    shared = [sum(word in page for word in wanted) for page in texts]
    by_cause: dict[tuple[str, ...], list[Entry]] = {}
    for words, grave in sorted(zip(shared, latest, strict=True), key=lambda pair: -pair[0]):
        if words:
            by_cause.setdefault(tuple(grave["cites"]), []).append(grave)
    mixed = [grave for row in zip_longest(*by_cause.values()) for grave in row if grave]
    return [_lesson(grave, store) for grave in mixed[:most]]


def _words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower())) - _IN_ANY_GRAVE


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
