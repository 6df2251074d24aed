"""Recording nothing for a click or a press that only repeats the project's last click."""

from dataclasses import replace

from physics.core.results import Clicked, Pressed
from physics.core.state import Kind
from physics.engine.committed import CommittedResults
from physics.engine.session import Session
from physics.inputs.lookup import recorded_candidate


def drop_repeat(pressed: Pressed, session: Session) -> Pressed:
    """Discard a project's pending entries if they only hatch the head's files and reuse its runs.

    Recording them would add files to a pull request, and say nothing new. The result is then
    returned with the head's own candidate, which is on the record. Any other is returned as it is.
    """
    store, candidate = session.store, pressed.candidate
    head = store.click_of(session.state.head) if store.has_archives else None
    if not head or head["tree"] != candidate.tree or candidate.parent != head["sha"]:
        return pressed
    hatches = [entry["candidate"] for entry in store.entries if entry.kind == Kind.HATCH]
    reused = [
        entry
        for entry in store.entries
        if entry.kind == Kind.CONTACT and entry["cached"] == entry["contacts"]
    ]
    if hatches != [candidate.id] or len(store.entries) != len(reused) + 1 or pressed.deltas:
        return pressed
    store.entries.clear()
    return replace(pressed, candidate=recorded_candidate(head["candidate"], store=store))


def commit_unless_repeated(
    committed: CommittedResults[Clicked], session: Session, group: list[Clicked]
) -> None:
    """Commit a group of clicks and hand them on. One that repeats the head's records nothing."""
    committed.add([replace(one, pressed=drop_repeat(one.pressed, session)) for one in group])
