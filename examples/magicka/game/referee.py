"""The rules of a duel: whose turn it is, who stands where, and what events do to the mages."""

import json
from collections.abc import Sized
from dataclasses import dataclass, replace
from typing import Literal

from blake3 import blake3

from .requests import DOMAINS, MOST_TURNS, Cast, Code, Input, Move, Player, Rejection
from .world import Solve, Surge, World, draw_secrets, new_world, run, surges

# With these, a duel takes each player about six turns, and no one can cast six runes twice running.
HEALTH, MOST_MANA, MANA_A_TURN = 60, 8, 3
# A player who misses this many turns in a row has gone.
MOST_MISSED = 3
LIFE = 6
FIRST_ECHO_OPCODE = 5
# An echo misses five stones in eight and can be dodged, so one that lands is worth several runes.
ECHO_FORCE = 4
FIRST_STONES = (0, 4)

Affinity = Literal["weak", "plain", "resists"]


@dataclass(frozen=True)
class Mage:
    """The state of one player's character, including what is hidden from the players."""

    stone: int
    salt: int
    weakness: int
    resistance: int
    health: int = HEALTH
    mana: int = MOST_MANA
    missed: int = 0
    has_inspected: bool = False
    best: tuple[int, ...] = (0,) * DOMAINS
    """For each domain, this is the largest hit that one of this mage's runes has made."""

    def affinity(self, domain: int) -> Affinity:
        """Return whether this mage is weak to a domain, resists it, or neither."""
        known: dict[int, Affinity] = {self.weakness: "weak", self.resistance: "resists"}
        return known.get(domain, "plain")


@dataclass(frozen=True)
class Hit:
    """What one event did to a mage. Both players see it."""

    kind: Literal["strike", "heal", "echo"]
    domain: int
    target: int
    amount: int
    affinity: Affinity = "plain"


@dataclass(frozen=True)
class Match:
    """The whole state of a match after some turns. Playing a turn makes a new one."""

    seed: str
    players: tuple[Player, Player]
    world: World
    mages: tuple[Mage, ...]
    owners: tuple[int, ...] = ()
    """These seats cast the effects in the world's queue, in the same order."""
    inputs: tuple[Input, ...] = ()
    hashes: tuple[str, ...] = ()
    hits: tuple[Hit, ...] = ()
    """These are the hits of the last turn only."""

    @property
    def turn(self) -> int:
        """Return the number of turns that have been played."""
        return len(self.inputs)

    @property
    def to_act(self) -> int:
        """Return the seat whose turn it is."""
        return self.turn % 2

    @property
    def is_over(self) -> bool:
        """Return whether a mage has fallen or the turns have run out."""
        return self.turn >= MOST_TURNS or not all(mage.health for mage in self.mages)

    @property
    def winner(self) -> int | None:
        """Return the seat that won, or None for a draw or an unfinished match."""
        first, second = (mage.health for mage in self.mages)
        return int(second > first) if self.is_over and first != second else None


def begin(seed: str, players: tuple[Player, Player]) -> Match:
    """Return a new match, whose world and hidden values all follow from the seed."""

    def mage(seat: int) -> Mage:
        """Return a seat's mage, with its secret salt, weakness and resistance."""
        salt, *rolls = draw_secrets(seed, f"mage {seat}", 3, 8)
        harmful = [domain for domain in range(DOMAINS) if domain != LIFE]
        weakness, resistance = (harmful.pop(die % len(harmful)) for die in rolls)
        return Mage(FIRST_STONES[seat], salt, weakness, resistance)

    return Match(seed, players, new_world(seed), (mage(0), mage(1)))


def cost(runes: list[int]) -> int:
    """Return the mana that a cast needs: one for each rune, or two if it schedules an echo."""
    return sum(1 + (rune % 8 >= FIRST_ECHO_OPCODE) for rune in runes)


def is_near(stone: int, other: int) -> bool:
    """Return whether two stones on the ring are the same or adjacent."""
    return (stone - other) % DOMAINS in (0, 1, DOMAINS - 1)


def require_legal(match: Match, given: Input) -> None:
    """Raise a `Rejection` unless the rules allow this input now."""
    action = given.action
    mana = match.mages[given.seat].mana
    if match.is_over:
        raise Rejection(Code.LATE, "The match is over.")
    if given.seat != match.to_act and action.do != "resign":
        raise Rejection(Code.OUT_OF_TURN, "It is not your turn.")
    if isinstance(action, Cast) and cost(action.runes) > mana:
        raise Rejection(Code.ILLEGAL, f"That needs {cost(action.runes)} mana. You have {mana}.")
    if isinstance(action, Move) and any(mage.stone == action.stone for mage in match.mages):
        raise Rejection(Code.ILLEGAL, "Someone stands on that stone.")


