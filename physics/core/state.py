"""The ledger's entries, and the state that they add up to."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Self

from physics.core.encoding import Json, plain
from physics.core.ids import hash_value

OUT = "out:"
"""This prefix and a test's name form the label of the commitment that keeps a killed test out."""


class Kind(StrEnum):
    """The kinds of ledger entry."""

    HATCH = "hatch"
    CONTACT = "contact"
    DELTA = "delta"
    MINT = "mint"
    DEATH = "death"
    SHA_TRANSITION = "sha_transition"
    RESIDUE = "residue"
    PLAY = "play"
    SET_ASIDE = "set_aside"


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of the ledger. `docs/reference/format.md` lists the fields of each kind."""

    kind: str
    fields: dict[str, Json]
    file: str = ""
    depth: int = 0
    """This is the length of the longest path from its file to a file with no parents."""
    line: int = 0
    time: str = ""
    seat: str = ""
    number: int = 0
    """This is the entry's position in the local index."""

    def __getitem__(self, key: str) -> Json:
        """Return one of the entry's fields."""
        return self.fields[key]

    def to_json(self) -> Json:
        """Return the entry's kind and fields, with its ledger file, time and seat."""
        where = {"ledger": self.file, "time": self.time, "seat": self.seat}
        return {"kind": self.kind, **self.fields, **where}


@dataclass(frozen=True)
class Commitment:
    """One birth of a claim, name, setting or world, which can only die on the record."""

    label: str
    value: Json
    origin: str = ""
    """This tells a second birth of the same label and value from the one that died."""

    @cached_property
    def id(self) -> str:
        """Return the hash by which a death names this birth."""
        return hash_value("term", [self.label, self.value, self.origin])


@dataclass(frozen=True)
class State:
    """What the ledger adds up to: the head sha, and the commitments that are live."""

    head: str | None = None
    head_rank: list[Json] = field(default_factory=list)
    live: tuple[Commitment, ...] = ()
    ended: list[str] = field(default_factory=list)
    """These are the ids of the commitments that have ended."""
    unstable: dict[str, Json] = field(default_factory=dict)
    """This holds, for each runnable that was seen to be unstable, the delta that showed it."""

    @property
    def claims(self) -> list[Commitment]:
        """Return the live commitments that are claims, including tests and bounds."""
        return [commitment for commitment in self.live if isinstance(commitment.value, dict)]

    @property
    def left_out(self) -> list[str]:
        """Return the names of the killed tests that are still in their suite, and do not run."""
        return [
            commitment.label.removeprefix(OUT)
            for commitment in self.live
            if commitment.label.startswith(OUT)
        ]

    def to_json(self) -> Json:
        """Return the state in the form that the index caches."""
        return plain(self)

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the state that `to_json` encoded."""
        live = tuple(Commitment(**commitment) for commitment in value.get("live", ()))
        return cls(**{**value, "live": live})


def commitments_in(entry: Entry, field: str) -> list[Commitment]:
    """Return the commitments that one field of an entry lists, or none if it is absent."""
    return [
        Commitment(commitment["label"], commitment["value"], commitment["origin"])
        for commitment in entry.fields.get(field, ())
    ]
