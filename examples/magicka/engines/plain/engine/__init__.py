"""The plain Magicka engine: the semantics page in pure Python, one execution at a time."""

from typing import Any

from .rules import Effect, State, execute
from .shards import run_range


def solve(given: dict[str, Any]) -> dict[str, Any]:
    """Run one cast on a given state, or a range of a seeded shard."""
    if "state" in given:
        return run_cast(given["state"], given["program"], given["salt"], given["turns"])
    return run_range(
        given["seed"], given["start"], given["count"], given["sample"], given.get("replay", False)
    )


def run_cast(start: dict[str, Any], program: list[int], salt: int, turns: int) -> dict[str, Any]:
    """Return the events of one cast, and the state that the next cast starts from."""
    if any(len(effect) != 4 for effect in start["queue"]):
        raise ValueError("an effect is [delay, lane, domain, payload]")
    state = State(start["lanes"], start["coupling"], [Effect(*row) for row in start["queue"]])
    if not state.is_valid():
        raise ValueError("the state is outside the sizes and bounds of the semantics")
    if turns < 0 or not 0 <= salt < 2**64:
        raise ValueError("turns cannot be negative, and a salt has 64 bits")
    events, end = execute(state, program, salt, turns)
    queue = [[effect.delay, effect.lane, effect.domain, effect.payload] for effect in end.queue]
    return {
        "events": [event.fields() for event in events],
        "state": {"lanes": end.lanes, "coupling": end.coupling, "queue": queue},
    }
