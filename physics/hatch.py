"""hatch: make a candidate and record its lineage."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from physics.claims import terms
from physics.data.candidate import Candidate, Kill
from physics.data.encoding import plain
from physics.data.ids import hash_value
from physics.data.state import Entry, Kind, Term
from physics.graveyard import snapshot_of
from physics.inputs.changes import BundleDiff
from physics.inputs.folders import put_snapshot, tree_of
from physics.inputs.load import bundle_place, load_bundle
from physics.ledger import append
from physics.storage.store import Store


def hatch(
    parent_sha: str | None,
    bundle_diff: BundleDiff,
    *,
    store: Store,
    live: Sequence[Term] | None = None,
    message: str = "",
    kills: Sequence[Kill] = (),
) -> Candidate:
    """Snapshot the parent with the diff applied.

    Given the `live` terms, refuse a candidate that would kill any of them in silence. A press
    gives none, because it is only advice; a click asks again, whoever hatched.
    """
    snapshot = bundle_diff.applied_to(lambda: snapshot_of(parent_sha, store))
    bundle, places = load_bundle(snapshot, bundle_diff.name, index=store.index)
    tree = hash_value("object", tree_of(snapshot))
    place = bundle_place(store.root, index=store.index)
    candidate = Candidate(bundle, parent_sha, tree, place, message, tuple(kills))
    if live is not None:
        lacking = terms.unmet(candidate, live)
        if terms.can_be_aimed(candidate):  # otherwise a click asks
            terms.require_aimed(candidate, lacking, live)
        terms.require_declared(candidate, lacking, places)

    put_snapshot(snapshot, store)
    store.put_value(plain(bundle))
    earlier = store.about(Kind.HATCH, candidate.id, limit=1)
    if earlier and not message:
        candidate = replace(candidate, message=earlier[0]["message"])
    fields = {
        "candidate": candidate.id,
        "parent": parent_sha,
        "message": candidate.message,
        "kills": [asdict(kill) for kill in kills],
        "bundle": bundle.id,
        "tree": tree,
        "place": place,
        **({"withholds": True} if any(each.blob for each in snapshot.values()) else {}),
    }
    if not earlier or earlier[0].fields != fields:
        append(Entry(Kind.HATCH, fields), store=store)
    return candidate


def hatched(identity: str, *, store: Store) -> Candidate:
    """A recorded candidate, as it was last hatched."""
    entry = store.about(Kind.HATCH, identity, limit=1)[0]
    return Candidate.from_entry(entry.fields, store.bundle(entry["bundle"]))
