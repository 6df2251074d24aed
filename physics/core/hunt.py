"""Strategies, which draw fresh setups, and what a hunt with them comes to."""

import shlex
from dataclasses import dataclass, field

from physics.core.delta import Delta
from physics.core.encoding import Json, decode, plain
from physics.core.ids import hash_value
from physics.core.scenario import Frame, Scenario

MOST_FRESH = 1_000_000
"""Setups of one strategy in one hunt. Each stays on the record, at a hundred bytes or more."""


@dataclass(frozen=True)
class Strategy:
    name: str
    """MODULE.NAME in derive."""
    world: str | None = None
    hide: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    derive: dict[str, str] = field(default_factory=dict)
    """The id of every file of `derive/` that it or its world reaches, by path."""

    @property
    def frame(self) -> Frame:
        return Frame(self.world, tuple(self.hide))

    @property
    def digest(self) -> str:
        return hash_value("strategy", plain(self))


@dataclass(frozen=True)
class Find:
    """The smallest red setup that a hunt came to, for one citation."""

    strategy: str
    setup: Scenario
    delta: Delta

    def to_json(self) -> Json:
        setup = {"scenario": self.setup.id, "setup": decode(self.setup.setup)}
        return {"strategy": self.strategy, **setup, "delta": self.delta.id}


@dataclass(frozen=True)
class Hunted:
    candidate: str
    seed: str
    count: int
    """How many setups were asked of each strategy."""
    contacts: int = 0
    """How many drawn setups have a result."""
    tries: int = 0
    """How many more were pressed in shrinking."""
    unknown: int = 0
    """How many drawn setups are known to be neither red nor green."""
    found: tuple[Find, ...] = ()
    faults: tuple[Delta, ...] = ()
    """Deltas that no drawn setup is to blame for, as when the body does not load."""
    minted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    says: dict[str | None, str] = field(default_factory=dict)
    """The prose of whatever its deltas cite."""

    @property
    def deltas(self) -> tuple[Delta, ...]:
        return (*(find.delta for find in self.found), *self.faults)

    @property
    def again(self) -> str:
        """The options of `physics hunt` that draw the same setups."""
        return shlex.join(["--seed", self.seed, "--count", str(self.count)])

    def to_json(self) -> Json:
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
