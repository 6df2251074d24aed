"""Turn the ids or the change that a caller gives into candidates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from physics.core.candidate import Candidate
from physics.core.claims.commitments import Undeclared, kill_targets_are_known, require_kills_match
from physics.core.errors import Command, Refusal
from physics.core.storage.store import Store
from physics.core.test_results import identity_of
from physics.hatch import candidates_named, hatch
from physics.inputs import lookup
from physics.inputs.changes import Stored
from physics.inputs.folders import stored_snapshot
from physics.inputs.requests import Change
from physics.inputs.working import working_folder
from physics.ledger import state_of
from physics.scenarios import frozen

if TYPE_CHECKING:
    from physics.engine.session import Session


def hatch_change(change: Change, store: Store) -> Candidate:
    """Hatch a candidate from a change, which by default is the working bundle on the head."""
    state = state_of(store)
    parent = state.head
    if change.parent is not None:
        parent = lookup.resolve(change.parent, ["sha"], store)[1]
    working = working_folder(store)
    bundle_diff = change.bundle_diff(parent, working.is_a_project) or working
    return hatch(
        parent,
        bundle_diff,
        store=store,
        live=state.live,
        message=change.message,
        kills=change.kills(),
    )


def candidates_to_click(
    names: Sequence[str], change: Change, session: "Session"
) -> list[Candidate]:
    """Return the named candidates, or one hatched from `change`, ready for a click.

    Refuse a `--kill` that matches nothing, a `--revive` outside an adopted project, and a
    `--same` that cannot be checked. Finding what a kill matches may run tests.
    """
    from physics.click import unmet_commitments

    candidates = [
        replace(candidate, revive=tuple(change.revive), allow=change.allow)
        for candidate in _hatch_or_look_up(names, change, session.store)
    ]
    if session.options.only:
        raise Refusal("A click checks everything, so it takes no `only`.", "Use it with a press.")
    require_search_for(candidates, session)
    if change.revive and not all(candidate.bundle.project for candidate in candidates):
        hint = "To give a claim a new birth, write it in claims.yaml again."
        raise Refusal("--revive is for the tests of an adopted project.", hint)
    if change.kill and (names or not kill_targets_are_known(candidates[0])):
        session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
        scenarios = frozen(session.store)
        dying = [
            unmet
            for candidate in candidates
            for unmet in unmet_commitments(candidate, scenarios, session)
        ]
        if all(_tests_can_be_listed(candidate, session) for candidate in candidates):
            require_kills_match(candidates[0], dying, session.state.live)
    return candidates


def require_search_for(candidates: Sequence[Candidate], session: "Session") -> None:
    """Refuse `--same` and `--only` if differences cannot be sought in one of the candidates."""
    if session.options.same or session.options.only:
        from physics.project.differences.judging import require_search

        require_search([candidate.bundle for candidate in candidates], session.options)


def _tests_can_be_listed(candidate: Candidate, session: "Session") -> bool:
    """Return False for a project whose test runner does not start.

    Such a candidate is buried for that, whatever its kills match.
    """
    if not (candidate.bundle.project and any(map(identity_of, session.state.live))):
        return True
    from physics.project.live_claims import list_tests

    return list_tests(candidate, session) is not None


def _hatch_or_look_up(names: Sequence[str], change: Change, store: Store) -> list[Candidate]:
    """Return the named candidates, hatched again if they must declare deaths, or hatch `change`.

    `change` is hatched only if there are no names. With names, refuse a change that has more than
    kills, revivals or a digest to allow.
    """
    if not names:
        return [hatch_change(change, store)]
    if change != Change(kill=change.kill, revive=change.revive, allow=change.allow):
        cause = "A candidate that is hatched already can take only --kill and --why."
        raise Refusal(cause, "Leave out its id, or restore it first: ", Command("checkout", ["ID"]))
    candidates = candidates_named(names, store)
    kills = change.kills()
    if not kills:
        return list(candidates)
    return [
        hatch(
            old.parent,
            Stored(stored_snapshot(old.tree, store)),
            store=store,
            message=old.message,
            kills=kills,
        )
        for old in candidates
    ]


@contextmanager
def repeat_command_in_refusal(names: Sequence[str], change: Change) -> Iterator[None]:
    """Put the caller's own arguments into the command that a refusal of undeclared deaths suggests.

    The suggested command then clicks the change that was refused, and not some other one.
    """
    try:
        yield
    except Undeclared as refusal:
        given = {"message": change.message, "parent": change.parent}
        paths = {"from": change.folder, "patch": change.patch}
        options = {name: str(value) for name, value in (given | paths).items() if value}
        *advice, _ = refusal.way_out
        click = Command("click", tuple(names), {**options, **refusal.commands[-1].options})
        raise Undeclared(refusal.cause, *advice, click, unmet=refusal.unmet) from None
