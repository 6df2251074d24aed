"""Turn the files that an agent changed into a round's outcome: a sha, a grave or neither."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from physics.agents.loop.goals import Outcome
from physics.commands.clicking import click_one
from physics.commands.tightening import hatch_tighter
from physics.core.bounds import Bound
from physics.core.bundle import Files
from physics.core.errors import Damage, Refusal, Unknown
from physics.core.ids import short
from physics.core.state import Entry
from physics.core.storage.branches import merge_file
from physics.core.storage.store import Store
from physics.core.words import abbreviate_list, truncate
from physics.engine.session import Session
from physics.graveyard import snapshot_of
from physics.inputs.changes import Stored
from physics.inputs.folders import Content, Snapshot, listing
from physics.views.graves import existing_graves

DETAIL_CHARACTERS = 600


class Ending(NamedTuple):
    """How a round ended, with the id of any sha or grave, and a short explanation."""

    outcome: Outcome
    id: str | None
    detail: str


class NoClick(Exception):
    """Raised when a round ends before its change is clicked."""

    def __init__(self, outcome: Outcome, detail: str = "", identity: str | None = None) -> None:
        """Keep how the round ended as `ending`. `identity` names any grave that it repeats."""
        self.ending = Ending(outcome, identity, truncate(detail, DETAIL_CHARACTERS))


def merge_onto_head(
    changed_to: Snapshot, given: Files, head: str | None, store: Store, scratch: Path
) -> Snapshot:
    """Merge an agent's change, from `given` to `changed_to`, with what has clicked since.

    Raise `NoClick` if the change conflicts with the head, or adds nothing to it.
    """
    files = listing(changed_to)
    changed = {path for path in {*files, *given} if files.get(path) != given.get(path)}
    if not changed:
        raise NoClick(Outcome.UNCHANGED)
    at_head = snapshot_of(head, store)
    snapshot = dict(at_head)
    conflicts = []
    for path in sorted(changed):
        current, new, base = at_head.get(path), changed_to.get(path), given.get(path)
        if current != new and (current and current.file) != base:  # Both sides changed this file.
            text = None
            if current and new and base:
                text = merge_file(store.object(base.id), current.data, new.data, scratch)
            if new and text is not None:
                new = Content(text, new.executable, new.link)
            else:
                conflicts.append(path.partition("/")[2] or path)
        snapshot.pop(path, None)
        if new:
            snapshot[path] = new
    if conflicts:
        detail = f"Another round has changed the same lines of {abbreviate_list(conflicts)}."
        raise NoClick(Outcome.CONFLICT, detail)
    if snapshot == at_head:
        raise NoClick(Outcome.UNCHANGED, "Another round has made the same change.")
    return snapshot


def click_round(
    head: Entry,
    change: Stored,
    message: str,
    bounds: Collection[str],
    awaited: tuple[str, ...],
    session: Session,
    on_hatched: Callable[[str], None],
) -> Ending:
    """Click an agent's change on the head, and return how the round ended.

    No death is declared, so nothing can die. `bounds` are tightened, and `awaited` tests may still
    fail. `on_hatched` receives the candidate's id just before the click. Raise `NoClick` if the
    change is refused, repeats a grave, changes nothing, or cannot be tested.
    """
    try:
        before = session.store.bundle(head["bundle"])
        candidate, steps = hatch_tighter(head["sha"], change, bounds, message, session)
        _require_same_bounds(before.bounds, candidate.bundle.bounds, bounds)
        graves = existing_graves([candidate], session.store, same=session.options.same)
        if grave := graves.get(candidate.id):
            cites = abbreviate_list(delta["cites"] or "no claim" for delta in grave["deltas"])
            detail = f"It repeats {short(grave['candidate'])}, which is buried, citing {cites}."
            raise NoClick(Outcome.REPEAT, detail, grave["candidate"])
        if candidate.bundle.id == before.id:
            raise NoClick(Outcome.UNCHANGED)
        on_hatched(candidate.id)
        result = click_one(replace(candidate, awaited=awaited), session)
    except Damage:
        raise
    except (Refusal, Unknown) as error:
        outcome = Outcome.REFUSED if isinstance(error, Refusal) else Outcome.UNKNOWN
        raise NoClick(outcome, error.cause) from None
    pressed = result.pressed
    if result.sha:
        moved = [step for step in steps if not step.why_not]
        gains = [f"{step.id} {step.before:,} to {step.after:,}" for step in moved]
        if pressed.tests and pressed.tests.joined:
            gains.insert(0, f"passes {abbreviate_list(pressed.tests.joined, 2)}")
        return Ending(Outcome.SHA, result.sha, "; ".join(gains))
    if result.grave:
        cited = {delta.cites or "uncitable" for delta in pressed.deltas}
        return Ending(Outcome.GRAVE, candidate.id, abbreviate_list(cited, 3))
    return Ending(Outcome.UNKNOWN, None, truncate("\n".join(pressed.notes), DETAIL_CHARACTERS))


def _require_same_bounds(
    before: Sequence[Bound], now: Sequence[Bound], goal: Collection[str]
) -> None:
    """Raise `NoClick` if the agent changed how the goal is measured, or set any other bound.

    A limit of its own would bind all the later rounds.
    """
    known = {bound.id: bound for bound in before}
    for bound in now:
        if bound.id in goal and bound.version != known[bound.id].version:
            raise NoClick(Outcome.REFUSED, f"It changes how the goal is measured: {bound.id}.")
        if bound.id not in goal and (bound.id not in known or bound.limit != known[bound.id].limit):
            raise NoClick(
                Outcome.REFUSED, f"It sets the bound {bound.id}, which only a person may."
            )
