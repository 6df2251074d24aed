"""For an adopted project: all that has changed since a revision can fail, and plays fair."""

from dataclasses import replace

from physics.commands.check import CLAIMS
from physics.commands.check.earlier_tests import Revision
from physics.data.results import Breach, Pressed
from physics.data.state import Kind
from physics.engine.session import Session
from physics.evaluators.suites.merge_base import project_at
from physics.evaluators.suites.review import clicking
from physics.evaluators.suites.tests import Tests
from physics.storage import history


def check_findings(
    since: str, revision: Revision, replayed: Pressed, allow: str, session: Session
) -> tuple[list[Breach], Pressed]:
    """The breaches, and the replay with any notes. Under `edits: die` there are only notes."""
    home = session.project_root
    assert home is not None, "only a project has a revision"
    base = revision.base or project_at(history.merge_bases(home, since)[0], home, session)
    found = clicking.since(base.bundle, Tests(replayed.candidate, session))
    deaths = filter(revision.is_new, session.store.every(Kind.DEATH))
    dead = {death["label"] for death in deaths if death["of"] == "claim" and not death["terms"]}
    found = [each for each in found if each.label not in dead]
    red = clicking.standing(found, (), allow) if revision.base else []
    notes = [clicking.as_note(each) for each in found if each.is_a_note or not revision.base]
    breaches = [
        Breach(CLAIMS, f.path, f"{f.detail} ({f.cites})\n{f.witness}", clicking.way_out(red))
        for f in red
    ]
    return breaches, replace(replayed, notes=(*replayed.notes, *notes))
