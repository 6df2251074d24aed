"""Where a loop begins, and how far its head is from the goal."""

from dataclasses import replace

from physics.agents.loop import briefs
from physics.agents.loop.copies import Copies
from physics.agents.loop.goals import Goal
from physics.agents.loop.until import Until, awaited_by
from physics.bounds.versions import versions_of
from physics.commands.candidates import hatch_change
from physics.commands.clicking import click_one
from physics.commands.minting import freeze_suite
from physics.commands.tightening import chosen
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.state import Entry
from physics.core.storage.store import Store
from physics.core.words import first_few
from physics.engine.session import Session
from physics.inputs.changes import Folder
from physics.inputs.requests import Change
from physics.inputs.working import working_bundle
from physics.views.status import status, unmerged_night


def start_of(goal: Goal, working: Folder, copies: Copies, session: Session) -> Entry:
    """The head, once the working bundle has clicked: it may hold the new tests, or a new bound."""
    store = session.store
    freeze_suite(session)
    standing = status(working, store).working
    if standing != "clicked" and (night := unmerged_night(store)):
        bundle, _ = working_bundle(working, store)
        if not (bundle and store.has_clicked(bundle.id) and copies.go_on_from(night["sha"])):
            cause = (
                f"The head, {short(night['sha'])}, is an earlier loop's, and is not merged here."
            )
            raise Refusal(cause, "Merge its branch, or reject it: docs/loop.md#in-the-morning")
    elif standing not in ("clicked", "older"):
        candidate = hatch_change(Change("Begin a loop"), store)
        clicked = click_one(replace(candidate, awaited=awaited_by(goal.until)), session)
        assert session.commit is not None, "a workspace's sessions can commit"
        session.commit()
        store.catch_up()
        if not clicked.sha:
            cites = first_few({delta.cites or "no claim" for delta in clicked.pressed.deltas})
            why = f"it contradicts {cites}" if cites else "its outcome is unknown"
            cause = f"A loop begins at a sha, and the working bundle gets none: {why}."
            show = Command("show", [short(clicked.pressed.candidate.id)])
            raise Refusal(cause, "Mend that, or name a failing test with --until. For more: ", show)
    head = store.click_of(session.state.head)
    assert head is not None, "the working bundle has clicked"
    return head


class Aims:
    def __init__(self, goal: Goal, start: Entry, store: Store) -> None:
        self._goal, self.start, self.until = goal, start, Until(goal.until, start, store)
        bundle = store.bundle(start["bundle"])
        self.bounds = [*goal.lower, *goal.higher] and chosen([*goal.lower, *goal.higher], bundle)
        for bound in bundle.bounds:
            right, wrong = (
                ("raise", goal.lower) if bound.key == "at_least" else ("lower", goal.higher)
            )
            if bound.id in wrong:
                raise Refusal(
                    f"The bound {bound.id} has `{bound.key}`.", f"Use: --{right} {bound.id}"
                )
        self.head, self.told, self.words = start, "", ""
        self.failing: tuple[str, ...] = ()
        self._are_at_zero = False

    def look(self, head: Entry, session: Session) -> None:
        """At the loop's own latest sha, whatever else has clicked. Its readings are cached."""
        store, state, goal = session.store, session.state, self._goal
        bundle, said = store.bundle(head["bundle"]), self.until.explanations(head, store)
        self.head, self.failing = head, tuple(self.until.failing(head, store))
        failing = {name: said.get(name, "") for name in self.failing}
        versions = versions_of(bundle, head["parent"], state.live, session)
        numbers = head.fields.get("measured", {})
        bounds = [
            (
                each.bound,
                numbers.get(each.bound.id, 0),
                each.reading.findings if each.bound.findings else (),
            )
            for each in versions
            if each.bound.id in self.bounds and not each.is_kept
        ]
        self._are_at_zero = not goal.higher and all(number == 0 for _, number, _ in bounds)
        claims = briefs.claims_part(store, bundle.project is not None)
        self.told = briefs.goal_part(goal, failing, bounds, claims)
        self.words = " ".join([goal.text, *self.failing, *self.bounds])

    @property
    def reached(self) -> bool | None:
        if self.until.names:
            return not self.failing
        return self._are_at_zero if self._goal.lower and not self._goal.higher else None

    @property
    def is_met(self) -> bool:
        """Whether there is nothing left to ask for."""
        return bool(self.reached) and self._are_at_zero
