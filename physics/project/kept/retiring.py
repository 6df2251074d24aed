"""Retiring kept claims, and showing first what would be lost with each."""

from collections.abc import Sequence
from dataclasses import replace

from physics.click import click
from physics.core.candidate import Candidate, Kill
from physics.core.claims.commitments import kill_for, nearest_label
from physics.core.claims.deaths import deaths_in, digest_of
from physics.core.errors import BLANK, Command, Refusal
from physics.core.ids import SHORT_DIGITS
from physics.core.results import Clicked
from physics.core.state import Commitment
from physics.core.storage.store import Store
from physics.core.test_results import identity_of
from physics.engine.session import Session
from physics.hatch import hatch
from physics.inputs import lookup
from physics.inputs.changes import Stored
from physics.inputs.folders import stored_snapshot
from physics.inputs.requests import Change
from physics.project.comparison.earlier import group_by_snapshot
from physics.project.kept.results import KeptClaim, MutantDiff, Retired
from physics.project.kept.versions import kept_claims
from physics.project.mutation.lost_catches import LostCatchSearch, PreviousTests
from physics.project.mutation.runs import Budget, diff_of
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.recorded import results_of
from physics.project.runs.targets import SuiteOnSource


def select_kept_claims(patterns: Sequence[str], store: Store) -> list[Commitment]:
    """Return the kept claims that have these names, globs or ids; or all, if none is given.

    Refuse a pattern that matches none, and a workspace that is not a project's.
    """
    if not _head(store).bundle.project:
        kill = Command("click", options={"kill": ["ID"], "why": BLANK})
        raise Refusal("Only an adopted project has kept claims.", "To let a claim die: ", kill)
    kept = kept_claims(store)
    found: dict[str, Commitment] = {}
    for pattern in patterns:
        is_an_id = len(pattern) >= SHORT_DIGITS
        matched = [claim for claim in kept if kill_for(claim.label, [Kill(pattern, "")])]
        matched = matched or [
            claim for claim in kept if is_an_id and _id(claim).startswith(pattern)
        ]
        if not matched:
            hint = nearest_label(pattern, (claim.label for claim in kept)) or "There is none."
            raise Refusal(f"{pattern} matches no kept claim.", hint)
        found |= {claim.id: claim for claim in matched}
    return list(found.values()) if patterns else kept


def assess_kept_claims(
    commitments: Sequence[Commitment], seconds: float, session: Session
) -> list[KeptClaim]:
    """Return a row for every one of these kept claims, saying what retiring it would lose.

    Mutants are made in the head's source, on the lines that the claims run, and are tried for about
    `seconds`. A row counts them, and has one that its claim catches and no current test does, if
    one was found.
    """
    store = session.store
    head = _head(store)
    budget = Budget(seconds)
    last = store.click_of(session.state.head)
    assert last is not None, "A project with kept claims has clicked."
    results = results_of(last, store)
    executor, suite = SuiteExecutor(head, session), Suite.of(head.bundle)
    current = SuiteOnSource(
        executor, head.bundle.body, suite, results.case_positions, results.left_out
    )
    previous_tests: dict[str, PreviousTests] = {}
    for earlier in group_by_snapshot(commitments, store):
        if not budget.is_spent:
            previous_tests |= dict.fromkeys(
                map(_id, earlier.claims.values()), PreviousTests.of(earlier, current)
            )
    catches: dict[tuple[PreviousTests, str], MutantDiff] = {}
    groups = list(dict.fromkeys(previous_tests.values()))
    for lost in LostCatchSearch(groups, current, results, budget).search():
        catches |= {(lost.previous, name): diff_of(lost.edit, current) for name in lost.caught_by}

    def row(identity: str, name: str) -> KeptClaim:
        """Return what the search found for one claim."""
        if (previous := previous_tests.get(identity)) is None:
            return KeptClaim(identity, name, None, 0, 0)
        return KeptClaim(
            identity,
            name,
            catches.get((previous, name)),
            previous.tried[name],
            previous.untried[name],
        )

    names = {_id(commitment): commitment.label for commitment in commitments}
    return sorted((row(*pair) for pair in names.items()), key=lambda claim: (claim.name, claim.id))


def retire(commitments: Sequence[Commitment], why: str, session: Session) -> Retired:
    """Click the head's files again, with these kept claims killed for the reason `why`."""
    store = session.store
    head = _head(store)
    results: list[Clicked] = []
    kills = Change(
        kill=dict.fromkeys(sorted({commitment.label for commitment in commitments}), why)
    ).kills()
    same = Stored(stored_snapshot(head.tree, store))
    candidate = hatch(session.state.head, same, store=store, message=why, kills=kills)
    ids = tuple(sorted({_id(commitment) for commitment in commitments}))
    sha = click(replace(candidate, retire=ids), session=session, settled=results.extend)
    return Retired(results[0], ids if sha else (), digest_of(deaths_in(store.entries)))


def _head(store: Store) -> Candidate:
    """Return the candidate that became the head. Refuse if there is no sha yet."""
    return lookup.candidate_for("head", store)


def _id(commitment: Commitment) -> str:
    """Return the identity of a claim's test, or "" if the commitment is not a test's."""
    return identity_of(commitment) or ""
