"""The ledger's entries, and the state that they add up to."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Self

from physics.core.encoding import Json, plain
from physics.core.ids import hash_value

OUT = "out:"
"""Before a test's name, the label of the term that keeps that test out."""


class Kind(StrEnum):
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
    """One line of the ledger. `docs/format.md` lists the fields of each kind."""

    kind: str
    fields: dict[str, Json]
    file: str = ""
    depth: int = 0
    """The length of the longest path from its file to a file with no parents."""
    line: int = 0
    time: str = ""
    seat: str = ""
    number: int = 0
    """Its place in the local index."""

    def __getitem__(self, key: str) -> Json:
        return self.fields[key]

    def to_json(self) -> Json:
        where = {"ledger": self.file, "time": self.time, "seat": self.seat}
        return {"kind": self.kind, **self.fields, **where}


@dataclass(frozen=True)
class Commitment:
    """One birth of something that can only die on the record: a claim, name, setting or world."""

    label: str
    value: Json
    origin: str = ""
    """Tells a rebirth from the birth that died."""

    @cached_property
    def id(self) -> str:
        return hash_value("term", [self.label, self.value, self.origin])


@dataclass(frozen=True)
class State:
    head: str | None = None
    head_rank: list[Json] = field(default_factory=list)
    live: tuple[Commitment, ...] = ()
    ended: list[str] = field(default_factory=list)
    """The ids of the terms that died."""
    unstable: dict[str, Json] = field(default_factory=dict)
    """For each runnable that was seen to be unstable, the delta that showed it."""

    @property
    def claims(self) -> list[Commitment]:
        return [commitment for commitment in self.live if isinstance(commitment.value, dict)]

    @property
    def left_out(self) -> list[str]:
        """The names of the killed tests that are still in their suite, and do not run."""
        return [
            commitment.label.removeprefix(OUT)
            for commitment in self.live
            if commitment.label.startswith(OUT)
        ]

    def to_json(self) -> Json:
        return plain(self)

    @classmethod
    def from_json(cls, value: Json) -> Self:
        return cls(
            **{
                **value,
                "live": tuple(Commitment(**commitment) for commitment in value.get("live", ())),
            }
        )


def commitments_in(entry: Entry, field: str) -> list[Commitment]:
    return [
        Commitment(commitment["label"], commitment["value"], commitment["origin"])
        for commitment in entry.fields.get(field, ())
    ]
