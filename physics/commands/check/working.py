"""Check the working bundle against the record, either cheaply or by pressing it afresh."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from physics.bundles.hunt.search import hunt, new_seed
from physics.click import unmet_commitments
from physics.core.bounds import Bound
from physics.core.bundle import COVERAGE as COVERAGE_CLAIM
from physics.core.candidate import Candidate
from physics.core.claims import commitments
from physics.core.delta import by_cause
from physics.core.ids import short
from physics.core.invariants import CLAIMS, COVERAGE, LINEAGE, SCENARIOS
from physics.core.results import Breach, Pressed
from physics.core.review import SAYS as RULES
from physics.core.state import Kind
from physics.core.storage import layout
from physics.core.words import pluralize, truncate
from physics.engine.session import Base, Mode, Session
from physics.floor import press
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.ledger import fold
from physics.project.comparison.revisions import project_at
from physics.project.kept.checking import check_implied
from physics.project.kept.renamed import check_renames
from physics.project.live_claims import live_tests
from physics.project.review.clicking import remedy_for
from physics.project.runs.recorded import results_of
from physics.scenarios import frozen
from physics.stamp import Organs, stamp
from physics.views.lines import failure_text, failure_title, kill_command

SETUP_CHARACTERS = 300
NOT_HUNTED = "No fresh setup was drawn, as none has a stored reply. To hunt: physics check --live"


def working_candidate(working: Folder, session: Session) -> Candidate:
    """Hatch the working bundle. A project has no parent, as a branch's clicks are not believed."""
    return hatch(None if working.is_a_project else session.state.head, working, store=session.store)


def check_working(
    candidate: Candidate,
    working: Folder,
    session: Session,
    allow: str,
    *,
    current: bool,
    replay: bool,
) -> tuple[list[Breach], Pressed | None]:
    """Return the working bundle's breaches, and the result of pressing it if `replay` is set.

    `candidate` is hatched from it. The session has a scratch store, so nothing is recorded and no
    cached result is used.
    """
    scenarios = frozen(session.store)
    if not scenarios:
        repair = "physics mint --setups setups.jsonl"
        detail = "There are no scenarios to hold it to."
        return [Breach(SCENARIOS, "scenarios", detail, repair)], None
    if replay:
        unmet = unmet_commitments(candidate, scenarios, session)
    else:
        unmet = commitments.unmet(candidate, session.state.live)
    sha = stamp(Organs(candidate.bundle, scenarios))
    clicked = session.store.click_of(sha)
    if candidate.bundle.project and clicked and not replay:
        unmet += live_tests(candidate, results_of(clicked, session.store), session).unmet()
    unmet = [one for one in unmet if not commitments.kill_for(one.label, candidate.kills)]
    breaches = list(_undeclared_deaths(candidate, unmet))
    if current and not clicked:
        if working.is_a_project:
            detail = f"The current files would have the sha {short(sha)}, which has never clicked."
        else:
            detail = f"With all scenarios it stamps to {short(sha)}, which has never clicked."
        breaches.append(Breach(LINEAGE, working.name, detail, "physics click"))
    if not replay:
        return breaches, None
    candidate = replace(candidate, allow=allow)
    ((pressed,),) = press([candidate], scenarios, session=session, whole=True, twice=True)
    breaches += _breaches_of_replay(pressed, working.name)
    if session.revision and session.revision.commit and not breaches:
        breaches += check_renames(session.revision, session)
        breaches += check_implied(session.revision, session)
    found, pressed = check_fresh(pressed, session)
    return breaches + found, pressed


