"""Holding each click to what it says was implied, since that ends a claim with no death."""

from collections.abc import Iterator, Mapping

from physics.claims.kinds import BOUND
from physics.commands.check import CLAIMS
from physics.data.bounds import Bound
from physics.data.results import Breach
from physics.data.state import Entry, Kind, Term
from physics.data.suite import Results, function_of, identity_of
from physics.engine.session import Revision, Session
from physics.evaluators.suites.implied import implied
from physics.evaluators.suites.kept import written
from physics.evaluators.suites.tests import Suite, Tests
from physics.hatch import hatched
from physics.ledger import terms_in
from physics.runners.versions import versions_for
from physics.storage import layout
from physics.storage.reader import StoreReader


def unfounded(click: Entry, born_in: Mapping[str, str], reader: StoreReader) -> Iterator[str]:
    """The labels for which the stored files show no such statements. Nothing runs.

    `born_in` has the bundle in which each live term was born.
    """
    bundle = reader.bundle(click["bundle"])
    births = {identity_of(term): term.label for term in terms_in(click, "births")}
    versions = versions_for(bundle.carrier)
    for term, said in zip(terms_in(click, "implied"), click["implied"], strict=True):
        if any(_tightens(term, heir, click) for heir in terms_in(click, "births")):
            continue
        if term.id in born_in and identity_of(term) and (name := births.get(said["by"])):
            old = written(term.label, reader.bundle(born_in[term.id]), reader)
            if function_of(name) in versions.implications([written(name, bundle, reader)], [old]):
                continue
        yield term.label


def _tightens(term: Term, heir: Term, click: Entry) -> bool:
    """Only a replay can show that it allows no more findings."""
    if not ((then := Bound.of(term.value)) and (now := Bound.of(heir.value))):
        return False
    is_its_heir = (heir.label, heir.value.get("since")) == (term.label, click["bundle"])
    return is_its_heir and then.version == now.version and BOUND.meets(term.value, heir.value)


def check_implied(revision: Revision, session: Session) -> Iterator[Breach]:
    """For each click since the revision: list its tests, and prove again what they imply."""
    for click in filter(revision.is_new, session.store.every(Kind.SHA_TRANSITION)):
        said = zip(terms_in(click, "implied"), click.fields.get("implied", ()), strict=True)
        if not (ended := {term.id: (term, its["by"]) for term, its in said if identity_of(term)}):
            continue
        tests = Tests(hatched(click["candidate"], store=session.store), session)
        bundle = tests.candidate.bundle
        listed = tests.collect(bundle.body, Suite.of(bundle)) or Results()
        births = [
            t
            for t in terms_in(click, "births")
            if listed.names.get(identity_of(t) or "") == t.label
        ]
        proven = list(implied([term for term, _ in ended.values()], births, bundle, tests))
        for term, by in ended.values():
            if (term, by) not in proven:
                path = layout.ledger_path(click.file)
                detail = f"Line {click.line} says that a new test implies {term.label}. None does."
                repair = "Remove this file and those after it from the branch, and click again."
                yield Breach(CLAIMS, path, detail, repair)
