"""Shrink a red setup to the smallest that contradicts the same claim."""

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
"""Shrinking stops at either limit. Slow contacts, such as overruns, reach the time limit first."""

FIRST_TRIES = 8
"""Tries after a red one are wasted, so a round starts this small and doubles while all is green."""


def shrink(
    start: Scenario, cites: str | None, drawer: Drawer, tries: Tries
) -> tuple[Scenario, str | None]:
    """Return the smallest setup found that contradicts the claim `cites`, as `start` does.

    With it comes the reason why shrinking stopped early, or None. The setups that were tried are
    added to the ledger.
    """
    red = {start.setup: True}
    try:
        why = _try_smaller(start, cites, red, drawer, tries)
    except (Refusal, Unknown) as error:  # The find matters more than its size.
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
    """Press smaller setups in rounds, adding their outcomes to `red`.

    Return why it stopped early, or None if the shrinker had nothing more to try.
    """
    deadline = perf_counter() + SHRINK_S
    size = FIRST_TRIES
    while scenarios := drawer.smaller(start, red, size):
        if len(red) > MOST_TRIES:
            return f"It stops after {MOST_TRIES:,} tries."
        if perf_counter() > deadline:
            return f"It stops after {SHRINK_S} s."
        outcomes = _outcomes(scenarios[: MOST_TRIES + 1 - len(red)], cites, drawer, tries)
        if not outcomes:
            return "Smaller setups could not be pressed."
        red |= outcomes
        size = FIRST_TRIES if any(outcomes.values()) else 2 * size
    return None


def _outcomes(
    scenarios: Sequence[Scenario], cites: str | None, drawer: Drawer, tries: Tries
) -> dict[bytes, bool]:
    """Press setups, and map each whose outcome is known to whether it contradicts the claim.

    A setup that is unfit to mint, being unbuilt or unwatched, counts as not red.
    """
    unbuilt = drawer.unbuilt(scenarios)
    red: set[str | None] = set()
    complete = True
    if built := [scenario for scenario in scenarios if scenario.id not in unbuilt]:
        pressed = tries.press(built)
        red = {delta.scenario for delta in watched_deltas(pressed) if delta.cites == cites}
        complete = pressed.is_complete
    return {s.setup: s.id in red for s in scenarios if complete or s.id in red}


def watched_deltas(pressed: Pressed) -> list[Delta]:
    """Return the deltas of a press, except those on setups that no claim selects."""
    unwatched = {delta.scenario for delta in pressed.deltas if delta.cites == COVERAGE}
    return [delta for delta in pressed.deltas if delta.scenario not in unwatched]
