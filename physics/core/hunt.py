"""Strategies, which draw fresh setups, and the results of hunting with them."""

import shlex
from dataclasses import dataclass, field

from physics.core.delta import Delta
from physics.core.encoding import Json, decode, plain
from physics.core.ids import hash_value
from physics.core.scenario import Frame, Scenario

MOST_FRESH = 1_000_000
"""One hunt may draw this many setups from a strategy.

Each stays on the record, at a hundred bytes or more.
"""


@dataclass(frozen=True)
class Strategy:
    """A source of fresh setups in derive, with the frame and tags that its setups get."""

    name: str
    """This is the strategy's MODULE.NAME in derive."""
    world: str | None = None
    hide: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    derive: dict[str, str] = field(default_factory=dict)
    """This holds the id of every file of `derive/` that it or its world reaches, by path."""

    @property
    def frame(self) -> Frame:
        """Return the frame that turns the strategy's setups into fixtures."""
        return Frame(self.world, tuple(self.hide))

    @property
    def digest(self) -> str:
        """Return a hash of the strategy's settings and of the files that it reaches."""
        return hash_value("strategy", plain(self))


@dataclass(frozen=True)
class Find:
    """The smallest failing setup that a hunt found for one claim."""

    strategy: str
    setup: Scenario
    delta: Delta

    def to_json(self) -> Json:
        """Return the strategy, the setup and the delta's id, as `--json` prints them."""
        setup = {"scenario": self.setup.id, "setup": decode(self.setup.setup)}
        return {"strategy": self.strategy, **setup, "delta": self.delta.id}


@dataclass(frozen=True)
class Hunted:
    """The result of a hunt: how much was drawn, and which setups fail."""

    candidate: str
    seed: str
    count: int
    """This many setups were asked of each strategy."""
    contacts: int = 0
    """This many drawn setups have a result."""
    tries: int = 0
    """This many more setups were pressed while shrinking."""
    unknown: int = 0
    """This many drawn setups turned out neither red nor green."""
    found: tuple[Find, ...] = ()
    faults: tuple[Delta, ...] = ()
    """No drawn setup is to blame for these deltas, as when the body does not load."""
    minted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    says: dict[str | None, str] = field(default_factory=dict)
    """This holds the sentence of each claim that the deltas cite."""

    @property
    def deltas(self) -> tuple[Delta, ...]:
        """Return the deltas of the setups that were found, followed by the faults."""
        return (*(find.delta for find in self.found), *self.faults)

    @property
    def again(self) -> str:
        """Return the options of `physics hunt` that draw the same setups again."""
        return shlex.join(["--seed", self.seed, "--count", str(self.count)])

    def to_json(self) -> Json:
        """Return the hunt as `--json` prints it."""
        return {
            "candidate": self.candidate,
            "seed": self.seed,
            "count": self.count,
            "contacts": self.contacts,
            "tries": self.tries,
            "unknown": self.unknown,
            "delta_count": len(self.deltas),
            "deltas": [delta.to_json() for delta in self.deltas],
            "found": [find.to_json() for find in self.found],
            "minted": list(self.minted),
            "notes": list(self.notes),
        }
