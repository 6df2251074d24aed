"""From what a caller names or asks for, to candidates."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from physics.bundles.changes import Folder, Stored
from physics.bundles.folders import stored_snapshot
from physics.bundles.load import bundle_place
from physics.bundles.requests import Change
from physics.claims.terms import Undeclared
from physics.hatch import hatch
from physics.ledger import state_of
from physics.model.candidate import Candidate
from physics.model.errors import Refusal
from physics.reading import lookup
from physics.storage.store import Store


def working_folder(store: Store) -> Folder:
    place = bundle_place(store.root, index=store.index)
    return Folder(store.root / place, place)


def named(names: Sequence[str], store: Store) -> list[Candidate]:
    """With no names, the working bundle, whatever it would kill."""
    state = state_of(store)
    if not names:
        return [hatch(state.head, working_folder(store), store=store)]
    found = (lookup.candidate_for(name, store, state) for name in names)
    return list({candidate.id: candidate for candidate in found}.values())


def hatch_change(change: Change, store: Store) -> Candidate:
    state = state_of(store)
    parent = state.head
    if change.parent is not None:
        parent = lookup.resolve(change.parent, ["sha"], store, state)[1]
    bundle_diff = change.bundle_diff(parent) or working_folder(store)
    message, kills = change.message, change.kills()
    return hatch(parent, bundle_diff, store=store, live=state.live, message=message, kills=kills)


def to_click(names: Sequence[str], change: Change, store: Store) -> list[Candidate]:
    """Named candidates are hatched again if there are deaths to declare."""
    if not names:
        return [hatch_change(change, store)]
    if change != Change(kill=change.kill):
        cause = "A candidate that is hatched already can take only --kill and --why."
        raise Refusal(cause, "Leave out its id, or restore it first: physics checkout ID")
    candidates, kills = named(names, store), change.kills()
    return [
        hatch(
            old.parent,
            Stored(stored_snapshot(old.tree, store)),
            store=store,
            message=old.message,
            kills=kills,
        )
        if kills
        else old
        for old in candidates
    ]


@contextmanager
def repeating(names: Sequence[str], change: Change) -> Iterator[None]:
    """Let the command that declares the deaths be the one that was refused, and not another."""
    try:
        yield
    except Undeclared as refusal:
        options = {"-m": change.message, "--parent": change.parent}
        paths = {"--from": change.folder, "--patch": change.patch}
        given = [str(word) for pair in (options | paths).items() if pair[1] for word in pair]
        raise refusal.with_arguments(shlex.join([*names, *given])) from None
