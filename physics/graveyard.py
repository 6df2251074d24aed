"""graveyard: keep a failed candidate whole, beside the deltas that killed it."""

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
"""A grave is cut to a length that people can read.

The stores hold the candidate and its deltas in full.
"""

NAMES_IN_A_SHORT_GRAVE = 3
LONGEST_TEXT = 300


def bury(candidate: Candidate, deltas: Sequence[Delta], *, store: Store) -> str:
    """Write the candidate's grave and record its death. Return the grave's path."""
    groups = by_claim(deltas)
    describe = _short_grave if store.has_archives else _full_grave
    grave = pages.render(describe(candidate, deltas, store))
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


def _full_grave(candidate: Candidate, deltas: Sequence[Delta], store: Store) -> Json:
    """Return a bundle's grave, which shows its first deltas and its diff."""
    diff = diff_from_parent(candidate, store=store)
    if len(diff) > DIFF_CHARACTERS:
        diff = diff[:DIFF_CHARACTERS].rpartition("\n")[0] + "\n… cut here\n"
    return {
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
                "first": [_delta_summary(delta) for delta in group[:SHOWN_FOR_EACH_CLAIM]],
            }
            for cites, group in list(by_claim(deltas).items())[:MOST_CLAIMS_SHOWN]
        ],
        "diff": diff,
    }


def _short_grave(candidate: Candidate, deltas: Sequence[Delta], store: Store) -> Json:
    """Return an adopted project's grave: at most 12 lines, none of which quotes a file."""
    parent = store.click_of(candidate.parent)
    before, after = store.tree(parent["tree"]) if parent else {}, store.tree(candidate.tree)
    changed = (path for path in {*before, *after} if before.get(path) != after.get(path))
    paths = sorted({path.partition("/")[2] or path for path in changed})
    failed = [cites[:LONGEST_TEXT] for cites in by_claim(deltas) if cites]
    return {
        "message": " ".join(candidate.message.split())[:LONGEST_TEXT],
        "delta_count": len(deltas),
        "first_failed": failed[:NAMES_IN_A_SHORT_GRAVE],
        "first_changed": paths[:NAMES_IN_A_SHORT_GRAVE],
        "show": f"physics show {short(candidate.id)}",
        "restore": f"physics checkout {short(candidate.id)}",
    }


def _delta_summary(delta: Delta) -> Json:
    """Return the fields of a delta that a grave shows."""
    ids = {"id": delta.id, "class": delta.cls, "scenario": delta.scenario, "trace": delta.trace}
    texts = {"detail": delta.detail, "printed": delta.printed}
    return ids | {key: text.strip() + "\n" for key, text in texts.items() if text}


def diff_from_parent(candidate: Candidate, *, store: Store) -> str:
    """Return a unified diff from the candidate's parent to the candidate."""
    parent = store.click_of(candidate.parent)
    before = store.tree(parent["tree"]) if parent else {}
    return diff_between(before, store.tree(candidate.tree), store=store)


def diff_between(before: Files, after: Files, *, store: Store) -> str:
    """Return a unified diff of two sets of stored files.

    Only the files that differ are read. A withheld file is named, and its content is not shown.
    """

    def content_of(identity: str) -> Content:
        """Return a file's content, or a binary placeholder if the file is withheld."""
        is_stored = store.is_stored(identity)
        return Content(store.object(identity) if is_stored else f"\0{identity}".encode())

    def differing(side: Files, other: Files) -> Snapshot:
        """Return the files of one side that the other side does not have unchanged."""
        return {path: content_of(file.id) for path, file in side.items() if file != other.get(path)}

    return unified_diff(differing(before, after), differing(after, before))


def snapshot_of(sha: str | None, store: Store) -> Snapshot:
    """Return the files of a sha. There are none if `sha` is None, as before the first click."""
    click = store.click_of(sha)
    return stored_snapshot(click["tree"], store) if click else {}


def graves(store: Store) -> list[Entry]:
    """Return the death entry of each buried candidate's last burial, the latest first."""
    latest: dict[str, Entry] = {}
    for entry in store.entries_of_kind(Kind.DEATH):
        if entry["of"] == "candidate":
            latest.setdefault(entry["candidate"], entry)
    return list(latest.values())


def graves_freed_by_deaths(staying: Collection[str], *, store: Store) -> dict[str, list[str]]:
    """Return the buried candidates that none of the `staying` claims objected to.

    They are listed under each claim that did object. All claims are given by their digests.
    """
    standing = {None, *staying}  # None stands for a built-in claim, which never dies.
    candidates_by_claim: dict[str, list[str]] = {}
    for grave in graves(store):
        if standing.isdisjoint(grave["claims"]):
            for claim in grave["claims"]:
                candidates_by_claim.setdefault(claim, []).append(grave["candidate"])
    return candidates_by_claim
