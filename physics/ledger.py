"""ledger: record what happened, and fold it into one immutable state."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from physics.core.claims.kinds import kind_of
from physics.core.encoding import decode, encode
from physics.core.state import Entry, Kind, State, commitments_in
from physics.core.storage.indexing import subject_of
from physics.core.storage.store import Store


def append(entry: Entry, *, store: Store, once: bool = False) -> None:
    """Add an entry to the command's ledger file. With `once`, skip it if an equal one exists.

    The entry is pending until the store commits, but a click's entry updates `store.state` at once.
    """
    if once:
        earlier = [*store.entries, *store.entries_about(entry.kind, subject_of(entry) or "")]
        fields = decode(encode(entry.fields))
        if any(other.kind == entry.kind and other.fields == fields for other in earlier):
            return
    store.entries.append(entry)
    if entry.kind == Kind.SHA_TRANSITION:  # The command's next candidate must meet the new state.
        deaths = [pending for pending in store.entries if pending.kind == Kind.DEATH]
        store.state = replace(fold([*deaths, entry], state_of(store)), head=entry["sha"])


def fold(entries: Iterable[Entry], state: State | None = None) -> State:
    """Return the state that results from applying entries to `state`, or to an empty state.

    The order of the entries does not matter, which is why two branches can merge. A death names the
    births that it ends. The head is the click that ranks highest by depth, then by order in its
    file, then by sha.
    """
    state = state or State()
    head, rank = state.head, state.head_rank
    live = {commitment.id: commitment for commitment in state.live}
    ended, unstable = set(state.ended), dict(state.unstable)
    for entry in entries:
        if entry.kind in (Kind.SHA_TRANSITION, Kind.MINT):
            live.update((birth.id, birth) for birth in commitments_in(entry, "births"))
        if entry.kind == Kind.SHA_TRANSITION:
            click_rank = [entry.depth, entry["order"], entry["sha"]]
            if "unproven" not in entry.fields and click_rank > rank:
                head, rank = entry["sha"], click_rank
            ended.update(_ended_without_a_death(entry))
        elif entry.kind == Kind.DEATH and entry["of"] == "claim":
            ended.update(commitment.id for commitment in commitments_in(entry, "terms"))
        elif entry.kind == Kind.DELTA and entry["unstable"] and entry["first"]:
            unstable[entry["unstable"]] = entry["first"][0]
    survivors = [commitment for commitment in live.values() if commitment.id not in ended]
    survivors.sort(key=lambda commitment: (commitment.label, commitment.id))
    return State(head, rank, tuple(survivors), sorted(ended), unstable)


def _ended_without_a_death(click: Entry) -> Iterator[str]:
    """Yield the ids of the commitments that a click ends by reviving a test or by implying them."""
    for commitment in commitments_in(click, "revives"):
        if kind_of(commitment).ends_by_revival:
            yield commitment.id
    for commitment in commitments_in(click, "implied"):
        if kind_of(commitment).can_be_implied:
            yield commitment.id


def state_of(store: Store) -> State:
    """Return the head sha and the live commitments, as this command's view of the ledger has them.

    The index caches the last state, so only the entries recorded since then are read.
    """
    if store.state is None:
        folded_up_to, state = 0, State()
        cached = store.index.recall("state")
        if cached and cached["horizon"] <= store.horizon:
            folded_up_to, state = cached["horizon"], State.from_json(cached["state"])
        if folded_up_to < store.horizon:
            state = fold(store.state_changes(after=folded_up_to), state)
            store.index.remember("state", {"horizon": store.horizon, "state": state.to_json()})
        store.state = state
    return store.state
