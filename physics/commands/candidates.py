"""From what a caller names or asks for, to candidates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from physics.core.candidate import Candidate
from physics.core.claims.commitments import Undeclared, can_be_aimed, require_aimed
from physics.core.errors import Command, Refusal
from physics.core.storage.store import Store
from physics.core.test_results import identity_of
from physics.hatch import hatch
from physics.inputs import lookup
from physics.inputs.changes import Stored
from physics.inputs.folders import stored_snapshot
from physics.inputs.requests import Change
from physics.ledger import state_of
from physics.scenarios import frozen

if TYPE_CHECKING:
    from physics.engine.session import Session

from physics.hatch import named
from physics.inputs.working import working_folder


def hatch_change(change: Change, store: Store) -> Candidate:
    state = state_of(store)
    parent = state.head
    if change.parent is not None:
        parent = lookup.resolve(change.parent, ["sha"], store)[1]
    working = working_folder(store)
    bundle_diff = change.bundle_diff(parent, working.is_a_project) or working
    message, kills = change.message, change.kills()
    return hatch(parent, bundle_diff, store=store, live=state.live, message=message, kills=kills)


def to_click(names: Sequence[str], change: Change, session: "Session") -> list[Candidate]:
    """What a click is asked to press. A death or a revival that hits nothing is refused."""
    from physics.click import lacking

    hatched = _hatched(names, change, session.store)
    chosen = [replace(c, revive=tuple(change.revive), allow=change.allow) for c in hatched]
    for candidate in chosen:
        if change.revive and not candidate.bundle.project:
            hint = "To give a claim a new birth, write it in claims.yaml again."
            raise Refusal("--revive is for the tests of an adopted project.", hint)
    if change.kill and (names or not can_be_aimed(chosen[0])):
        session.executor.hide_bodies_from_derive([each.bundle for each in chosen])
        scenarios = frozen(session.store)
        dying = [each for candidate in chosen for each in lacking(candidate, scenarios, session)]
        if all(_can_be_listed(candidate, session) for candidate in chosen):
            require_aimed(chosen[0], dying, session.state.live)
    return chosen


def _can_be_listed(candidate: Candidate, session: "Session") -> bool:
    """A suite that does not start is buried for that, whatever a kill was aimed at."""
    if not (candidate.bundle.project and any(map(identity_of, session.state.live))):
        return True
    from physics.project.evaluator import listed

    return listed(candidate, session) is not None


def _hatched(names: Sequence[str], change: Change, store: Store) -> list[Candidate]:
    """Named candidates are hatched again if there are deaths to declare."""
    if not names:
        return [hatch_change(change, store)]
    if change != Change(kill=change.kill, revive=change.revive, allow=change.allow):
        cause = "A candidate that is hatched already can take only --kill and --why."
        raise Refusal(cause, "Leave out its id, or restore it first: ", Command("checkout", ["ID"]))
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
        given = {"message": change.message, "parent": change.parent}
        paths = {"from": change.folder, "patch": change.patch}
        options = {name: str(value) for name, value in (given | paths).items() if value}
        *advice, _ = refusal.way_out
        click = Command("click", tuple(names), {**options, **refusal.commands[-1].options})
        raise Undeclared(refusal.cause, *advice, click, unmet=refusal.unmet) from None