def _breaches_of_replay(pressed: Pressed, name: str) -> Iterator[Breach]:
    """Yield a breach for each finding of a replay, and for each cause of its deltas."""
    for finding in pressed.findings:
        detail = f"{finding.detail} ({finding.cites})\n{finding.witness}"
        yield Breach(CLAIMS, finding.path, detail, remedy_for(pressed.findings))
    for deltas in by_cause(pressed.deltas):
        cites = deltas[0].cites
        if pressed.findings and cites in RULES:
            continue
        first = deltas[0]
        where = f" On scenario {short(first.scenario)}:" if first.scenario else ""
        what = f"{pluralize(len(deltas), 'delta')} citing {cites or 'no claim'}"
        detail = f"Pressed afresh, it yields {what}.{where} {first.detail}"
        invariant = COVERAGE if cites == COVERAGE_CLAIM else LINEAGE
        path = name
        subject = "bundle"
        if pressed.candidate.bundle.project:
            title = failure_title(cites, deltas, pressed.candidate.bundle)
            detail = f"{title}\n{failure_text(deltas)}"
            subject = "source"
        repair = f"Fix the {subject} until this shows no delta:\n  physics press --no-cache"
        if all(delta.kept for delta in pressed.deltas):
            command = kill_command(pressed.deltas)
            repair = f"Fix the source, or let the test die on the record:\n  {command}"
        if cites and first.kept and not first.claim:
            invariant, path, detail = CLAIMS, cites.partition("::")[0], failure_text(deltas)
        yield Breach(invariant, path, detail, repair)


def _undeclared_deaths(
    candidate: Candidate, unmet: Sequence[commitments.Unmet]
) -> Iterator[Breach]:
    """Yield a breach for each live commitment that the working bundle no longer holds."""
    kills = commitments.kill_flags([missing.label for missing in unmet])
    repair = f'Undo that, or let it die on the record:\n  physics click {kills} --why "…"'
    for missing in unmet:
        path = commitments.location_of(missing.commitments[0], candidate.place, {})
        place = "current files" if candidate.bundle.project else "working bundle"
        yield Breach(CLAIMS, path, f"In the {place}, {missing.reason}.", repair)


def check_fresh(replayed: Pressed, session: Session) -> tuple[list[Breach], Pressed]:
    """Hunt on fresh setups after a green replay. Return any breaches, and the updated replay.

    Nothing is minted. If the bundle sets no `fresh`, or the replay has deltas, nothing is hunted.
    """
    candidate, bundle = replayed.candidate, replayed.candidate.bundle
    if not bundle.fresh or replayed.deltas:
        return [], replayed
    if bundle.samples and session.mode is Mode.OFFLINE:
        return [], replace(replayed, notes=(*replayed.notes, NOT_HUNTED))
    hunted = hunt(candidate, bundle.hunt, new_seed(), bundle.fresh, session)
    setups = {find.setup.id: find.setup.setup.decode(errors="replace") for find in hunted.found}
    repair = f"Freeze what was found, then fix the bundle:\n  physics hunt {hunted.again}"
    breaches = []
    for delta in hunted.deltas:
        setup = truncate(setups.get(delta.scenario or "", "any setup"), SETUP_CHARACTERS)
        detail = f"A hunt yields a delta citing {delta.cites or 'no claim'}. On {setup}: "
        breaches.append(Breach(LINEAGE, candidate.place, detail + delta.detail, repair))
    return breaches, replayed.with_hunt(hunted)


def session_with_earlier_bounds(stored: Collection[str], session: Session) -> Session:
    """Return a session in which a revision's bounds are still live, unless a death names them.

    `stored` holds the paths of the revision's ledger files. The bounds are added to the state of
    the session's store, in place. The session that is returned also has the revision's bundle as
    its base.
    """
    store, state = session.store, session.state
    if not any(Bound.of(commitment.value) for commitment in state.live):
        return session
    entries = [*store.entries_of_kind(Kind.SHA_TRANSITION), *store.entries_of_kind(Kind.DEATH)]
    old = [entry for entry in entries if layout.ledger_path(entry.file) in stored]
    new = [entry for entry in entries if layout.ledger_path(entry.file) not in stored]
    dead = {entry["label"] for entry in new if entry.fields.get("of") == "claim"}
    then = fold(old)
    now = {commitment.id for commitment in state.live}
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
