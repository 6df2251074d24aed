"""Write a shard's executions, and their perturbations, onto tapes."""

from .machine import COUPLING, EFFECT_COUNT, EFFECTS, RUNE_COUNT, SALT
from .words import Table, draw, kernel, pick, unsigned

QUEUED_EFFECTS, MOST_RUNES = 2, 10
RUNES = EFFECTS + 4 * QUEUED_EFFECTS
TAPE_CELLS = RUNES + MOST_RUNES


@kernel("void(int64[::1], int64, int64)")
def write_base(tape: Table, seed: int, execution: int) -> None:
    """Write an execution's world and program."""
    world = draw(draw(seed, 0), execution % 2_000)
    for cell in range(COUPLING):
        tape[cell] = draw(world, cell) & 0xFFFF
    for cell in range(COUPLING, SALT):
        tape[cell] = unsigned(draw(world, cell)) % unsigned(255) + unsigned(1)
    tape[EFFECT_COUNT] = QUEUED_EFFECTS
    for effect in range(QUEUED_EFFECTS):
        dice, cell = draw(world, 112 + effect), EFFECTS + 4 * effect
        tape[cell] = 1 + pick(dice, 0, 3)
        tape[cell + 1] = pick(dice, 1, 48)
        tape[cell + 2] = pick(dice, 2, 8)
        tape[cell + 3] = dice >> 48 & 0xFFFF

    program = draw(draw(seed, 1), execution % 10_000)
    attempt, flat = 0, True
    while flat:
        dice = draw(program, attempt)
        tape[RUNE_COUNT] = 7 + (draw(dice, 0) & 3)
        named = previous = 0
        reaches_horizon = crosses = False
        for position in range(tape[RUNE_COUNT]):
            tape[RUNES + position] = rune = draw(dice, 1 + position) & 63
            named |= 1 << (rune >> 3)
            reaches_horizon |= rune & 7 == 7
            crosses |= (position > 0) & (rune & 1 == 1) & (rune >> 3 != previous)
            previous = rune >> 3
        named &= named - 1  # Clearing two bits leaves one only if three domains were named.
        named &= named - 1
        flat = not (reaches_horizon & crosses & (named != 0))
        attempt += 1


@kernel("void(int64[::1], int64[::1], int64, int64, int64)")
def write_variant(tape: Table, base: Table, seed: int, execution: int, variant: int) -> None:
    """Copy the base, give it its executor's salt, and perturb it unless `variant` is 0."""
    for cell in range(TAPE_CELLS):
        tape[cell] = base[cell]
    executor = execution + execution // 10_000
    dice = draw(draw(draw(seed, 3), execution), variant)
    domain, noise = pick(dice, 0, 8), 1 + pick(dice, 2, 0xFFFF)
    effect = EFFECTS + 4 * pick(dice, 0, QUEUED_EFFECTS)
    rune, last_rune = RUNES + pick(dice, 0, base[RUNE_COUNT]), RUNES + base[RUNE_COUNT] - 1
    if variant == 1:
        tape[6 * domain + pick(dice, 1, 4)] ^= noise
    elif variant == 2:
        tape[6 * domain + 4 + pick(dice, 1, 2)] ^= noise
    elif variant == 3:
        cell = COUPLING + 8 * domain + pick(dice, 1, 8)
        tape[cell] = 1 + (base[cell] + pick(dice, 2, 254)) % 255
    elif variant == 4:
        other = (domain + 1 + pick(dice, 1, 7)) & 7
        for place in range(6):
            tape[6 * domain + place] = base[6 * other + place]
            tape[6 * other + place] = base[6 * domain + place]
    elif variant == 5:
        tape[effect + 3] ^= noise
    elif variant == 6:
        tape[effect] = 1 + base[effect] % 3
    elif variant == 7:
        tape[rune] ^= 1 + pick(dice, 1, 63)
    elif variant == 8:
        for cell in range(rune, last_rune):
            tape[cell] = base[cell + 1]
        tape[RUNE_COUNT] -= 1
    elif variant == 9:
        for cell in range(RUNES, last_rune):
            tape[cell] = base[cell + 1]
        tape[last_rune] = base[RUNES]
    elif variant == 10:
        executor += 1 + pick(dice, 0, 3)
    tape[SALT] = draw(draw(seed, 2), executor & 3)
