"""The test claims that a `git revert` broke: born in the record that it removed, and now failing.

A maintainer accepts their deaths with the revert. Once the default branch has it, those that fail
there need nobody again, and the next click records their deaths.
"""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate, Kill
from physics.core.claims.commitments import kill_for
from physics.core.encoding import encode, plain
from physics.core.ids import hash_bytes, hash_value
from physics.core.review import names_a_finding
from physics.core.state import Commitment, Kind, commitments_in
from physics.core.storage import history, layout
from physics.core.storage.reverts import Revert, reverts_in
from physics.core.test_results import identity_of
from physics.engine.session import Session
from physics.hatch import hatch
from physics.inputs.changes import Stored
from physics.inputs.folders import stored_snapshot
from physics.project.comparison.earlier import group_by_snapshot
from physics.project.comparison.revisions import project_at
from physics.project.kept.deaths import failures_of
from physics.project.live_claims import list_tests
from physics.project.runs.executor import SuiteExecutor


class RevertedClaim(NamedTuple):
    """A test claim that was born in a ledger file which a revert removed."""

    claim: Commitment
    file: str
    """This is the id of that ledger file."""
    revert: Revert

    @property
    def why(self) -> str:
        """Return the reason for its death. It has no commit's id, which a rebase would change."""
        return f"Reverted by the commit: {self.revert.subject}"


def reverted_among(
    claims: Iterable[Commitment], reverts: Sequence[Revert], session: Session
) -> list[RevertedClaim]:
    """Return those of the test claims that were born in what one of these reverts removed."""
    removed = {path: revert for revert in reversed(reverts) for path in revert.ledger_files}
    tests = {c.id for c in claims if identity_of(c) and not names_a_finding(c.label)}
    clicks = session.store.entries_of_kind(Kind.SHA_TRANSITION) if removed and tests else []
    return [
        RevertedClaim(claim, click.file, revert)
        for click in clicks
        if (revert := removed.get(layout.ledger_path(click.file)))
        for claim in commitments_in(click, "births")
        if claim.id in tests
    ]


def broken_in(
    candidate: Candidate, reverted: Sequence[RevertedClaim], session: Session
) -> list[RevertedClaim]:
    """Return the claims whose tests a candidate lacks and, if it keeps tests, does not pass."""
    if not reverted or (listed := list_tests(candidate, session)) is None:
        return []
    gone = [one for one in reverted if identity_of(one.claim) not in listed.names]
    if not gone or not candidate.bundle.keeps_tests:
        return gone
    groups = group_by_snapshot([one.claim for one in gone], session.store)
    failures = failures_of(groups, SuiteExecutor(candidate, session))
    return [one for one in gone if failures.get(identity_of(one.claim) or "")]


def broken_at(commit: str, claims: Iterable[Commitment], session: Session) -> list[RevertedClaim]:
    """Return those of the claims that a revert in a commit's history broke, and that still are.

    Finding that out runs their tests on that commit, so the answer is cached.
    """
    store, index = session.store, session.store.index
    # What a shallow clone shows must not be cached, since fetching more would change it.
    reverts = reverts_in(store.root, commit, None if history.is_shallow(store.root) else index)
    reverted = reverted_among(claims, reverts, session)
    if not reverted:
        return []
    key = hash_value("broken by reverts", [commit, sorted(one.claim.id for one in reverted)])
    if (ids := index.recall(key)) is None or not session.options.cache:
        bundle = project_at(commit, session)
        base = Candidate(bundle, None, _tree_in_memory(bundle, session), layout.PROJECT)
        ids = [one.claim.id for one in broken_in(base, reverted, session)]
        index.remember(key, ids)
    return [one for one in reverted if one.claim.id in ids]


def _tree_in_memory(bundle: Bundle, session: Session) -> str:
    """Return the id of a tree of a bundle's files, which this command can read and never stores."""
    files = {f"body/{path}": file for path, file in bundle.body.items()}
    files |= {f"derive/{path}": file for path, file in bundle.derive.items()}
    data = encode(plain(files))
    session.store.in_memory[identity := hash_bytes("object", data)] = data
    return identity


def with_kills(candidate: Candidate, dying: Sequence[RevertedClaim]) -> Candidate:
    """Return a candidate that also declares the deaths of these claims, for their reverts.

    If it has no kills of its own, the new ones take exactly these versions of the tests.
    """
    reasons = {one.claim.label: one.why for one in dying}
    kills = [
        Kill(glob.escape(label), why)
        for label, why in sorted(reasons.items())
        if not kill_for(label, candidate.kills)
    ]
    with_them = replace(candidate, kills=(*candidate.kills, *kills))
    if candidate.kills and not candidate.retire:
        return with_them
    reverted = tuple({identity_of(one.claim) or "" for one in dying})
    return replace(with_them, retire=tuple({*candidate.retire, *reverted}), reverted=reverted)


def with_accepted_reverts(candidate: Candidate, session: Session) -> Candidate:
    """Return a candidate, hatched again to declare what reverts on the default branch broke.

    It is returned as it is if they broke nothing, or if it passes those tests again.
    """
    store, live = session.store, session.state.live
    base = history.forked_at(store.root) if reverted_among(live, store.reverts, session) else None
    if not (dying := base and broken_in(candidate, broken_at(base, live, session), session)):
        return candidate
    candidate = with_kills(candidate, dying)
    files = Stored(stored_snapshot(candidate.tree, store))
    hatch(candidate.parent, files, store=store, message=candidate.message, kills=candidate.kills)
    return candidate
