"""Holding each click to what it says was implied, since that ends a claim with no death."""

from collections.abc import Iterator, Mapping

from physics.core.bounds import Bound
from physics.core.claims.kinds import BOUND
from physics.core.invariants import CLAIMS
from physics.core.results import Breach
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.storage import layout
from physics.core.storage.reader import StoreReader
from physics.core.test_results import Results, function_of, identity_of
from physics.engine.session import Revision, Session
from physics.inputs.lookup import hatched
from physics.project.cache.store import ResultCache
from physics.project.kept.implied import implied_claims
from physics.project.kept.versions import versioned_test
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.runners import find_runner


def unfounded(click: Entry, born_in: Mapping[str, str], reader: StoreReader) -> Iterator[str]:
    """The labels for which the stored files show no such statements. Nothing runs.

    `born_in` has the bundle in which each live term was born.
    """
    bundle = reader.bundle(click["bundle"])
    births = {
        identity_of(commitment): commitment.label for commitment in commitments_in(click, "births")
    }
    versions = find_runner(bundle.carrier).versions
    for commitment, said in zip(commitments_in(click, "implied"), click["implied"], strict=True):
        if any(_tightens(commitment, heir, click) for heir in commitments_in(click, "births")):
            continue
        if (
            commitment.id in born_in
            and identity_of(commitment)
            and (name := births.get(said["by"]))
        ):
            old = versioned_test(commitment.label, reader.bundle(born_in[commitment.id]), reader)
            if function_of(name) in versions.implications(
                [versioned_test(name, bundle, reader)], [old]
            ):
                continue
        yield commitment.label


def _tightens(commitment: Commitment, heir: Commitment, click: Entry) -> bool:
    """Only a replay can show that it allows no more findings."""
    if not ((then := Bound.of(commitment.value)) and (now := Bound.of(heir.value))):
        return False
    is_its_heir = (heir.label, heir.value.get("since")) == (commitment.label, click["bundle"])
    return is_its_heir and then.version == now.version and BOUND.meets(commitment.value, heir.value)


def check_implied(revision: Revision, session: Session) -> Iterator[Breach]:
    """For each click since the revision: list its tests, and prove again what they imply."""
    for click in filter(revision.is_new, session.store.every(Kind.SHA_TRANSITION)):
        said = zip(commitments_in(click, "implied"), click.fields.get("implied", ()), strict=True)
        if not (
            ended := {
                commitment.id: (commitment, its["by"])
                for commitment, its in said
                if identity_of(commitment)
            }
        ):
            continue
        tests = SuiteExecutor(hatched(click["candidate"], store=session.store), session)
        bundle = tests.candidate.bundle
        listed = ResultCache(tests).list_tests(bundle.body, Suite.of(bundle)) or Results()
        births = [
            t
            for t in commitments_in(click, "births")
            if listed.names.get(identity_of(t) or "") == t.label
        ]
        proven = list(
            implied_claims([commitment for commitment, _ in ended.values()], births, bundle, tests)
        )
        for commitment, by in ended.values():
            if (commitment, by) not in proven:
                path = layout.ledger_path(click.file)
                detail = (
                    f"Line {click.line} says that a new test implies {commitment.label}. None does."
                )
                repair = "Remove this file and those after it from the branch, and click again."
                yield Breach(CLAIMS, path, detail, repair)
