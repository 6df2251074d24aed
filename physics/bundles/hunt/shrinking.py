"""From a red setup to the smallest that contradicts the same claim."""

from collections.abc import Sequence
from time import perf_counter

from physics.bundles.hunt.drawing import Drawer
from physics.bundles.hunt.tries import Tries
from physics.core.bundle import COVERAGE
from physics.core.delta import Delta
from physics.core.errors import Interrupted, Refusal, Unknown
from physics.core.results import Pressed
from physics.core.scenario import Scenario

MOST_TRIES = 1000
SHRINK_S = 60
"""Past either, the smallest so far will do. Slow contacts, such as overruns, meet the second."""

FIRST_TRIES = 8
"""Tries after a red one are wasted, so a round starts this small and doubles while all is green."""


def shrink(
    start: Scenario, cites: str | None, drawer: Drawer, tries: Tries
) -> tuple[Scenario, str | None]:
    """The smallest red setup; and, if there may be a smaller one, why it was not reached."""
    red = {start.setup: True}
    try:
        why = _try_smaller(start, cites, red, drawer, tries)
    except (Refusal, Unknown) as error:  # what was found is worth more than how small it is
        why = error.cause
    except Interrupted:
        tries.record()
        raise
    tries.record()
    try:
        return drawer.smallest(start, red), why
    except (Refusal, Unknown) as error:
        return start, error.cause


def _try_smaller(
    start: Scenario, cites: str | None, red: dict[bytes, bool], drawer: Drawer, tries: Tries
) -> str | None:
    deadline, size = perf_counter() + SHRINK_S, FIRST_TRIES
    while subjects := drawer.smaller(start, red, size):
        if len(red) > MOST_TRIES:
            return f"It stops after {MOST_TRIES:,} tries."
        if perf_counter() > deadline:
            return f"It stops after {SHRINK_S} s."
        if not (outcomes := _outcomes(subjects[: MOST_TRIES + 1 - len(red)], cites, drawer, tries)):
            return "Smaller setups could not be pressed."
        red |= outcomes
        size = FIRST_TRIES if any(outcomes.values()) else 2 * size
    return None


def _outcomes(
    subjects: Sequence[Scenario], cites: str | None, drawer: Drawer, tries: Tries
) -> dict[bytes, bool]:
    """Whether each is red, as far as the press went. One that is unfit to mint is not."""
    unbuilt = drawer.unbuilt(subjects)
    red, complete = set[str | None](), True
    if built := [subject for subject in subjects if subject.id not in unbuilt]:
        pressed = tries.press(built)
        red = {delta.scenario for delta in watched(pressed) if delta.cites == cites}
        complete = pressed.is_complete
    return {s.setup: s.id in red for s in subjects if complete or s.id in red}


def watched(pressed: Pressed) -> list[Delta]:
    """Its deltas, less those on setups that no claim selects."""
    unwatched = {delta.scenario for delta in pressed.deltas if delta.cites == COVERAGE}
    return [delta for delta in pressed.deltas if delta.scenario not in unwatched]
