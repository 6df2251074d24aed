"""click: a sha if and only if the full set yields no delta."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from physics.claims import terms
from physics.data.candidate import Candidate
from physics.data.errors import Refusal
from physics.data.hunt import Hunted
from physics.data.ids import hash_value
from physics.data.results import Clicked, Pressed
from physics.data.scenario import Scenario
from physics.data.state import Entry, Kind, Term
from physics.engine.session import Session
from physics.evaluators.worlds import Fixtures
from physics.floor import press
from physics.graveyard import bury, freed
from physics.ledger import append, fold
from physics.scenarios import hold
from physics.stamp import Organs, stamp


def click(candidate: Candidate, *, session: Session) -> str | None:
    """The candidate's sha; or None, if it is buried or its outcome is unknown."""
    ((clicked,),) = click_all([candidate], session=session)
    return clicked.sha


def click_all(
    candidates: Sequence[Candidate], *, session: Session, hunts: Mapping[str, Hunted] | None = None
) -> Iterator[list[Clicked]]:
    """Press candidates together, then settle each in turn. Any refusal comes before any contact.

    A candidate that was hunted first needs a green hunt too, even if nothing of it was minted.
    """
    scenarios = admit(candidates, session)
    for group in press(candidates, scenarios, session=session, whole=True, twice=True):
        yield [
            _settle(p.after((hunts or {}).get(p.candidate.id)), scenarios, session) for p in group
        ]


def admit(candidates: Sequence[Candidate], session: Session) -> list[Scenario]:
    """The full set; or a refusal, if it is damaged or a candidate would kill in silence."""
    session.keep_from_derive(candidates)
    # The set is the same for all; what `hold` asks of a bundle is in its claims.
    by_claims = {tuple(c.digest for c in each.bundle.claims): each for each in candidates}
    for candidate in by_claims.values():
        scenarios = hold(candidate.bundle, store=session.store)
    for candidate in candidates:
        terms.require_declared(candidate, lacking(candidate, scenarios, session), {})
    return scenarios


def lacking(
    candidate: Candidate, scenarios: Sequence[Scenario], session: Session
) -> list[terms.Unmet]:
    """The live claims, names, settings, worlds and tests that this candidate does not hold."""
    found = terms.unmet(candidate, session.state.live)
    found += Fixtures(candidate.bundle, scenarios, session).unmet(session.state.live)
    if candidate.bundle.project:
        from physics.evaluators.suites.press import live_tests_of

        found += live_tests_of(candidate, session).unmet()
    return found


def _settle(pressed: Pressed, scenarios: Sequence[Scenario], session: Session) -> Clicked:
    candidate, store = pressed.candidate, session.store
    if pressed.deltas:
        return Clicked(pressed, grave=bury(candidate, pressed.deltas, store=store))
    if pressed.table is None:
        return Clicked(pressed)
    dying = lacking(candidate, scenarios, session)
    try:  # an earlier candidate of this command may have borne claims
        terms.require_declared(candidate, dying, {})
    except Refusal as refusal:
        return Clicked(pressed, refused=str(refusal))

    sha = stamp(Organs(candidate.bundle, scenarios))
    deaths = list(_deaths(dying, candidate, session)) if dying else []
    after = fold(deaths, session.state)
    order = sum(entry.kind == Kind.SHA_TRANSITION for entry in store.entries)
    origin = hash_value("origin", [store.parents, order, candidate.id])
    births = terms.births(candidate, after.live, origin)
    births += Fixtures(candidate.bundle, scenarios, session).pins(dying, origin)
    births += [replace(t, origin=origin) for t in pressed.tests.births] if pressed.tests else []
    revives = [asdict(term) for term in pressed.tests.revived] if pressed.tests else []
    if sha == session.state.head and not (deaths or births or revives):
        return Clicked(pressed, sha)
    fields = {
        "sha": sha,
        "parent": candidate.parent,
        "message": candidate.message,
        "candidate": candidate.id,
        "bundle": candidate.bundle.id,
        "tree": candidate.tree,
        "scenarios": len(scenarios),
        "table": pressed.table,
        **({"samples": list(pressed.samples)} if pressed.samples else {}),
        "order": order,
        "births": [asdict(term) for term in births],
        **({"revives": revives} if revives else {}),
    }
    transition = Entry(Kind.SHA_TRANSITION, fields)
    for entry in (*deaths, transition):
        append(entry, store=store)
    session.state = replace(fold([transition], after), head=sha)
    return Clicked(pressed, sha, deaths=tuple(each.label for each in dying))


def _deaths(
    dying: Sequence[terms.Unmet], candidate: Candidate, session: Session
) -> Iterator[Entry]:
    """A death is recorded with the whole of what died, and with what it had been holding back."""

    def digests(of: Sequence[Term]) -> set[str]:
        return {hash_value("claim", term.value) for term in of}

    staying = digests(session.state.claims).difference(*(digests(each.terms) for each in dying))
    graves = freed(staying, store=session.store)
    for each in dying:
        kill = terms.kill_for(each.label, candidate.kills)
        assert kill is not None, "every death was declared"
        fields = {
            "of": "claim",
            "label": each.label,
            "why": kill.why,
            "candidate": candidate.id,
            "terms": [asdict(term) for term in each.terms],
            "survivors": sorted({g for d in digests(each.terms) for g in graves.get(d, ())}),
        }
        yield Entry(Kind.DEATH, fields)
