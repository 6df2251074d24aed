"""One candidate's hunt, strategy by strategy."""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

from physics.bundles.hunt.drawing import Drawer
from physics.bundles.hunt.shrinking import MOST_TRIES, shrink, watched
from physics.bundles.hunt.tries import Tries
from physics.core.bundle import COVERAGE
from physics.core.candidate import Candidate
from physics.core.delta import Delta
from physics.core.hunt import Find, Hunted, Strategy
from physics.core.ids import SHORT_DIGITS, short
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.words import count
from physics.engine.session import Session
from physics.floor import press

FIRST_BATCH, LARGEST_BATCH = 100, 10_000
"""A hunt ends with its first red batch, and each batch adds a few files. So batches grow."""

MOST_FINDS = 3
"""For one strategy in one hunt. Each is a scenario for ever, and most faults need just one."""


def new_seed() -> str:
    return os.urandom(SHORT_DIGITS // 2).hex()


def hunt(
    candidate: Candidate, strategies: Sequence[Strategy], seed: str, most: int, session: Session
) -> Hunted:
    """Press up to `most` setups of each strategy, and shrink a red one for each citation.

    The contacts are in the transaction. A strategy that draws nothing to press is a refusal.
    """
    search = _Search(candidate, session, most * len(strategies))
    for strategy in strategies:
        with closing(Drawer(strategy, seed, candidate.bundle, session)) as drawer:
            search.follow(drawer, most)
        if search.faults:
            break
    if progress := session.options.progress:
        progress(search.reached, search.reached)
    deltas = [*(find.delta for find in search.found), *search.faults]
    return Hunted(
        candidate=candidate.id,
        seed=seed,
        count=most,
        contacts=search.contacts,
        tries=search.tries,
        unknown=search.unknown,
        found=tuple(search.found),
        faults=tuple(search.faults),
        notes=tuple(dict.fromkeys(search.notes)),
        says={delta.cites: candidate.bundle.says(delta.cites) for delta in deltas},
    )


class _Search:
    def __init__(self, candidate: Candidate, session: Session, expected: int) -> None:
        self.contacts = self.tries = self.unknown = self.reached = 0
        self.found: list[Find] = []
        self.faults: list[Delta] = []
        self.notes: list[str] = []
        self._candidate = candidate
        self._progress = session.options.progress
        # With `fail_fast`, a red setup that no claim watches would end a batch.
        self._session = session.with_options(progress=self._report, fail_fast=False)
        self._expected = expected
        self._under_way: Tries | None = None

    def _report(self, done: int, _: int) -> None:
        """Let the caller's `progress` see one task, and not each of its presses."""
        now = len(self._under_way.setups) if self._under_way else done
        self.reached = max(self.reached, self.contacts + self.tries + now)
        if self._progress:
            self._progress(self.reached, max(self.reached, self._expected))

    def follow(self, drawer: Drawer, most: int) -> None:
        subjects, size = drawer.draw(most), FIRST_BATCH
        drawn = unwatched = 0
        unbuilt: dict[str, str] = {}
        while batch := list(islice(subjects, size)):
            drawn, size = drawn + len(batch), min(10 * size, LARGEST_BATCH)
            unbuilt |= drawer.unbuilt(batch)
            if not (built := {s.id: s for s in batch if s.id not in unbuilt}):
                continue
            pressed = self._press(list(built.values()))
            unwatched += sum(delta.cites == COVERAGE for delta in pressed.deltas)
            self.contacts += pressed.contacts
            self.unknown += pressed.unknown
            self.notes += pressed.notes
            if deltas := watched(pressed):
                self.faults += [delta for delta in deltas if delta.scenario not in built]
                self._shrink_each([d for d in deltas if d.scenario in built], built, drawer)
                break
            if not pressed.is_settled:
                self.unknown += pressed.unpressed
                break
        else:
            if drawn < most:
                self.notes.append(f"{drawer.strategy.name} ran dry after {count(drawn, 'setup')}.")
        self._pass_over(drawer, drawn, unwatched, list(unbuilt.values()))

    def _press(self, subjects: Sequence[Scenario]) -> Pressed:
        ((pressed,),) = press([self._candidate], subjects, session=self._session)
        return pressed

    def _pass_over(self, drawer: Drawer, drawn: int, unwatched: int, unbuilt: list[str]) -> None:
        """Say what was drawn in vain. If that is all of it, the hunt could not have failed."""
        name, world = drawer.strategy.name, drawer.strategy.world
        if len(unbuilt) == drawn:
            raise drawer.refusal(f"drew no setup that the world {world} builds: {unbuilt[0]}")
        if len(unbuilt) + unwatched == drawn:
            hint = "Add a claim that selects them, or give the strategy `tags` that one watches."
            raise drawer.refusal("drew no setup that a claim watches", hint)
        if unbuilt:
            these = f"{count(len(unbuilt), 'setup')} of {name}"
            self.notes.append(f"Passed over {these} that {world} does not build: {unbuilt[0]}")
        if unwatched:
            these = f"{count(unwatched, 'setup')} of {name}"
            self.notes.append(f"Passed over {these} that no claim watches.")

    def _shrink_each(self, red: list[Delta], batch: dict[str, Scenario], drawer: Drawer) -> None:
        """Start from the shortest. A citation that an earlier find shows too needs no other."""
        red.sort(key=lambda delta: (len(batch[delta.scenario or ""].setup), delta.scenario))
        for _ in range(MOST_FINDS):
            if red:
                shown = self._shrink(batch[red[0].scenario or ""], red[0], drawer)
                red = [delta for delta in red if delta.cites not in shown]

    def _shrink(self, start: Scenario, delta: Delta, drawer: Drawer) -> set[str | None]:
        """Add a find, and return all that its setup contradicts."""
        self._under_way = tries = Tries(self._candidate, self._session)
        self._expected += MOST_TRIES
        with self._session.executor.keeping_workers():
            setup, why = shrink(start, delta.cites, drawer, tries)
        self._under_way, self.tries = None, self.tries + len(tries.setups)
        alone = watched(self._press([setup]))
        if same := [d for d in alone if (d.cites, d.scenario) == (delta.cites, setup.id)]:
            delta = same[0]
        else:
            setup, alone, why = start, [delta], "Its outcome changes from one press to the next."
        if why:
            self.notes.append(f"Shrinking ended early, at {short(setup.id)}. {why}")
        self.found.append(Find(drawer.strategy.name, setup, delta))
        return {each.cites for each in alone}
