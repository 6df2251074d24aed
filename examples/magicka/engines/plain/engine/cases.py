"""The world, program, executor and perturbations that a seed gives to each execution."""

from dataclasses import dataclass, replace
from itertools import pairwise

from .arithmetic import draw, pick
from .rules import DOMAINS, LANES, PLACES, Effect, State

WORLDS = 2_000
PROGRAMS = 10_000
EXECUTORS = 4
AXES = (
    "observed-lane",
    "hidden-lane",
    "coupling",
    "domain-swap",
    "effect-payload",
    "effect-delay",
    "rune-change",
    "rune-drop",
    "rune-order",
    "executor",
)


@dataclass(frozen=True)
class Case:
    """All the inputs of one record."""

    state: State
    program: list[int]
    executor: int


def stream(seed: int, purpose: int, index: int) -> int:
    """Return one number of the stream that a shard keeps for a purpose."""
    return draw(draw(seed, purpose), index)


def make_world(seed: int) -> State:
    """Return a state with random lanes, a dense coupling and two queued effects."""
    lanes = [draw(seed, lane) & 0xFFFF for lane in range(LANES)]
    coupling = [
        [1 + draw(seed, LANES + DOMAINS * domain + source) % 255 for source in range(DOMAINS)]
        for domain in range(DOMAINS)
    ]
    queue = [
        Effect(1 + pick(dice, 0, 3), pick(dice, 1, LANES), pick(dice, 2, DOMAINS), dice >> 48)
        for dice in (draw(seed, 112), draw(seed, 113))
    ]
    return State(lanes, coupling, queue)


def is_flat(program: list[int]) -> bool:
    """Say whether a program falls short of the horizon or keeps to too few domains."""
    reaches_horizon = any(rune % 8 == 7 for rune in program)
    crosses = any(rune % 2 == 1 and rune // 8 != last // 8 for last, rune in pairwise(program))
    return not (reaches_horizon and crosses and len({rune // 8 for rune in program}) >= 3)


def make_program(seed: int) -> list[int]:
    """Return the first program drawn that is not flat."""
    attempt = 0
    while True:
        dice = draw(seed, attempt)
        program = [draw(dice, 1 + position) % 64 for position in range(7 + draw(dice, 0) % 4)]
        if not is_flat(program):
            return program
        attempt += 1


def perturb(case: Case, axis: str, dice: int) -> Case:
    """Return a copy of a case that differs from it along one axis."""
    lanes, queue, program = list(case.state.lanes), list(case.state.queue), list(case.program)
    coupling = [list(row) for row in case.state.coupling]
    executor = case.executor
    domain, slot, position = pick(dice, 0, DOMAINS), pick(dice, 0, 2), pick(dice, 0, len(program))
    noise = 1 + pick(dice, 2, 0xFFFF)
    match axis:
        case "observed-lane":
            lanes[PLACES * domain + pick(dice, 1, 4)] ^= noise
        case "hidden-lane":
            lanes[PLACES * domain + 4 + pick(dice, 1, 2)] ^= noise
        case "coupling":
            source = pick(dice, 1, DOMAINS)
            coupling[domain][source] = 1 + (coupling[domain][source] + pick(dice, 2, 254)) % 255
        case "domain-swap":
            other = (domain + 1 + pick(dice, 1, 7)) % DOMAINS
            for place in range(PLACES):
                here, there = PLACES * domain + place, PLACES * other + place
                lanes[here], lanes[there] = lanes[there], lanes[here]
        case "effect-payload":
            queue[slot] = replace(queue[slot], payload=queue[slot].payload ^ noise)
        case "effect-delay":
            queue[slot] = replace(queue[slot], delay=1 + queue[slot].delay % 3)
        case "rune-change":
            program[position] ^= 1 + pick(dice, 1, 63)
        case "rune-drop":
            del program[position]
        case "rune-order":
            program.append(program.pop(0))
        case "executor":
            executor = (executor + 1 + pick(dice, 0, EXECUTORS - 1)) % EXECUTORS
    return Case(State(lanes, coupling, queue), program, executor)


def variants(seed: int, execution: int) -> list[Case]:
    """Return an execution's base case, followed by its ten perturbations."""
    base = Case(
        make_world(stream(seed, 0, execution % WORLDS)),
        make_program(stream(seed, 1, execution % PROGRAMS)),
        (execution + execution // PROGRAMS) % EXECUTORS,
    )
    dice = stream(seed, 3, execution)
    return [base, *(perturb(base, axis, draw(dice, n)) for n, axis in enumerate(AXES, start=1))]
