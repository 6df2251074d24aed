"""Run one candidate's hunt, strategy by strategy."""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

from physics.bundles.hunt.drawing import Drawer
from physics.bundles.hunt.shrinking import MOST_TRIES, shrink, watched_deltas
from physics.bundles.hunt.tries import Tries
from physics.core.bundle import COVERAGE
from physics.core.candidate import Candidate
from physics.core.delta import Delta
from physics.core.hunt import Find, Hunted, Strategy
from physics.core.ids import SHORT_DIGITS, short
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.words import pluralize
from physics.engine.session import Session
from physics.floor import press

FIRST_BATCH, LARGEST_BATCH = 100, 10_000
"""A hunt ends with its first red batch, and each batch adds a few files. So batches grow."""

MOST_FINDS = 3
"""This limits the finds of one strategy in a hunt.

Each is a scenario for ever, and one often suffices.
"""


def new_seed() -> str:
    """Return a random seed that is as long as a short id."""
    return os.urandom(SHORT_DIGITS // 2).hex()


def hunt(
    candidate: Candidate, strategies: Sequence[Strategy], seed: str, most: int, session: Session
) -> Hunted:
    """Press up to `most` drawn setups of each strategy, and return the red ones, shrunk.

    A strategy stops at its first red batch, and gives at most `MOST_FINDS` finds, each for another
    claim. Nothing is minted, and the contacts are added to the open transaction. A strategy that
    draws nothing to press is refused.
    """
    search = _Search(candidate, session, most * len(strategies))
    for strategy in strategies:
        with closing(Drawer(strategy, seed, candidate.bundle, session)) as drawer:
            search.run_strategy(drawer, most)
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
    """The counts, finds and notes of one candidate's hunt so far."""

    def __init__(self, candidate: Candidate, session: Session, expected: int) -> None:
        """Start a hunt with no finds. `expected` is the number of contacts to show as its total."""
        self.contacts = self.tries = self.unknown = self.reached = 0
        self.found: list[Find] = []
        self.faults: list[Delta] = []
        self.notes: list[str] = []
        self._candidate = candidate
        self._progress = session.options.progress
        # With `fail_fast`, a red setup that no claim watches would end a batch.
        self._session = session.with_options(progress=self._report, fail_fast=False)
        self._expected = expected
        self._current_tries: Tries | None = None

    def _report(self, done: int, _: int) -> None:
        """Report progress to the caller as one task, and not as each of the hunt's presses."""
        now = len(self._current_tries.setups) if self._current_tries else done
        self.reached = max(self.reached, self.contacts + self.tries + now)
        if self._progress:
            self._progress(self.reached, max(self.reached, self._expected))

    def run_strategy(self, drawer: Drawer, most: int) -> None:
        """Press one strategy's setups in growing batches, and shrink the first red batch."""
        scenarios = drawer.draw(most)
        size = FIRST_BATCH
        drawn = unwatched = 0
        unbuilt: dict[str, str] = {}
        while batch := list(islice(scenarios, size)):
            drawn += len(batch)
            size = min(10 * size, LARGEST_BATCH)
            unbuilt |= drawer.unbuilt(batch)
            if not (built := {s.id: s for s in batch if s.id not in unbuilt}):
                continue
            pressed = self._press(list(built.values()))
            unwatched += sum(delta.cites == COVERAGE for delta in pressed.deltas)
            self.contacts += pressed.contacts
            self.unknown += pressed.unknown
            self.notes += pressed.notes
            if deltas := watched_deltas(pressed):
                self.faults += [delta for delta in deltas if delta.scenario not in built]
                self._shrink_each([d for d in deltas if d.scenario in built], built, drawer)
                break
            if not pressed.is_settled:
                self.unknown += pressed.unpressed
                break
        else:
            if drawn < most:
                self.notes.append(
                    f"{drawer.strategy.name} ran dry after {pluralize(drawn, 'setup')}."
                )
        self._note_skipped(drawer, drawn, unwatched, list(unbuilt.values()))

    def _press(self, scenarios: Sequence[Scenario]) -> Pressed:
        """Press the hunted candidate on these setups, and return the recorded outcome."""
        ((pressed,),) = press([self._candidate], scenarios, session=self._session)
        return pressed

    def _note_skipped(self, drawer: Drawer, drawn: int, unwatched: int, unbuilt: list[str]) -> None:
        """Add notes on the setups that were drawn in vain.

        If all were, the hunt could not have failed, so this refuses.
        """
        name, world = drawer.strategy.name, drawer.strategy.world
        if len(unbuilt) == drawn:
            raise drawer.refusal(f"drew no setup that the world {world} builds: {unbuilt[0]}")
        if len(unbuilt) + unwatched == drawn:
            hint = "Add a claim that selects them, or give the strategy `tags` that one watches."
            raise drawer.refusal("drew no setup that a claim watches", hint)
        if unbuilt:
            skipped = f"{pluralize(len(unbuilt), 'setup')} of {name}"
            self.notes.append(f"Passed over {skipped} that {world} does not build: {unbuilt[0]}")
        if unwatched:
            skipped = f"{pluralize(unwatched, 'setup')} of {name}"
            self.notes.append(f"Passed over {skipped} that no claim watches.")

    def _shrink_each(self, red: list[Delta], batch: dict[str, Scenario], drawer: Drawer) -> None:
        """Shrink up to `MOST_FINDS` red setups, the shortest first, and add them to the finds.

        A claim that an earlier find also contradicts needs no find of its own.
        """
        red.sort(key=lambda delta: (len(batch[delta.scenario or ""].setup), delta.scenario))
        for _ in range(MOST_FINDS):
            if red:
                shown = self._shrink(batch[red[0].scenario or ""], red[0], drawer)
                red = [delta for delta in red if delta.cites not in shown]

    def _shrink(self, start: Scenario, delta: Delta, drawer: Drawer) -> set[str | None]:
        """Shrink one red setup, add it to the finds, and return the claims that it contradicts.

        If the smaller setup does not fail again when it is pressed alone, the original is the find.
        """
        self._current_tries = tries = Tries(self._candidate, self._session)
        self._expected += MOST_TRIES
        with self._session.executor.keeping_workers():
            setup, why = shrink(start, delta.cites, drawer, tries)
        self._current_tries = None
        self.tries += len(tries.setups)
        alone = watched_deltas(self._press([setup]))
        if same := [d for d in alone if (d.cites, d.scenario) == (delta.cites, setup.id)]:
            delta = same[0]
        else:
            setup = start
            alone = [delta]
            why = "Its outcome changes from one press to the next."
        if why:
            self.notes.append(f"Shrinking ended early, at {short(setup.id)}. {why}")
        self.found.append(Find(drawer.strategy.name, setup, delta))
        return {found.cites for found in alone}
