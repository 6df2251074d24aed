"""Every message that the server may send. A match reaches a player only through `observe`."""

from typing import Literal

from pydantic import BaseModel

from .referee import HEALTH, MOST_MANA, Affinity, Hit, Match
from .requests import DOMAINS, MOST_BYTES, MOST_RUNES, VERSION, Code, Input, Replay
from .world import OBSERVED, levels

LIMITS = {"health": HEALTH, "mana": MOST_MANA, "runes": MOST_RUNES, "bytes": MOST_BYTES}


class Figure(BaseModel):
    """What both players can see of a mage."""

    name: str
    dummy: bool
    stone: int
    health: int
    mana: int


class Echo(BaseModel):
    """What both players can see of a queued effect."""

    domain: int
    delay: int
    owner: int


class Lesson(BaseModel):
    """What a player has learned of one domain: how the foe takes it, and its best hit."""

    affinity: Affinity | None
    best: int


class View(BaseModel):
    """What one player can see of a match on one turn."""

    turn: int
    to_act: int
    over: bool
    winner: int | None
    hash: str | None
    mages: list[Figure]
    levels: list[list[int]]
    echoes: list[Echo]
    learned: list[Lesson]
    last: Input | None
    hits: list[Hit]


def observe(match: Match, seat: int) -> View:
    """Return what one player may know: nothing of the seed, salts, coupling or hidden lanes."""
    own, foe = match.mages[seat], match.mages[1 - seat]
    is_known = [own.has_inspected or own.best[domain] > 0 for domain in range(DOMAINS)]
    return View(
        turn=match.turn,
        to_act=match.to_act,
        over=match.is_over,
        winner=match.winner,
        hash=match.hashes[-1] if match.hashes else None,
        mages=[
            Figure(**dict(player), stone=mage.stone, health=mage.health, mana=mage.mana)
            for player, mage in zip(match.players, match.mages, strict=True)
        ],
        levels=levels(match.world, slice(OBSERVED)),
        echoes=[
            Echo(domain=domain, delay=delay, owner=owner)
            for (delay, _, domain, _), owner in zip(match.world["queue"], match.owners, strict=True)
        ],
        learned=[
            Lesson(affinity=foe.affinity(domain) if is_known[domain] else None, best=best)
            for domain, best in enumerate(own.best)
        ],
        last=match.inputs[-1] if match.inputs else None,
        hits=list(match.hits),
    )


class Reply(BaseModel):
    """The base of every message from the server. `v` is the protocol's version."""

    v: int = VERSION


class Welcome(Reply):
    """The answer to a join. Its token lets the player take the seat back after a disconnect."""

    type: Literal["welcome"] = "welcome"
    engine: str
    scenarios: int
    match: str
    token: str
    turn_s: float
    most: dict[str, int] = LIMITS


class State(Reply):
    """The match as one player sees it, sent whenever anything changes."""

    type: Literal["state"] = "state"
    seat: int
    view: View
    left_s: float | None
    foe: Literal["here", "away", "ready"]
    replay: Replay | None
    """The replay holds the seed, so it comes only with the end of the match."""


class Film(Reply):
    """A replay, played: the view before each turn and after the last, and the hidden levels."""

    type: Literal["film"] = "film"
    engine: str
    seat: int
    verified: bool
    views: list[View]
    hidden: list[list[list[int]]]


class Error(Reply):
    """The answer to a rejected request, with a code for programs and a sentence for players."""

    type: Literal["error"] = "error"
    code: Code
    text: str
