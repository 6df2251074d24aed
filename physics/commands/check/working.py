"""Holding the working bundle against the record: cheaply, or by pressing it afresh."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from physics.claims import terms
from physics.click import lacking
from physics.commands.check import CLAIMS, COVERAGE, LINEAGE, SCENARIOS
from physics.commands.check.fresh import check_fresh
from physics.commands.check.implied import check_implied
from physics.data.bundle import COVERAGE as COVERAGE_CLAIM
from physics.data.candidate import Candidate
from physics.data.delta import by_claim
from physics.data.ids import short
from physics.data.results import Breach, Pressed
from physics.data.review import SAYS as RULES
from physics.data.words import count
from physics.engine.session import Session
from physics.evaluators.suites.clicked import results_of
from physics.evaluators.suites.evaluator import live_tests
from physics.evaluators.suites.review.clicking import way_out
from physics.floor import press
from physics.hatch import hatch
from physics.inputs.changes import Folder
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
            command = f'physics click {terms.kill_flags([cites])} --why "…"'
            repair = f"Mend the source, or let the test die on the record:\n  {command}"
        if cites and first.kept and not first.claim:
            invariant, path, detail = CLAIMS, cites.partition("::")[0], first.detail
        yield Breach(invariant, path, detail, repair)


def _undeclared(candidate: Candidate, unmet: Sequence[terms.Unmet]) -> Iterator[Breach]:
    kills = terms.kill_flags([each.label for each in unmet])
    repair = f'Undo that, or let it die on the record:\n  physics click {kills} --why "…"'
    for each in unmet:
        path = terms.where(each.terms[0], candidate.place, {})
        yield Breach(CLAIMS, path, f"In the working bundle, {each.how}.", repair)
