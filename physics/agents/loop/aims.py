"""Find the sha at which a loop begins, and track how far its head is from the goal."""

from collections.abc import Callable
from dataclasses import replace

from physics.agents.loop import briefs
from physics.agents.loop.copies import Copies
from physics.agents.loop.goals import Goal
from physics.agents.loop.until import UntilTests, awaited_patterns
from physics.bounds.versions import versions_of
from physics.commands.candidates import hatch_change
from physics.commands.clicking import click_one, freeze_suite
from physics.commands.tightening import select_bounds
from physics.core.bundle import Bundle
from physics.core.differences import Effort
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.options import DIFFERENCES_VARIABLE, Options
from physics.core.state import Entry
from physics.core.storage.store import Store
from physics.core.words import abbreviate_list
from physics.engine.session import Session
from physics.inputs.changes import Folder
from physics.inputs.requests import Change
from physics.inputs.working import working_bundle
from physics.project.differences.judging import require_search, why_no_search
from physics.views.status import status, unmerged_loop_head


def keeps_behaviour(
    goal: Goal, bundle: Bundle | None, options: Options, warn: Callable[[str], None]
) -> bool:
    """Return whether each round is clicked with `--same`. Refuse if that is asked for in vain.

    A bound to move implies it, unless failing tests must pass too, which takes new behaviour. If it
    is only implied and cannot be checked, `warn` is told why.
    """
    bundles = [bundle] if bundle else []
    if goal.same or (goal.same is None and options.same):
        require_search(bundles, replace(options, same=True))
        return True
    if goal.same is False or goal.until or not (goal.lower or goal.higher):
        return False
    why = "".join(map(why_no_search, bundles))
    if not why and options.effort == Effort.NONE:
        why = f"{DIFFERENCES_VARIABLE} is off" if options.differences else "the search is off"
    if why:
        warn(f"No round is checked for behaviour that changed unnoticed, because {why}.")
    return not why


def starting_click(goal: Goal, working: Folder, copies: Copies, session: Session) -> Entry:
    """Return the click at which a loop begins, after clicking the working bundle if it changed.

    The working bundle may hold the new tests or the new bound that the goal is about. That click is
    committed. If the head is an earlier loop's and is not merged, `copies` resumes from its branch.
    Refuse if there is no such branch, or if the working bundle gets no sha.
    """
    store = session.store
    freeze_suite(session)
    standing = status(working, store).working
    if standing != "clicked" and (unmerged := unmerged_loop_head(store)):
        bundle, _ = working_bundle(working, store)
        if not (bundle and store.has_clicked(bundle.id) and copies.resume_from(unmerged["sha"])):
            cause = (
                f"The head, {short(unmerged['sha'])}, is an earlier loop's, and is not merged here."
            )
            raise Refusal(
                cause, "Merge its branch, or reject it: docs/guides/loop.md#in-the-morning"
            )
    elif standing not in ("clicked", "older"):
        candidate = hatch_change(Change("Begin a loop"), store)
        clicked = click_one(replace(candidate, awaited=awaited_patterns(goal.until)), session)
        assert session.commit is not None, "a workspace's sessions can commit"
        session.commit()
        store.catch_up()
        if not clicked.sha:
            cites = abbreviate_list({delta.cites or "no claim" for delta in clicked.pressed.deltas})
            why = f"the click contradicts {cites}" if cites else "the outcome is unknown"
            cause = f"A loop begins at a sha, and the current files get none: {why}."
            show = Command("show", [short(clicked.pressed.candidate.id)])
            raise Refusal(cause, "Fix that, or name a failing test with --until. For more: ", show)
    head = store.click_of(session.state.head)
    assert head is not None, "the working bundle has clicked"
    return head


class Aims:
    """The tests and bounds that a loop works on, and how they stand at its head."""

    def __init__(self, goal: Goal, start: Entry, store: Store) -> None:
        """Resolve the goal's tests and bounds at the click `start`. Refuse any that do not fit."""
        self._goal = goal
        self.start = start
        self.head = start
        self.until = UntilTests(goal.until, start, store)
        bundle = store.bundle(start["bundle"])
        named = [*goal.lower, *goal.higher]
        self.bounds = select_bounds(named, bundle) if named else []
        for bound in bundle.bounds:
            is_a_minimum = bound.key == "at_least"
            if bound.id in (goal.lower if is_a_minimum else goal.higher):
                flag = "--raise" if is_a_minimum else "--lower"
                raise Refusal(f"The bound {bound.id} has `{bound.key}`.", f"Use: {flag} {bound.id}")
        self.failing: tuple[str, ...] = ()
        self.goal_brief = ""
        """This is the part of an agent's brief that changes only with the head."""
        self.keywords = ""
        """These words are used to find the graves that relate to the goal."""
        self._are_at_zero = False

    def update(self, head: Entry, session: Session) -> None:
        """Work out what is left to do at `head`, the loop's own latest click.

        Other clicks in the workspace are ignored. The head's measurements are cached already.
        """
        store, goal = session.store, self._goal
        bundle = store.bundle(head["bundle"])
        messages = self.until.failure_messages(head, store)
        self.head = head
        self.failing = tuple(self.until.failing(head, store))
        failing = {name: messages.get(name, "") for name in self.failing}
        measured = head.fields.get("measured", {})
        bounds = []
        for version in versions_of(bundle, head["parent"], session.state.live, session):
            bound = version.bound
            if bound.id in self.bounds and not version.is_kept:
                findings = version.measurement.findings if bound.findings else ()
                bounds.append(briefs.BoundToMove(bound, measured.get(bound.id, 0), findings))
        self._are_at_zero = not goal.higher and all(bound.number == 0 for bound in bounds)
        claims = briefs.claim_lines(store, bundle.project is not None)
        self.goal_brief = briefs.goal_brief(goal, failing, bounds, claims)
        self.keywords = " ".join([goal.text, *self.failing, *self.bounds])

    @property
    def reached(self) -> bool | None:
        """Return whether the goal is reached, or None for a goal that has no end."""
        if self.until.names:
            return not self.failing
        return self._are_at_zero if self._goal.lower and not self._goal.higher else None

    @property
    def is_met(self) -> bool:
        """Return whether there is nothing left to ask an agent for."""
        return bool(self.reached) and self._are_at_zero
