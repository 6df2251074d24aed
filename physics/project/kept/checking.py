"""Verifying the claims that a click calls implied, since those end with no recorded death."""

from collections.abc import Iterator, Mapping

from physics.core.bounds import Bound
from physics.core.claims.kinds import BOUND
from physics.core.invariants import CLAIMS
from physics.core.results import Breach
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.storage import layout
from physics.core.storage.reader import StoreReader
from physics.core.test_results import Results, identity_of
from physics.engine.session import Revision, Session
from physics.inputs.lookup import recorded_candidate
from physics.project.cache.store import ResultCache
from physics.project.comparison.renaming import recorded_renames
from physics.project.kept.implied import implied_claims, may_succeed
from physics.project.kept.renamed import differ_only_in_names
from physics.project.kept.versions import versioned_test
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.runners import find_runner


def unproven_implications(
    click: Entry, born_in: Mapping[str, str], reader: StoreReader
) -> Iterator[str]:
    """Yield the labels of the claims that a click calls implied, where its files do not show that.

    Nothing runs. `born_in` has the id of the bundle in which each live commitment was born.
    """
    bundle = reader.bundle(click["bundle"])
    births = {
        identity_of(commitment): commitment.label for commitment in commitments_in(click, "births")
    }
    versions, renames = find_runner(bundle.carrier).versions, recorded_renames(click)
    for commitment, entry in zip(commitments_in(click, "implied"), click["implied"], strict=True):
        if any(
            _tightens(commitment, successor, click) for successor in commitments_in(click, "births")
        ):
            continue
        name = births.get(entry["by"])
        if commitment.id in born_in and identity_of(commitment) and name:
            old = versioned_test(commitment.label, reader.bundle(born_in[commitment.id]), reader)
            new = versioned_test(name, bundle, reader)
            if may_succeed((new, entry["by"]), (old, identity_of(commitment) or ""), versions):
                continue
            if differ_only_in_names(old, new, renames, versions):
                continue
        yield commitment.label


def _tightens(commitment: Commitment, successor: Commitment, click: Entry) -> bool:
    """Return whether `successor`, born at this click, is the same bound and at least as tight.

    Only a replay can show that it allows no more findings.
    """
    old, new = Bound.of(commitment.value), Bound.of(successor.value)
    if not (old and new):
        return False
    starts_here = successor.value.get("since") == click["bundle"]
    is_successor = starts_here and successor.label == commitment.label
    return (
        is_successor
        and old.version == new.version
        and BOUND.meets(commitment.value, successor.value)
    )


def check_implied(revision: Revision, session: Session) -> Iterator[Breach]:
    """Yield a breach for each claim that a click since the revision wrongly calls implied.

    Each such click's tests are listed again, and the implication is proved again.
    """
    for click in filter(revision.is_new, session.store.entries_of_kind(Kind.SHA_TRANSITION)):
        pairs = zip(commitments_in(click, "implied"), click.fields.get("implied", ()), strict=True)
        ended = {
            commitment.id: (commitment, entry["by"])
            for commitment, entry in pairs
            if identity_of(commitment)
        }
        if not ended:
            continue
        executor = SuiteExecutor(
            recorded_candidate(click["candidate"], store=session.store), session
        )
        bundle = executor.candidate.bundle
        listed = ResultCache(executor).list_tests(bundle.body, Suite.of(bundle)) or Results()
        births = [
            birth
            for birth in commitments_in(click, "births")
            if listed.names.get(identity_of(birth) or "") == birth.label
        ]
        claims = [commitment for commitment, _ in ended.values()]
        proven = implied_claims(claims, births, bundle, executor)
        for commitment, by in ended.values():
            if (commitment, by) not in proven:
                path = layout.ledger_path(click.file)
                detail = (
                    f"Line {click.line} says that a new test implies {commitment.label}. None does."
                )
                repair = "Remove this file and those after it from the branch, and click again."
                yield Breach(CLAIMS, path, detail, repair)
