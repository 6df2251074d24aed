"""From what a seat left, to a sha, a grave or a round that is lost."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from physics.agents.loop.goals import Outcome
from physics.commands.clicking import click_one
from physics.commands.tightening import hatch_tighter
from physics.core.bounds import Bound
from physics.core.bundle import Files
from physics.core.errors import Damage, Refusal, Unknown
from physics.core.ids import short
from physics.core.state import Entry
from physics.core.storage.branches import merged
from physics.core.storage.store import Store
from physics.core.words import cut, first_few
from physics.engine.session import Session
from physics.graveyard import snapshot_of
from physics.inputs.changes import Stored
from physics.inputs.folders import Content, Snapshot, listing
from physics.views.graves import burials

DETAIL_CHARACTERS = 600

Ending: TypeAlias = tuple[Outcome, str | None, str]
"""Of a round: its outcome, an id, and a few words."""


class Lost(Exception):
    """A round ends with no click."""

    def __init__(self, outcome: Outcome, detail: str = "", identity: str | None = None) -> None:
        self.ending: Ending = outcome, identity, cut(detail, DETAIL_CHARACTERS)


def on_the_head(
    left: Snapshot, given: Files, head: str | None, store: Store, scratch: Path
) -> Snapshot:
    """The seat's change, with those that have clicked since it began."""
    files = listing(left)
    if not (changed := {p for p in {*files, *given} if files.get(p) != given.get(p)}):
        raise Lost(Outcome.UNCHANGED)
    before = snapshot_of(head, store)
    snapshot, conflicts = dict(before), []
    for path in sorted(changed):
        ours, theirs, base = before.get(path), left.get(path), given.get(path)
        if ours != theirs and (ours and ours.file) != base:
            texts = ours and theirs and base and (store.object(base.id), ours.data, theirs.data)
            if theirs and texts and (both := merged(*texts, scratch)) is not None:
                theirs = Content(both, theirs.executable, theirs.link)
            else:
                conflicts.append(path.partition("/")[2] or path)
        snapshot.pop(path, None)
        snapshot |= {path: theirs} if theirs else {}
    if conflicts:
        raise Lost(
            Outcome.CONFLICT, f"Another round has changed the same lines of {first_few(conflicts)}."
        )
    if snapshot == before:
        raise Lost(Outcome.UNCHANGED, "Another round has made the same change.")
    return snapshot


def clicked(
    head: Entry,
    change: Stored,
    message: str,
    bounds: Collection[str],
    awaited: tuple[str, ...],
    session: Session,
    hatched: Callable[[str], None],
) -> Ending:
    """No kill is declared, so nothing can die. `bounds` are tightened; `awaited` tests may fail."""
    try:
        before = session.store.bundle(head["bundle"])
        candidate, steps = hatch_tighter(head["sha"], change, bounds, message, session)
        _require_the_same(before.bounds, candidate.bundle.bounds, bounds)
        if grave := burials([candidate], session.store).get(candidate.id):
            cites = first_few(delta["cites"] or "no claim" for delta in grave["deltas"])
            detail = f"It repeats {short(grave['candidate'])}, which is buried, citing {cites}."
            raise Lost(Outcome.REPEAT, detail, grave["candidate"])
        if candidate.bundle.id == before.id:
            raise Lost(Outcome.UNCHANGED)
        hatched(candidate.id)
        result = click_one(replace(candidate, awaited=awaited), session)
    except Damage:
        raise
    except (Refusal, Unknown) as error:
        raise Lost(
            Outcome.REFUSED if isinstance(error, Refusal) else Outcome.UNKNOWN, error.cause
        ) from None
    pressed = result.pressed
    if result.sha:
        gains = [
            f"{each.id} {each.before:,} to {each.after:,}" for each in steps if not each.why_not
        ]
        joined = pressed.tests.joined if pressed.tests else []
        return (
            Outcome.SHA,
            result.sha,
            "; ".join([*[f"passes {first_few(joined, 2)}"] * bool(joined), *gains]),
        )
    if result.grave:
        return (
            Outcome.GRAVE,
            candidate.id,
            first_few({each.cites or "uncitable" for each in pressed.deltas}, 3),
        )
    return Outcome.UNKNOWN, None, cut("\n".join(pressed.notes), DETAIL_CHARACTERS)


def _require_the_same(before: Sequence[Bound], now: Sequence[Bound], goal: Collection[str]) -> None:
    """A seat may not move its own goal, nor bind all the later rounds by a limit of its own."""
    known = {bound.id: bound for bound in before}
    for bound in now:
        if bound.id in goal and bound.version != known[bound.id].version:
            raise Lost(Outcome.REFUSED, f"It changes how the goal is measured: {bound.id}.")
        if bound.id not in goal and (bound.id not in known or bound.limit != known[bound.id].limit):
            raise Lost(Outcome.REFUSED, f"It sets the bound {bound.id}, which only a person may.")
