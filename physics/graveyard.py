"""graveyard: archive a failed candidate, complete, beside its deltas."""

from collections.abc import Collection, Sequence

from physics.core.bundle import Files
from physics.core.candidate import Candidate
from physics.core.delta import Delta, by_claim
from physics.core.encoding import Json
from physics.core.ids import hash_bytes, short
from physics.core.results import MOST_CLAIMS_SHOWN
from physics.core.state import Entry, Kind
from physics.core.storage import layout, pages
from physics.core.storage.store import Store
from physics.inputs.changes import unified_diff
from physics.inputs.folders import Content, Snapshot, stored_snapshot
from physics.ledger import append

SHOWN_FOR_EACH_CLAIM = 10
DIFF_CHARACTERS = 100_000
"""A grave is for reading. The stores hold the candidate and its deltas in full."""


def bury(candidate: Candidate, deltas: Sequence[Delta], *, store: Store) -> str:
    """Write the candidate's grave and record its death. Return the grave's path."""
    groups = by_claim(deltas)
    diff = diff_from_parent(candidate, store=store)
    if len(diff) > DIFF_CHARACTERS:
        diff = diff[:DIFF_CHARACTERS].rpartition("\n")[0] + "\n… cut here\n"
    grave = pages.render(
        {
            "candidate": candidate.id,
            "message": candidate.message,
            "parent": candidate.parent,
            "restore": f"physics checkout {short(candidate.id)}",
            "delta_count": len(deltas),
            "deltas": [
                {
                    "cites": cites,
                    "says": candidate.bundle.says(cites),
                    "count": len(group),
                    "first": [_shown(delta) for delta in group[:SHOWN_FOR_EACH_CLAIM]],
                }
                for cites, group in list(groups.items())[:MOST_CLAIMS_SHOWN]
            ],
            "diff": diff,
        }
    )
    page = hash_bytes("page", grave)
    fields = {
        "of": "candidate",
        "candidate": candidate.id,
        "message": candidate.message,
        "parent": candidate.parent,
        "delta_count": len(deltas),
        "cites": list(groups),
        "claims": [group[0].claim for group in groups.values()],
        "page": page,
    }
    path = layout.grave_path(candidate.id, page)
    store.put(path, grave)
    append(Entry(Kind.DEATH, fields), store=store, once=True)
    return path


def _shown(delta: Delta) -> Json:
    shown = {"id": delta.id, "class": delta.cls, "scenario": delta.scenario, "trace": delta.trace}
    texts = {"detail": delta.detail, "printed": delta.printed}
    return shown | {key: text.strip() + "\n" for key, text in texts.items() if text}


def diff_from_parent(candidate: Candidate, *, store: Store) -> str:
    parent = store.click_of(candidate.parent)
    before = store.tree(parent["tree"]) if parent else {}
    return diff_between(before, store.tree(candidate.tree), store=store)


def diff_between(before: Files, after: Files, *, store: Store) -> str:
    """A unified diff. Only the files that differ are read, and a withheld one is only named."""

    def shown(identity: str) -> Content:
        is_stored = store.is_stored(identity)
        return Content(store.object(identity) if is_stored else f"\0{identity}".encode())

    def apart(mine: Files, theirs: Files) -> Snapshot:
        return {p: shown(f.id) for p, f in mine.items() if f != theirs.get(p)}

    return unified_diff(apart(before, after), apart(after, before))


def snapshot_of(sha: str | None, store: Store) -> Snapshot:
    """A sha's files. Before the first sha there are none."""
    click = store.click_of(sha)
    return stored_snapshot(click["tree"], store) if click else {}


def graves(store: Store) -> list[Entry]:
    """The last burial of each candidate, the latest first."""
    latest: dict[str, Entry] = {}
    for entry in store.every(Kind.DEATH):
        if entry["of"] == "candidate":
            latest.setdefault(entry["candidate"], entry)
    return list(latest.values())


def freed(staying: Collection[str], *, store: Store) -> dict[str, list[str]]:
    """The graves that no claim which stays objected to, under each that did. Claims are digests."""
    standing = {None, *staying}  # None is a built-in claim, which never dies
    by_claim: dict[str, list[str]] = {}
    for grave in graves(store):
        for claim in grave["claims"] if standing.isdisjoint(grave["claims"]) else ():
            by_claim.setdefault(claim, []).append(grave["candidate"])
    return by_claim
