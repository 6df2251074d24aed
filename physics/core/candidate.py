"""A bundle that has a parent sha and no sha of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from physics.core.bundle import Bundle
from physics.core.encoding import Json
from physics.core.ids import hash_value


@dataclass(frozen=True)
class Kill:
    """A declared death: the labels that match `pattern` may die, for this reason."""

    pattern: str
    why: str


@dataclass(frozen=True)
class Candidate:
    bundle: Bundle
    parent: str | None
    tree: str
    """The stored object that lists the bundle's files as they were written, comments and all."""
    place: str
    """Where `physics.yaml` said that the working bundle is."""
    message: str = ""
    kills: tuple[Kill, ...] = ()
    revive: tuple[str, ...] = ()
    """Killed tests for a click to let in again. That weakens nothing, so it is in no id."""
    retire: tuple[str, ...] = ()
    """If any: the only versions of tests, by identity, that the kills of a click may hit."""
    allow: str = ""
    """The digest of findings that a click accepts. No record has it, so `check` asks again."""
    tighten: tuple[str, ...] = ()
    """Bounds that, after its click, no longer allow the findings that it has mended."""
    awaited: tuple[str, ...] = ()
    """Patterns for the failing tests that a loop is to make pass. They may fail meanwhile."""

    @cached_property
    def id(self) -> str:
        kills = sorted([kill.pattern, kill.why] for kill in self.kills)
        return hash_value("candidate", [self.bundle.id, self.parent, kills])

    @classmethod
    def from_entry(cls, hatch: Json, bundle: Bundle) -> Self:
        kills = tuple(Kill(kill["pattern"], kill["why"]) for kill in hatch["kills"])
        return cls(bundle, hatch["parent"], hatch["tree"], hatch["place"], hatch["message"], kills)
