"""Search the graveyard: for a bundle that is already in it, and for the graves worth reading."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from physics import graveyard
from physics.core.candidate import Candidate
from physics.core.delta import Departure
from physics.core.encoding import Json, encode
from physics.core.review import Rule
from physics.core.state import Entry
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.inputs.lookup import recorded_candidate

CAUSES_SHOWN = 3
"""A grave shows the deltas of this many claims, since one change can contradict thousands."""

GRAVES_OF_A_CAUSE = 3
MOST_CAUSES = 20
"""Ranking a grave takes its diff, so only the latest few of the commonest causes are ranked."""

MOST_READ = 300
PAGE_BYTES = 20_000
"""A search by words reads this much of each of the latest `MOST_READ` graves."""

_STOP_WORDS = {*"the and for that with all not are from this make test tests pass".split()}


def existing_graves(
    candidates: Sequence[Candidate], store: Store, *, same: bool = False
) -> dict[str, Json]:
    """Map each candidate whose bundle is already buried, under any parent, to that grave.

    A grave that only `--same` made counts only under `same`, and for a change of the same parent.
    """
    buried, found = store.still_buried(), {}
    for candidate in (one for one in candidates if one.bundle.id in buried):
        grave = store.entry_at(buried[candidate.bundle.id])
        is_by_same = bool(candidate.bundle.project) and grave["cites"] == [Rule.BEHAVES_THE_SAME]
        if not is_by_same or (same and grave["parent"] == candidate.parent):
            found[candidate.id] = _summary(grave, store)
    return found


def most_instructive(claims: Collection[str], store: Store) -> list[Json]:
    """Return graves with their diffs, the most instructive first. `claims` are digests.

    Every cause has one grave before any has two, and the claim that has buried most leads. Within a
    cause, the smallest diff comes first, since it shows the fault best. A body that never loaded
    comes last, and a grave that none of `claims` objected to is left out.
    """
    buried = set(store.still_buried().values())
    standing = {None, *claims}
    graves = [
        grave
        for grave in graveyard.graves(store)
        if grave.number in buried and not standing.isdisjoint(grave["claims"])
    ]
    burials = Counter(cites for grave in graves for cites in grave["cites"])
    by_cause: dict[str | None, list[Entry]] = {}
    for grave in graves:
        by_cause.setdefault(max(grave["cites"], key=burials.__getitem__), []).append(grave)
    commonest = sorted(by_cause.values(), key=len, reverse=True)[:MOST_CAUSES]
    lessons = [
        sorted(
            (_summary_with_diff(grave, store) for grave in alike[:GRAVES_OF_A_CAUSE]),
            key=_reading_order,
        )
        for alike in commonest
    ]
    mixed = (lesson for row in zip_longest(*lessons) for lesson in row if lesson)
    return sorted(mixed, key=_never_loaded)


def related_to(text: str, most: int, store: Store) -> list[Json]:
    """Return the graves that share most words with a text, with diffs, taking causes in turn."""
    wanted = _words_in(text)
    buried = set(store.still_buried().values())
    latest = [grave for grave in graveyard.graves(store) if grave.number in buried][:MOST_READ]
    pages = (store.read(layout.grave_path(grave["candidate"], grave["page"])) for grave in latest)
    if store.has_archives:  # A project's grave is short, and quotes none of its deltas.
        deltas = (encode(_summary(grave, store)["deltas"]) for grave in latest)
        pages = (page + more for page, more in zip(pages, deltas, strict=True))
    texts = (page[:PAGE_BYTES].decode(errors="replace").lower() for page in pages)
    shared = [sum(word in page for word in wanted) for page in texts]
    by_cause: dict[tuple[str, ...], list[Entry]] = {}
    for words, grave in sorted(zip(shared, latest, strict=True), key=lambda pair: -pair[0]):
        if words:
            by_cause.setdefault(tuple(grave["cites"]), []).append(grave)
    mixed = [grave for row in zip_longest(*by_cause.values()) for grave in row if grave]
    return [_summary_with_diff(grave, store) for grave in mixed[:most]]


def _words_in(text: str) -> set[str]:
    """Return a text's words of three characters or more, in lower case, less the commonest."""
    return set(re.findall(r"[^\W_]{3,}", text.lower())) - _STOP_WORDS


def _summary(grave: Entry, store: Store) -> Json:
    """Return a grave's message and path, with one delta for each of its first few claims."""
    return {
        "candidate": grave["candidate"],
        "path": layout.grave_path(grave["candidate"], grave["page"]),
        "message": grave["message"],
        "delta_count": grave["delta_count"],
        "deltas": [
            delta
            for cites in grave["cites"][:CAUSES_SHOWN]
            for delta in store.deltas_of_grave(grave, cites)[:1]
        ],
    }


def _summary_with_diff(grave: Entry, store: Store) -> Json:
    """Return a grave's summary, with the diff from its parent."""
    diff = graveyard.diff_from_parent(
        recorded_candidate(grave["candidate"], store=store), store=store
    )
    return {**_summary(grave, store), "diff": diff}


def _never_loaded(lesson: Json) -> bool:
    """Return whether a grave's summary shows that its code did not load."""
    return any(delta["class"] == Departure.UNLOADED for delta in lesson["deltas"])


def _reading_order(lesson: Json) -> tuple[bool, int]:
    """Return a key that sorts graves by the size of their diff, with unloaded ones last."""
    return _never_loaded(lesson), len(lesson["diff"])
