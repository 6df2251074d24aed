"""Candidates: bundles that have a parent sha, and no sha of their own yet."""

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
    """A proposed bundle, with its parent and the deaths that it declares."""

    bundle: Bundle
    parent: str | None
    tree: str
    """This stored object lists the bundle's files as they were written, comments and all."""
    place: str
    """This is the working bundle's folder, as `physics.yaml` gave it."""
    message: str = ""
    kills: tuple[Kill, ...] = ()
    revive: tuple[str, ...] = ()
    """A click lets these killed tests in again. That weakens nothing, so it is in no id."""
    retire: tuple[str, ...] = ()
    """If this is not empty, a click's kills hit only the test versions with these identities."""
    reverted: tuple[str, ...] = ()
    """Those of the versions in `retire` that have these identities were broken by a revert."""
    allow: str = ""
    """A click accepts the findings with this digest. It is not recorded, so `check` asks again."""
    tighten: tuple[str, ...] = ()
    """After the click, these bounds no longer allow the findings that it has fixed."""
    awaited: tuple[str, ...] = ()
    """These patterns match the tests that a loop is to make pass. They may fail meanwhile."""

    @cached_property
    def id(self) -> str:
        """Return a hash of the bundle, the parent and the kills. The message is not part of it."""
        kills = sorted([kill.pattern, kill.why] for kill in self.kills)
        return hash_value("candidate", [self.bundle.id, self.parent, kills])

    @classmethod
    def from_entry(cls, hatch: Json, bundle: Bundle) -> Self:
        """Return the candidate that a hatch entry of the ledger records."""
        kills = tuple(Kill(kill["pattern"], kill["why"]) for kill in hatch["kills"])
        return cls(bundle, hatch["parent"], hatch["tree"], hatch["place"], hatch["message"], kills)
