"""hatch: make a candidate and record its lineage."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from physics.core.candidate import Candidate, Kill
from physics.core.claims import commitments
from physics.core.encoding import Json, plain
from physics.core.ids import hash_value
from physics.core.state import Commitment, Entry, Kind
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store
from physics.graveyard import snapshot_of
from physics.inputs import lookup
from physics.inputs.changes import BundleDiff
from physics.inputs.folders import put_snapshot, tree_of
from physics.inputs.load import load_bundle
from physics.inputs.working import working_folder
from physics.ledger import append, state_of


def hatch(
    parent_sha: str | None,
    bundle_diff: BundleDiff,
    *,
    store: Store,
    live: Sequence[Commitment] | None = None,
    message: str = "",
    kills: Sequence[Kill] = (),
) -> Candidate:
    """Apply a diff to the parent's files, store the result, and return it as a candidate.

    Given the `live` commitments, refuse a candidate that would kill any without declaring it. A
    press passes none, because it is only advice. A click checks again, whoever hatched. The hatch
    is added to the ledger, unless the candidate's last one is the same. With no `message`, it keeps
    that one's message.
    """
    snapshot = bundle_diff.applied_to(lambda: snapshot_of(parent_sha, store))
    bundle, places = load_bundle(snapshot, bundle_diff.name, index=store.index)
    tree = hash_value("object", tree_of(snapshot))
    place = bundle_place(store.root, index=store.index)
    candidate = Candidate(bundle, parent_sha, tree, place, message, tuple(kills))
    if live is not None:
        unmet = commitments.unmet(candidate, live)
        if commitments.kill_targets_are_known(candidate):  # Otherwise the click checks the kills.
            commitments.require_kills_match(candidate, unmet, live)
        commitments.require_declared(candidate, unmet, places)

    put_snapshot(snapshot, store)
    store.put_listing(plain(bundle))
    earlier = store.entries_about(Kind.HATCH, candidate.id, limit=1)
    if earlier and not message:
        candidate = replace(candidate, message=earlier[0]["message"])
    fields: dict[str, Json] = {
        "candidate": candidate.id,
        "parent": parent_sha,
        "message": candidate.message,
        "kills": [asdict(kill) for kill in kills],
        "bundle": bundle.id,
        "tree": tree,
        "place": place,
    }
    if any(content.blob for content in snapshot.values()):
        fields["withholds"] = True
    if not earlier or earlier[0].fields != fields:
        append(Entry(Kind.HATCH, fields), store=store)
    return candidate


def candidates_named(names: Sequence[str], store: Store) -> list[Candidate]:
    """Return the distinct candidates that these ids or shas name.

    With no names, hatch and return the working bundle, whatever it would kill.
    """
    state = state_of(store)
    if not names:
        return [hatch(state.head, working_folder(store), store=store)]
    found = (lookup.candidate_for(name, store) for name in names)
    return list({candidate.id: candidate for candidate in found}.values())
