"""The engine's state and events, as a match sees them. Only the engine ever changes a world."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from blake3 import blake3

from .requests import DOMAINS

World = dict[str, Any]
Event = list[int]
Solve = Callable[[dict[str, Any]], Any]

PLACES, OBSERVED = 6, 4
# Diffusion is linear, so exact observed values would give away the coupling and then the hidden
# lanes. Players get only the tenth of its range that a lane is in.
LEVELS = 10


def draw_secrets(seed: str, purpose: str, count: int, size: int) -> list[int]:
    """Draw numbers of `size` bytes. No number tells anything of another, or of the seed."""
    data = blake3(f"{purpose} {seed}".encode()).digest(count * size)
    return [int.from_bytes(data[at : at + size]) for at in range(0, len(data), size)]


def new_world(seed: str) -> World:
    """Return the starting lanes and coupling that a seed determines, with an empty queue."""
    weights = [1 + drawn % 255 for drawn in draw_secrets(seed, "coupling", DOMAINS * DOMAINS, 2)]
    return {
        "lanes": draw_secrets(seed, "lanes", DOMAINS * PLACES, 2),
        "coupling": [weights[at : at + DOMAINS] for at in range(0, len(weights), DOMAINS)],
        "queue": [],
    }


def is_hidden(lane: int) -> bool:
    """Return whether a lane is one that players never see during a match."""
    return lane % PLACES >= OBSERVED


def level(value: int) -> int:
    """Return which tenth of the 16-bit range a value is in, from 0 to 9."""
    return value * LEVELS >> 16


def levels(world: World, places: slice) -> list[list[int]]:
    """Return the levels of some places of each domain."""
    lanes = world["lanes"]
    return [
        list(map(level, lanes[at : at + PLACES][places])) for at in range(0, len(lanes), PLACES)
    ]


@dataclass(frozen=True)
class Surge:
    """The part of an event that may affect a match. It holds no hidden value."""

    domain: int
    power: int


def surges(events: list[Event], before: World | None) -> Iterator[Surge]:
    """Measure events: the level read, the level written, and the domains that flowed in.

    A hidden lane counts as level 0. So does what an echo reads, which has no `before`.
    """
    lanes = dict(enumerate(before["lanes"])) if before else {}
    for _, anchor, _, _, written, value, _, _, _, flow, _ in events:
        touched = ((anchor, lanes.get(anchor, 0) if before else 0), (written, value))
        charge = sum(level(held) for lane, held in touched if not is_hidden(lane))
        lanes[written] = value
        yield Surge(written // PLACES, max(1, (charge + flow.bit_count()) // 3))


def run(
    solve: Solve, world: World, runes: list[int], salt: int
) -> tuple[list[Event], list[Event], World]:
    """Cast, and let a turn pass. Return the runes' events, the echoes', and the new world."""
    out = solve({"state": world, "program": runes, "salt": salt, "turns": 1})
    return out["events"][: len(runes)], out["events"][len(runes) :], out["state"]
