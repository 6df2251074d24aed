"""Deciding which differences in a project's residue no longer wait for anyone. Nothing runs."""

from physics.core.bundle import Bundle
from physics.core.difference_text import MARK_DIGITS, pin_mark
from physics.core.state import Kind
from physics.core.storage.store import Store
from physics.ledger import state_of
from physics.residue import QueuedDifference, differences_in


def waiting_differences(store: Store) -> list[str]:
    """Return the ids of the differences in residue that are not resolved, the latest first.

    One is resolved if a claim pins it, if the same code has shown a later difference, or if the
    head no longer has the change that made it.
    """
    queued = differences_in(store)
    head = store.click_of(state_of(store).head) if queued else None
    if head is None:
        return []
    now = store.bundle(head["bundle"])
    marks = {claim.label[-MARK_DIGITS - 1 :] for claim in state_of(store).claims}
    latest: dict[str, QueuedDifference] = {}
    waiting = []
    for identity, item in queued.items():
        newest = latest.setdefault(item.difference.code, item)
        is_answered = newest.candidate != item.candidate or pin_mark(identity) in marks
        if not is_answered and _still_has_the_change(now, item, store):
            waiting.append(identity)
    return waiting


def _still_has_the_change(now: Bundle, item: QueuedDifference, store: Store) -> bool:
    """Return whether a bundle has a difference's changed line, in a file that was not put back."""
    path, number = item.difference.path, item.difference.line
    hatches = store.entries_about(Kind.HATCH, item.candidate, limit=1)
    then = store.bundle(hatches[0]["bundle"]).body.get(path) if hatches else None
    current = now.body.get(path)
    if current is None or then is None or current == then:
        return current is not None
    parent = store.click_of(hatches[0]["parent"])
    if parent and store.bundle(parent["bundle"]).body.get(path) == current:
        return False
    if not (store.is_stored(then.id) and store.is_stored(current.id)):
        return True
    old, new = (
        [line.strip() for line in store.object(file.id).split(b"\n")] for file in (then, current)
    )
    return all(line in new for line in old[number - 1 : number])
