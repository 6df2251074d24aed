"""Fake universes, each noisy except for one simple law. They are the controls of the attacks.

A universe gives every lane a fate: how many events touch it in each turn, and how far its value
moves. `lawless` draws every fate at random, and no attack explains it, so whatever an attack finds
in one of the others is that universe's law.
"""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

DOMAINS, PLACES, TURNS = 8, 6, 4
LANES = DOMAINS * PLACES
EVENT_CHANCE = 0.125
# Small enough that a sum of several changes cannot wrap around a lane.
LARGEST_CHANGE = 1_000


class Inputs(NamedTuple):
    """What a universe may depend on."""

    lanes: list[int]
    program: list[int]
    executor: int


class Fate(NamedTuple):
    """What becomes of one lane."""

    events_by_turn: list[int]
    change: int


def lawless(inputs: Inputs) -> list[Fate]:
    """Every fate is independent, and any change of the inputs draws them all again."""
    dice = random.Random(repr(inputs))
    return [
        Fate(
            [int(dice.random() < EVENT_CHANCE) for _ in range(TURNS)],
            int(LARGEST_CHANGE * (2 * dice.random() - 1)),
        )
        for _ in range(LANES)
    ]


def together(fates: list[Fate]) -> Fate:
    """Return the sum of some fates."""
    by_turn = [sum(fate.events_by_turn[turn] for fate in fates) for turn in range(TURNS)]
    return Fate(by_turn, sum(fate.change for fate in fates))


def at_strengths(strengths: list[int]) -> list[Fate]:
    """Return fates in which all that happens in a domain is proportional to its strength."""
    return [
        Fate([0, strength * (place == 0), 0, 0], 100 * strength)
        for strength in strengths
        for place in range(PLACES)
    ]


def chance(inputs: Inputs) -> int:
    """Return a number from 0 to 5 that no simple formula of the inputs predicts."""
    return int(6 * random.Random(repr(inputs)).random())


def rank_one(inputs: Inputs) -> list[Fate]:
    """All behaviour is one number times a fixed profile of the domains."""
    number = chance(inputs)
    return at_strengths([number * (1 + domain % 2) for domain in range(DOMAINS)])


def one_score(inputs: Inputs) -> list[Fate]:
    """One score moves activity from the odd domains to the even ones."""
    score = chance(inputs)
    return at_strengths([5 - score if domain % 2 else score for domain in range(DOMAINS)])


def one_resource(inputs: Inputs) -> list[Fate]:
    """Lane 20 is mana, and mana is all that matters."""
    return at_strengths([inputs.lanes[20] * 6 >> 16] * DOMAINS)


def one_effect_axis(inputs: Inputs) -> list[Fate]:
    """Events are lawless, but the state only moves along one line."""
    fates = lawless(inputs)
    return [fate._replace(change=fates[0].change * (-1) ** n) for n, fate in enumerate(fates)]


def one_executor(inputs: Inputs) -> list[Fate]:
    """All executors are the same."""
    return lawless(inputs._replace(executor=0))


def one_rune(inputs: Inputs) -> list[Fate]:
    """The third rune acts on its domain, and the others are for show."""
    named, opcode = divmod(inputs.program[2], 8)
    return at_strengths([(4 + opcode // 2) * (domain == named) for domain in range(DOMAINS)])


def linear_formula(inputs: Inputs) -> list[Fate]:
    """A domain is as strong as its first lane, plus the number of runes that name it."""
    named = [rune // 8 for rune in inputs.program]
    return at_strengths([(inputs.lanes[PLACES * d] >> 14) + named.count(d) for d in range(DOMAINS)])


def drop_a_domain(inputs: Inputs) -> list[Fate]:
    """The last domain is the sum of the first four."""
    fates = lawless(inputs)[:-PLACES]
    return fates + [together(fates[place : 4 * PLACES : PLACES]) for place in range(PLACES)]


def merge_two_domains(inputs: Inputs) -> list[Fate]:
    """The last domain is the first under another name."""
    fates = lawless(inputs)
    return fates[:-PLACES] + fates[:PLACES]


def observed_lanes_only(inputs: Inputs) -> list[Fate]:
    """Each hidden lane is the sum of two observed lanes."""
    fates = lawless(inputs)
    for first in range(0, LANES, PLACES):
        fates[first + 4] = together(fates[first : first + 2])
        fates[first + 5] = together(fates[first + 2 : first + 4])
    return fates


def ignore_time(inputs: Inputs) -> list[Fate]:
    """Every turn repeats the cast."""
    return [Fate(fate.events_by_turn[:1] * TURNS, fate.change) for fate in lawless(inputs)]


def ignore_rune_order(inputs: Inputs) -> list[Fate]:
    """A program is a bag of runes."""
    return lawless(inputs._replace(program=sorted(inputs.program)))


LAWS: dict[str, Callable[[Inputs], list[Fate]]] = {
    law.__name__.replace("_", "-"): law
    for law in (
        lawless,
        rank_one,
        one_score,
        one_resource,
        one_effect_axis,
        one_executor,
        one_rune,
        linear_formula,
        drop_a_domain,
        merge_two_domains,
        observed_lanes_only,
        ignore_time,
        ignore_rune_order,
    )
}


def fake_record(law: str, lanes: list[int], program: list[int], executor: int) -> dict[str, Any]:
    """Return a well-formed record in which each lane meets its fate under a law."""
    fates = LAWS[law](Inputs(lanes, program, executor))
    final = [(value + fate.change) & 0xFFFF for value, fate in zip(lanes, fates, strict=True)]
    events = [
        [turn, lane, lane, lane, lane, final[lane], 0, 0, 0, 2**DOMAINS - 1, 0]
        for turn in range(TURNS)
        for lane, fate in enumerate(fates)
        for _ in range(fate.events_by_turn[turn])
    ]
    return {"events": events, "lanes": final}
