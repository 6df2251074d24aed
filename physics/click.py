"""click: give a candidate a sha if and only if the full set of scenarios yields no delta."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from physics.core.candidate import Candidate
from physics.core.claims import commitments
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.hunt import Hunted
from physics.core.ids import hash_value
from physics.core.results import Clicked, Pressed
from physics.core.scenario import Scenario
from physics.core.state import Commitment, Entry, Kind
from physics.engine.session import Session
from physics.floor import press
from physics.graveyard import bury, graves_freed_by_deaths
from physics.ledger import append, fold
from physics.residue import queue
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
    """Press a candidate on every scenario, record the outcome, and return its sha if it is green.

    Return None if it has deltas and is buried, if its outcome is unknown, or if a rival's click
    added a commitment that it does not meet. The `rivals` are pressed and recorded in the same way,
    and `settled` is called with each group of results as it is recorded. A candidate that has an
    entry in `hunts` also needs that hunt to be green, even if the hunt minted nothing. Any refusal
    is raised before the first contact.
    """
    candidates = [candidate, *rivals]
    hunts = hunts or {}
    shas: dict[str, str | None] = {}
    scenarios = admit(candidates, session)
    for group in press(candidates, scenarios, session=session, whole=True, twice=True):
        hunted = (pressed.with_hunt(hunts.get(pressed.candidate.id)) for pressed in group)
        results = [_settle(pressed, scenarios, session) for pressed in hunted]
        settled(results)
        shas |= {clicked.pressed.candidate.id: clicked.sha for clicked in results}
    return shas[candidate.id]


def admit(candidates: Sequence[Candidate], session: Session) -> list[Scenario]:
    """Return the full set of scenarios, having checked that these candidates may be clicked.

    Refuse if the set is damaged, or if a candidate would kill a commitment without declaring it.
    The executor is also told to hide the candidates' bodies from derive.
    """
    session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
    # `hold` looks only at a bundle's claims, so one call serves all candidates with equal claims.
    by_claims = {
        tuple(claim.digest for claim in candidate.bundle.claims): candidate
        for candidate in candidates
    }
    for candidate in by_claims.values():
        scenarios = hold(candidate.bundle, store=session.store)
    for candidate in candidates:
        commitments.require_declared(
            candidate, unmet_commitments(candidate, scenarios, session), {}
        )
    return scenarios


def unmet_commitments(
    candidate: Candidate, scenarios: Sequence[Scenario], session: Session
) -> list[commitments.Unmet]:
    """Return the live commitments that the candidate does not meet.

    Some show in its files. Others, such as its tests and worlds, take a worker to find.
    """
    found_by_workers = session.evaluator_for(candidate.bundle).unmet_commitments(
        candidate, scenarios, session
    )
    return commitments.unmet(candidate, session.state.live) + found_by_workers


def _settle(pressed: Pressed, scenarios: Sequence[Scenario], session: Session) -> Clicked:
    """Record a grave for a press with deltas, or a sha for a green one, and return the result.

    A sha is recorded with the commitments that it adds and kills, and its differences go to
    residue. Nothing is recorded if the outcome is unknown, if a death is undeclared, or if the
    click would change nothing.
    """
    candidate, store = pressed.candidate, session.store
    if pressed.deltas:
        return Clicked(pressed, grave=bury(candidate, pressed.deltas, store=store))
    if pressed.table is None:
        return Clicked(pressed)
    dying = unmet_commitments(candidate, scenarios, session)
    try:  # An earlier candidate of this command may have added claims.
        commitments.require_declared(candidate, dying, {})
    except Refusal as refusal:
        return Clicked(pressed, refused=str(refusal))

    sha = stamp(Organs(candidate.bundle, scenarios))
    deaths = list(_deaths(dying, candidate, session)) if dying else []
    order = sum(entry.kind == Kind.SHA_TRANSITION for entry in store.entries)
    origin = hash_value("origin", [store.parents, order, candidate.id])
    changes = session.evaluator_for(candidate.bundle).new_commitments(
        pressed, dying, scenarios, session
    )
    births = commitments.births(candidate, fold(deaths, session.state).live, origin)
    births += [replace(commitment, origin=origin) for commitment in changes.births]
    if sha == session.state.head and not (dying or births or changes.revives):
        return Clicked(pressed, sha)
    fields: dict[str, Json] = {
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
    }
    if changes.revives:
        fields["revives"] = list(map(asdict, changes.revives))
    if changes.implied:
        fields["implied"] = [asdict(commitment) | {"by": by} for commitment, by in changes.implied]
    if pressed.renamed:
        fields["renamed"] = [rename.to_json() for rename in pressed.renamed]
    if changes.measured:
        fields["measured"] = dict(changes.measured)
    for entry in (*deaths, Entry(Kind.SHA_TRANSITION, fields)):
        append(entry, store=store)
    for difference in pressed.differences:
        queue(difference, store=store, candidate=candidate.id)
    died = tuple(unmet.label for unmet in dying)
    implied = tuple(commitment.label for commitment, _ in changes.implied)
    return Clicked(pressed, sha, deaths=died, implied=implied)


def _deaths(
    dying: Sequence[commitments.Unmet], candidate: Candidate, session: Session
) -> Iterator[Entry]:
    """Yield a death entry, not yet recorded, for each label among the `dying` commitments.

    The entry holds the whole of what died. Its `survivors` are the buried candidates that the dead
    claim objected to, and that no remaining claim did. Its `failures` names the stored object that
    says how the click's dead tests fail.
    """
    staying = _claim_digests(session.state.claims)
    for unmet in dying:
        staying -= _claim_digests(unmet.commitments)
    graves = graves_freed_by_deaths(staying, store=session.store)
    failures = {key: why for unmet in dying for key, why in unmet.failures.items()}
    stored = {"failures": session.store.put_value(failures)} if failures else {}
    for unmet in dying:
        kill = commitments.kill_for(unmet.label, candidate.kills)
        assert kill is not None, "Every death was declared."
        digests = _claim_digests(unmet.commitments)
        fields = {
            "of": "claim",
            "label": unmet.label,
            "why": kill.why,
            "candidate": candidate.id,
            "terms": list(map(asdict, unmet.commitments)),
            "survivors": sorted({grave for digest in digests for grave in graves.get(digest, ())}),
        }
        yield Entry(Kind.DEATH, {**fields, **(stored if unmet.failures else {})})


def _claim_digests(claims: Sequence[Commitment]) -> set[str]:
    """Return the digests by which deltas and graves refer to these claims."""
    return {hash_value("claim", claim.value) for claim in claims}
