"""ledger: record what happened, and fold it into one immutable state."""

from collections.abc import Iterable
from dataclasses import replace

from physics.core.claims.kinds import kind_of
from physics.core.encoding import decode, encode
from physics.core.state import Entry, Kind, State, commitments_in
from physics.core.storage.indexing import subject_of
from physics.core.storage.store import Store


def append(entry: Entry, *, store: Store, once: bool = False) -> None:
    """Add an entry to the command's ledger file. With `once`, not if the ledger says so already."""
    if once:
        earlier = [*store.entries, *store.about(entry.kind, subject_of(entry) or "")]
        fields = decode(encode(entry.fields))
        if any(other.kind == entry.kind and other.fields == fields for other in earlier):
            return
    store.entries.append(entry)
    if entry.kind == Kind.SHA_TRANSITION:  # the command's next candidate meets this state
        deaths = [each for each in store.entries if each.kind == Kind.DEATH]
        store.state = replace(fold([*deaths, entry], state_of(store)), head=entry["sha"])


def fold(entries: Iterable[Entry], state: State | None = None) -> State:
    """The state after some more entries.

    Their order does not matter, which is why two branches merge: a death names the births that it
    ends, and the head is the greatest click by depth, then by order in its file, then by sha.
    """
    state = state or State()
    head, rank = state.head, state.head_rank
    live = {commitment.id: commitment for commitment in state.live}
    ended, unstable = set(state.ended), dict(state.unstable)
    for entry in entries:
        if entry.kind in (Kind.SHA_TRANSITION, Kind.MINT):
            live.update(
                (commitment.id, commitment) for commitment in commitments_in(entry, "births")
            )
        may_lead = entry.kind == Kind.SHA_TRANSITION and "unproven" not in entry.fields
        if may_lead and [entry.depth, entry["order"], entry["sha"]] > rank:
            head, rank = entry["sha"], [entry.depth, entry["order"], entry["sha"]]
        if entry.kind == Kind.SHA_TRANSITION:
            ended.update(
                t.id for t in commitments_in(entry, "revives") if kind_of(t).ends_by_revival
            )
            ended.update(
                t.id for t in commitments_in(entry, "implied") if kind_of(t).can_be_implied
            )
        elif entry.kind == Kind.DEATH and entry["of"] == "claim":
            ended.update(commitment.id for commitment in commitments_in(entry, "terms"))
        elif entry.kind == Kind.DELTA and entry["unstable"] and entry["first"]:
            unstable[entry["unstable"]] = entry["first"][0]
    survivors = sorted(
        (t for t in live.values() if t.id not in ended), key=lambda t: (t.label, t.id)
    )
    return State(head, rank, tuple(survivors), sorted(ended), unstable)


def state_of(store: Store) -> State:
    """The state that this command sees. The index keeps the last one, so few entries are read."""
    if store.state is None:
        kept, done, state = store.index.recall("state"), 0, State()
        if kept and kept["horizon"] <= store.horizon:
            done, state = kept["horizon"], State.from_json(kept["state"])
        if done < store.horizon:
            state = fold(store.changing_the_state(after=done), state)
            store.index.remember("state", {"horizon": store.horizon, "state": state.to_json()})
        store.state = state
    return store.state
