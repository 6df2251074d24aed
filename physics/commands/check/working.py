"""Holding the working bundle against the record: cheaply, or by pressing it afresh."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from physics.bundles.hunt.search import hunt, new_seed
from physics.click import lacking
from physics.core.bounds import Bound
from physics.core.bundle import COVERAGE as COVERAGE_CLAIM
from physics.core.candidate import Candidate
from physics.core.claims import commitments
from physics.core.delta import by_claim
from physics.core.ids import short
from physics.core.invariants import CLAIMS, COVERAGE, LINEAGE, SCENARIOS
from physics.core.results import Breach, Pressed
from physics.core.review import SAYS as RULES
from physics.core.state import Kind
from physics.core.storage import layout
from physics.core.words import count, cut
from physics.engine.session import Base, Mode, Session
from physics.floor import press
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.ledger import fold
from physics.project.comparison.revisions import project_at
from physics.project.evaluator import live_tests
from physics.project.kept.checking import check_implied
from physics.project.review.clicking import way_out
from physics.project.runs.recorded import results_of
from physics.scenarios import frozen
from physics.stamp import Organs, stamp


def check_working(
    working: Folder, session: Session, allow: str, *, current: bool, replay: bool
) -> tuple[list[Breach], Pressed | None]:
    """The store is a scratch one: nothing here is recorded, and nothing cached is used."""
    # A branch's own clicks are not believed, so a project is given no parent.
    candidate = hatch(
        None if working.is_a_project else session.state.head, working, store=session.store
    )
    scenarios = frozen(session.store)
    if not scenarios:
        repair = "physics mint --setups setups.jsonl"
        return [
            Breach(SCENARIOS, "scenarios", "There are no scenarios to hold it to.", repair)
        ], None
    short_of = (
        lacking(candidate, scenarios, session)
        if replay
        else commitments.unmet(candidate, session.state.live)
    )
    sha = stamp(Organs(candidate.bundle, scenarios))
    clicked = session.store.click_of(sha)
    if candidate.bundle.project and clicked and not replay:
        short_of += live_tests(candidate, results_of(clicked, session.store), session).unmet()
    breaches = list(_undeclared(candidate, short_of))
    if current and not clicked:
        detail = f"With all scenarios it stamps to {short(sha)}, which has never clicked."
        breaches.append(Breach(LINEAGE, working.name, detail, "physics click"))
    if not replay:
        return breaches, None
    candidate = replace(candidate, allow=allow)
    ((pressed,),) = press([candidate], scenarios, session=session, whole=True, twice=True)
    breaches += _contradicted(pressed, working.name)
    if session.revision and session.revision.commit and not breaches:
        breaches += check_implied(session.revision, session)
    found, pressed = check_fresh(pressed, session)
    return breaches + found, pressed


def _contradicted(pressed: Pressed, name: str) -> Iterator[Breach]:
    for finding in pressed.findings:
        detail = f"{finding.detail} ({finding.cites})\n{finding.witness}"
        yield Breach(CLAIMS, finding.path, detail, way_out(pressed.findings))
    for cites, deltas in by_claim(pressed.deltas).items():
        if pressed.findings and cites in RULES:
            continue
        first = deltas[0]
        where = f" On scenario {short(first.scenario)}:" if first.scenario else ""
        what = f"{count(len(deltas), 'delta')} citing {cites or 'no claim'}"
        detail = f"Pressed afresh, it yields {what}.{where} {first.detail}"
        invariant, path = COVERAGE if cites == COVERAGE_CLAIM else LINEAGE, name
        repair = "Mend the bundle until this shows no delta:\n  physics press --no-cache"
        if cites and first.kept:
            command = f'physics click {commitments.kill_flags([cites])} --why "…"'
            repair = f"Mend the source, or let the test die on the record:\n  {command}"
        if cites and first.kept and not first.claim:
            invariant, path, detail = CLAIMS, cites.partition("::")[0], first.detail
        yield Breach(invariant, path, detail, repair)


def _undeclared(candidate: Candidate, unmet: Sequence[commitments.Unmet]) -> Iterator[Breach]:
    kills = commitments.kill_flags([each.label for each in unmet])
    repair = f'Undo that, or let it die on the record:\n  physics click {kills} --why "…"'
    for each in unmet:
        path = commitments.where(each.commitments[0], candidate.place, {})
        yield Breach(CLAIMS, path, f"In the working bundle, {each.how}.", repair)


SETUP_CHARACTERS = 300
NOT_HUNTED = "No fresh setup was drawn, as none has a stored reply. To hunt: physics check --live"


def check_fresh(replayed: Pressed, session: Session) -> tuple[list[Breach], Pressed]:
    """The breaches that fresh setups show, and the replay with its hunt. Nothing is minted."""
    candidate, bundle = replayed.candidate, replayed.candidate.bundle
    if not bundle.fresh or replayed.deltas:
        return [], replayed
    if bundle.samples and session.mode is Mode.OFFLINE:
        return [], replace(replayed, notes=(*replayed.notes, NOT_HUNTED))
    hunted = hunt(candidate, bundle.hunt, new_seed(), bundle.fresh, session)
    setups = {find.setup.id: find.setup.setup.decode(errors="replace") for find in hunted.found}
    repair = f"Freeze what was found, then mend the bundle:\n  physics hunt {hunted.again}"
    breaches = []
    for delta in hunted.deltas:
        setup = cut(setups.get(delta.scenario or "", "any setup"), SETUP_CHARACTERS)
        detail = f"A hunt yields a delta citing {delta.cites or 'no claim'}. On {setup}: "
        breaches.append(Breach(LINEAGE, candidate.place, detail + delta.detail, repair))
    return breaches, replayed.after(hunted)


def against(stored: Collection[str], session: Session) -> Session:
    """A session in which the bounds that were live then still are, unless a death names them."""
    store, state = session.store, session.state
    if not any(Bound.of(commitment.value) for commitment in state.live):
        return session
    entries = [*store.every(Kind.SHA_TRANSITION), *store.every(Kind.DEATH)]
    old = [entry for entry in entries if layout.ledger_path(entry.file) in stored]
    new = [entry for entry in entries if layout.ledger_path(entry.file) not in stored]
    dead = {entry["label"] for entry in new if entry.fields.get("of") == "claim"}
    then, now = fold(old), {commitment.id for commitment in state.live}
    bounds = [commitment for commitment in then.live if Bound.of(commitment.value)]
    ended = [
        commitment
        for commitment in bounds
        if commitment.id not in now and commitment.label not in dead
    ]
    store.state = replace(state, live=(*state.live, *ended))
    if not (head := store.click_of(then.head)):
        return session
    commit = session.revision.commit if session.revision else None
    bundle = project_at(commit, session) if commit else store.bundle(head["bundle"])
    return replace(session, base=Base(bundle, frozenset(commitment.id for commitment in bounds)))
