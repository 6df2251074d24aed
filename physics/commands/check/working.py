"""Holding the working bundle against the record: cheaply, or by pressing it afresh."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from physics.claims import terms
from physics.click import lacking
from physics.commands.check import CLAIMS, COVERAGE, LINEAGE, SCENARIOS
from physics.commands.check.earlier_tests import Revision, repair_for
from physics.commands.check.fresh import check_fresh
from physics.commands.check.implied import check_implied
from physics.data.bundle import COVERAGE as COVERAGE_CLAIM
from physics.data.candidate import Candidate
from physics.data.delta import by_claim
from physics.data.ids import short
from physics.data.results import Breach, Pressed
from physics.data.words import count, some
from physics.engine.session import Session
from physics.evaluators.suites.clicked import results_of
from physics.evaluators.suites.evaluator import live_tests
from physics.floor import press
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.scenarios import frozen
from physics.stamp import Organs, stamp


def check_working(
    working: Folder, session: Session, revision: Revision | None, *, current: bool, replay: bool
) -> tuple[list[Breach], Pressed | None]:
    """The store is a scratch one: nothing here is recorded, and nothing cached is used."""
    # That a test fails on the head too excuses nothing here, so a project is given no parent.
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
        else terms.unmet(candidate, session.state.live)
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
    ((pressed,),) = press([candidate], scenarios, session=session, whole=True, twice=True)
    if revision and (false := revision.false_already(pressed)):
        state, ended = session.state, {term.id for term in false}
        session.store.state = replace(state, live=tuple(t for t in state.live if t.id not in ended))
        ((pressed,),) = press([candidate], scenarios, session=session, whole=True, twice=True)
        names = some({term.label for term in false})
        note = f"False in the earlier revision too, and so not this branch's doing: {names}."
        pressed = replace(pressed, notes=(*pressed.notes, note))
    for cites, deltas in by_claim(pressed.deltas).items():
        first = deltas[0]
        where = f" On scenario {short(first.scenario)}:" if first.scenario else ""
        what = f"{count(len(deltas), 'delta')} citing {cites or 'no claim'}"
        detail = f"Pressed afresh, it yields {what}.{where} {first.detail}"
        invariant = COVERAGE if cites == COVERAGE_CLAIM else LINEAGE
        repair = "Mend the bundle until this shows no delta:\n  physics press --no-cache"
        repair = repair_for([cites]) if cites and first.kept else repair
        breaches.append(Breach(invariant, working.name, detail, repair))
    if revision and not breaches:
        breaches, pressed = revision.check(pressed)
        breaches += check_implied(revision, session)
    found, pressed = check_fresh(pressed, session)
    return breaches + found, pressed


def _undeclared(candidate: Candidate, unmet: Sequence[terms.Unmet]) -> Iterator[Breach]:
    kills = terms.kill_flags([each.label for each in unmet])
    repair = f'Undo that, or let it die on the record:\n  physics click {kills} --why "…"'
    for each in unmet:
        path = terms.where(each.terms[0], candidate.place, {})
        yield Breach(CLAIMS, path, f"In the working bundle, {each.how}.", repair)