def play(match: Match, given: Input, solve: Solve) -> Match:
    """Return the match one turn later: the action, then a turn of the engine's time."""
    require_legal(match, given)
    seat = given.seat
    mages = list(match.mages)
    mages[seat], runes = apply_action(mages[seat], given)
    cast, echoes, world = run(solve, match.world, runes, mages[seat].salt)
    # The queue keeps its order, so whatever follows the older effects is this cast's.
    older = list(zip(match.owners, match.world["queue"], strict=True))
    due = pad_owners([owner for owner, (delay, *_) in older if delay == 1], echoes, seat)
    owners = pad_owners([owner for owner, (delay, *_) in older if delay > 1], world["queue"], seat)

    is_melee = given.action.do == "attack" and is_near(mages[0].stone, mages[1].stone)
    hits = [
        *(rune_hit(surge, seat, mages, is_melee) for surge in surges(cast, match.world)),
        *(echo_hit(*echo, mages) for echo in zip(surges(echoes, None), due, strict=True)),
    ]
    landed = apply_hits(hits, seat, mages)
    hashed = [match.seed, match.hashes[-1:], cast, echoes, world, owners, list(map(vars, mages))]
    hashes = (*match.hashes, blake3(json.dumps(hashed, sort_keys=True).encode()).hexdigest(8))
    inputs = (*match.inputs, given)
    return Match(match.seed, match.players, world, tuple(mages), owners, inputs, hashes, landed)


def pad_owners(owners: list[int], effects: Sized, seat: int) -> tuple[int, ...]:
    """Return one owner for each effect, giving `seat` those beyond the known owners."""
    return (*owners, *[seat] * (len(effects) - len(owners)))


def apply_action(mage: Mage, given: Input) -> tuple[Mage, list[int]]:
    """Return the mage after its own part of an action, and the program that the engine runs."""
    action = given.action
    runes = action.runes if isinstance(action, Cast) else []
    missed = mage.missed + 1 if action.do == "timeout" else 0
    after = replace(
        mage,
        stone=action.stone if isinstance(action, Move) else mage.stone,
        health=0 if action.do == "resign" or missed >= MOST_MISSED else mage.health,
        mana=min(MOST_MANA, mage.mana - cost(runes) + MANA_A_TURN),
        missed=missed,
        has_inspected=mage.has_inspected or action.do == "inspect",
    )
    return after, [8 * mage.stone] if action.do == "attack" else runes


def rune_hit(surge: Surge, seat: int, mages: list[Mage], is_melee: bool) -> Hit:
    """Return the strike or the healing that a rune's event causes."""
    power = (surge.power + (mages[seat].stone == surge.domain)) * (2 if is_melee else 1)
    if surge.domain == LIFE:
        return Hit("heal", LIFE, seat, power)
    affinity = mages[1 - seat].affinity(surge.domain)
    amount = {"weak": 2 * power, "plain": power, "resists": max(1, power // 2)}[affinity]
    return Hit("strike", surge.domain, 1 - seat, amount, affinity)


def echo_hit(surge: Surge, owner: int, mages: list[Mage]) -> Hit:
    """Return an echo's hit on its owner's foe, which does nothing unless the foe is near."""
    is_caught = is_near(mages[1 - owner].stone, surge.domain)
    return Hit("echo", surge.domain, 1 - owner, ECHO_FORCE * surge.power if is_caught else 0)


def apply_hits(hits: list[Hit], seat: int, mages: list[Mage]) -> tuple[Hit, ...]:
    """Apply hits to `mages` in order until one falls, and return those that landed."""
    for count, hit in enumerate(hits):
        if not all(mage.health for mage in mages):
            return tuple(hits[:count])
        health = mages[hit.target].health + (hit.amount if hit.kind == "heal" else -hit.amount)
        mages[hit.target] = replace(mages[hit.target], health=max(0, min(HEALTH, health)))
        if hit.kind != "echo":
            best = list(mages[seat].best)
            best[hit.domain] = max(best[hit.domain], hit.amount)
            mages[seat] = replace(mages[seat], best=tuple(best))
    return tuple(hits)
