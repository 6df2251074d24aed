"""click: a sha if and only if the full set yields no delta."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from physics.core.candidate import Candidate
from physics.core.claims import commitments
from physics.core.errors import Refusal
from physics.core.hunt import Hunted
from physics.core.ids import hash_value
from physics.core.results import Clicked, Pressed
from physics.core.scenario import Scenario
from physics.core.state import Commitment, Entry, Kind
from physics.engine.session import Session
from physics.floor import press
from physics.graveyard import bury, freed
from physics.ledger import append, fold
from physics.scenarios import hold
from physics.stamp import Organs, stamp


def click(
    candidate: Candidate,
    *,
    session: Session,
    rivals: Sequence[Candidate] = (),
    hunts: Mapping[str, Hunted] | None = None,
    settled: Callable[[list[Clicked]], None] = lambda group: None,
) -> str | None:
    """The candidate's sha; or None, if it is buried or its outcome is unknown.

    Its `rivals` are pressed beside it, and each is settled as it finishes. Any refusal comes before
    any contact. One that was hunted first needs a green hunt too, even if nothing was minted.
    """
    candidates, shas = [candidate, *rivals], dict[str, str | None]()
    scenarios = admit(candidates, session)
    for group in press(candidates, scenarios, session=session, whole=True, twice=True):
        hunted = (pressed.after((hunts or {}).get(pressed.candidate.id)) for pressed in group)
        settled(results := [_settle(pressed, scenarios, session) for pressed in hunted])
        shas |= {clicked.pressed.candidate.id: clicked.sha for clicked in results}
    return shas[candidate.id]


def admit(candidates: Sequence[Candidate], session: Session) -> list[Scenario]:
    """The full set; or a refusal, if it is damaged or a candidate would kill in silence."""
    session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
    # The set is the same for all; what `hold` asks of a bundle is in its claims.
    by_claims = {tuple(c.digest for c in each.bundle.claims): each for each in candidates}
    for candidate in by_claims.values():
        scenarios = hold(candidate.bundle, store=session.store)
    for candidate in candidates:
        commitments.require_declared(candidate, lacking(candidate, scenarios, session), {})
    return scenarios


def lacking(
    candidate: Candidate, scenarios: Sequence[Scenario], session: Session
) -> list[commitments.Unmet]:
    """The live terms that this candidate does not hold."""
    by_running = session.evaluator_for(candidate.bundle).lacking(candidate, scenarios, session)
    return commitments.unmet(candidate, session.state.live) + by_running


def _settle(pressed: Pressed, scenarios: Sequence[Scenario], session: Session) -> Clicked:
    candidate, store = pressed.candidate, session.store
    if pressed.deltas:
        return Clicked(pressed, grave=bury(candidate, pressed.deltas, store=store))
    if pressed.table is None:
        return Clicked(pressed)
    dying = lacking(candidate, scenarios, session)
    try:  # an earlier candidate of this command may have borne claims
        commitments.require_declared(candidate, dying, {})
    except Refusal as refusal:
        return Clicked(pressed, refused=str(refusal))

    sha = stamp(Organs(candidate.bundle, scenarios))
    deaths = list(_deaths(dying, candidate, session)) if dying else []
    order = sum(entry.kind == Kind.SHA_TRANSITION for entry in store.entries)
    origin = hash_value("origin", [store.parents, order, candidate.id])
    born = session.evaluator_for(candidate.bundle).born(pressed, dying, scenarios, session)
    births = commitments.births(candidate, fold(deaths, session.state).live, origin)
    births += [replace(commitment, origin=origin) for commitment in born.births]
    if sha == session.state.head and not (dying or births or born.revives):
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
        "births": list(map(asdict, births)),
        **({"revives": list(map(asdict, born.revives))} if born.revives else {}),
        **({"implied": [asdict(t) | {"by": by} for t, by in born.implied]} if born.implied else {}),
        **({"measured": dict(born.measured)} if born.measured else {}),
    }
    for entry in (*deaths, Entry(Kind.SHA_TRANSITION, fields)):
        append(entry, store=store)
    died, implied = (
        (unmet.label for unmet in dying),
        (commitment.label for commitment, _ in born.implied),
    )
    return Clicked(pressed, sha, deaths=tuple(died), implied=tuple(implied))


def _deaths(
    dying: Sequence[commitments.Unmet], candidate: Candidate, session: Session
) -> Iterator[Entry]:
    """A death is recorded with the whole of what died, and with what it had been holding back."""

    def digests(of: Sequence[Commitment]) -> set[str]:
        return {hash_value("claim", commitment.value) for commitment in of}

    staying = digests(session.state.claims).difference(
        *(digests(each.commitments) for each in dying)
    )
    graves = freed(staying, store=session.store)
    for unmet in dying:
        kill = commitments.kill_for(unmet.label, candidate.kills)
        assert kill is not None, "every death was declared"
        fields = {
            "of": "claim",
            "label": unmet.label,
            "why": kill.why,
            "candidate": candidate.id,
            "terms": list(map(asdict, unmet.commitments)),
            "survivors": sorted({g for d in digests(unmet.commitments) for g in graves.get(d, ())}),
        }
        yield Entry(Kind.DEATH, fields)
