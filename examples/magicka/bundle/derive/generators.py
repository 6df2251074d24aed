"""Worlds, programs, executors and perturbations, for many executions at once.

The last axis of every array runs over executions.
"""

from dataclasses import dataclass, replace

import numpy as np
from arithmetic import Integers, draw, pick, remainder, words
from layout import (
    DELAY,
    DOMAINS,
    EXECUTORS,
    HORIZON,
    LANES,
    OBSERVED_PLACES,
    PAYLOAD,
    PLACES,
    SHARD_PROGRAMS,
    SHARD_WORLDS,
    VARIANTS,
)

WORLD_STREAM, PROGRAM_STREAM, SALT_STREAM, PERTURBATION_STREAM, SAMPLE_STREAM = range(5)
FEWEST_RUNES, MOST_RUNES = 7, 10
FEWEST_DOMAINS = 3
NO_RUNE = -1


@dataclass(frozen=True)
class Cases:
    """The inputs of a batch of records."""

    lanes: Integers  # [lane, case]
    coupling: Integers  # [domain, source, case]
    queue: Integers  # [effect, field, case]
    runes: Integers  # [position, case], with NO_RUNE after a program's end
    salt: Integers  # [case]


def stream(seed: int, purpose: int, index: Integers) -> Integers:
    """Return numbers of the stream that a shard keeps for a purpose."""
    return draw(draw(words(seed), purpose), index)


def worlds(seed: int, executions: Integers) -> tuple[Integers, Integers, Integers]:
    """Return the lanes, the coupling and the queue that each execution starts from."""
    world = stream(seed, WORLD_STREAM, executions % SHARD_WORLDS)
    numbers = draw(world, np.arange(LANES + DOMAINS**2 + 2)[:, None])
    lanes, weights, dice = np.split(numbers, [LANES, LANES + DOMAINS**2])
    fields = [
        1 + pick(dice, 0, HORIZON),
        pick(dice, 1, LANES),
        pick(dice, 2, DOMAINS),
        pick(dice, 3, 0x10000),
    ]
    coupling = 1 + remainder(weights, 255).reshape(DOMAINS, DOMAINS, -1)
    return lanes & 0xFFFF, coupling, np.stack(fields, axis=1)


def flat_among(runes: Integers) -> Integers:
    """Return the indexes of the programs that cannot chain across domains or reach the horizon."""
    present, domain = runes != NO_RUNE, runes >> 3
    reaches_horizon = (present & (runes & 7 == 7)).any(axis=0)
    crosses = (present[1:] & (runes[1:] & 1 == 1) & (domain[1:] != domain[:-1])).any(axis=0)
    named = (domain == np.arange(DOMAINS)[:, None, None]).any(axis=1).sum(axis=0)
    return np.flatnonzero(~(reaches_horizon & crosses & (named >= FEWEST_DOMAINS)))


def programs(seed: int, executions: Integers) -> Integers:
    """Return each execution's runes, drawing flat programs again until none is left."""
    program = stream(seed, PROGRAM_STREAM, executions % SHARD_PROGRAMS)
    position = np.arange(MOST_RUNES)[:, None]
    runes = np.empty((MOST_RUNES, len(executions)), np.int64)
    pending, attempt = np.arange(len(executions)), 0
    while len(pending):
        dice = draw(program[pending], attempt)
        length = FEWEST_RUNES + (draw(dice, 0) & 3)
        runes[:, pending] = np.where(position < length, draw(dice, 1 + position) & 63, NO_RUNE)
        pending, attempt = pending[flat_among(runes[:, pending])], attempt + 1
    return runes


def salts(seed: int, executions: Integers, shift: Integers | int = 0) -> Integers:
    """Return the salt of each execution's executor, or of the one `shift` places after it."""
    executor = (executions + executions // SHARD_PROGRAMS + shift) % EXECUTORS
    return stream(seed, SALT_STREAM, executor)


def perturbed(base: Cases, axis: str, dice: Integers) -> Cases:
    """Return the cases changed along one axis of the world or the program."""
    case = np.arange(len(dice))
    domain, noise = pick(dice, 0, DOMAINS), 1 + pick(dice, 2, 0xFFFF)
    position, length = np.arange(MOST_RUNES)[:, None], (base.runes != NO_RUNE).sum(axis=0)
    chosen = pick(dice, 0, length)
    following = np.vstack([base.runes[1:], np.full_like(dice, NO_RUNE)])
    match axis:
        case "observed-lane" | "hidden-lane":
            hidden = OBSERVED_PLACES + pick(dice, 1, PLACES - OBSERVED_PLACES)
            place = hidden if axis == "hidden-lane" else pick(dice, 1, OBSERVED_PLACES)
            lanes = base.lanes.copy()
            lanes[PLACES * domain + place, case] ^= noise
            return replace(base, lanes=lanes)
        case "coupling":
            coupling, cell = base.coupling.copy(), (domain, pick(dice, 1, DOMAINS), case)
            coupling[cell] = 1 + (coupling[cell] + pick(dice, 2, 254)) % 255
            return replace(base, coupling=coupling)
        case "domain-swap":
            other = (domain + 1 + pick(dice, 1, DOMAINS - 1)) % DOMAINS
            grid = base.lanes.reshape(DOMAINS, PLACES, -1).copy()
            grid[domain, :, case], grid[other, :, case] = (
                grid[other, :, case],
                grid[domain, :, case],
            )
            return replace(base, lanes=grid.reshape(LANES, -1))
        case "effect-payload":
            queue = base.queue.copy()
            queue[pick(dice, 0, 2), PAYLOAD, case] ^= noise
            return replace(base, queue=queue)
        case "effect-delay":
            queue, effect = base.queue.copy(), pick(dice, 0, 2)
            queue[effect, DELAY, case] = 1 + queue[effect, DELAY, case] % HORIZON
            return replace(base, queue=queue)
        case "rune-change":
            return replace(base, runes=base.runes ^ (position == chosen) * (1 + pick(dice, 1, 63)))
        case "rune-drop":
            return replace(base, runes=np.where(position < chosen, base.runes, following))
        case "rune-order":
            return replace(base, runes=np.where(position == length - 1, base.runes[0], following))
    raise ValueError(f"{axis!r} is not an axis of the world or the program")


def variants(seed: int, executions: Integers) -> list[Cases]:
    """Return the executions' cases for each of VARIANTS, in order."""
    base = Cases(*worlds(seed, executions), programs(seed, executions), salts(seed, executions))
    dice = stream(seed, PERTURBATION_STREAM, executions)
    changed = [perturbed(base, VARIANTS[n], draw(dice, n)) for n in range(1, len(VARIANTS) - 1)]
    shift = 1 + pick(draw(dice, VARIANTS.index("executor")), 0, EXECUTORS - 1)
    return [base, *changed, replace(base, salt=salts(seed, executions, shift))]


def sampled(seed: int, start: int, count: int, sample: int) -> Integers:
    """Return the executions of a range whose whole records a trace must hold."""
    size = min(sample, count)
    bounds = np.arange(size + 1) * count // max(size, 1)
    offsets = remainder(stream(seed, SAMPLE_STREAM, np.arange(size)), np.diff(bounds))
    return start + bounds[:-1] + offsets
