"""Deltas: the ways in which a trace departs from the claims."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from physics.core.causes import grouped, reading_order
from physics.core.encoding import Json
from physics.core.ids import hash_value


class Departure(StrEnum):
    """The classes of delta, besides the endings that `completes` and `budgets` object to."""

    CONTRADICTION = "contradiction"
    CLAIM_FAILED = "claim-failed"  # The claim raised, crashed or ran out of its own budget.
    UNLOADED = "unloaded"
    UNSTABLE = "unstable"
    UNCITABLE = "uncitable"
    UNWATCHED = "unwatched"


@dataclass(frozen=True, slots=True)
class Delta:
    """One departure from a claim: the claim that it cites, its class, and the evidence."""

    cites: str | None
    cls: str
    detail: str
    claim: str | None = None
    """This is the digest of the cited claim, which tells its versions apart."""
    scenario: str | None = None
    trace: str | None = None
    printed: str = ""
    event: int | None = None
    """For a claim about events, this is the position of the event at fault."""
    kept: bool = False
    """This is true if the claim is a kept test: a version that the project no longer has."""
    cause: str = field(default="", compare=False)
    """The deltas of one press of a project have the same id here if they have one cause."""
    brief: str = field(default="", compare=False)
    """This is a shorter `detail` for a terminal, if there is one. It is not stored."""

    @property
    def id(self) -> str:
        """Return a hash that is equal for any two candidates that depart in the same way."""
        where = [self.scenario, self.trace] if self.scenario else self.detail
        return hash_value("delta", [self.cites, self.claim, self.cls, where])

    def to_json(self) -> Json:
        """Return the delta as it is stored, and as `--json` prints it."""
        fields: dict[str, Json] = {
            "id": self.id,
            "scenario": self.scenario,
            "cites": self.cites,
            "class": self.cls,
            "trace": self.trace,
            "detail": self.detail,
            "claim": self.claim,
        }
        if self.printed:
            fields["printed"] = self.printed
        if self.event is not None:
            fields["event"] = self.event
        if self.kept:
            fields["kept"] = True
        if self.cause:
            fields["cause"] = self.cause
        return fields

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the delta that `to_json` encoded."""
        keys = ("cites", "class", "detail", "claim", "scenario", "trace")
        optional = {
            key: value[key] for key in ("printed", "event", "kept", "cause") if key in value
        }
        return cls(*(value[key] for key in keys), **optional)


def by_cause(deltas: Iterable[Delta]) -> list[list[Delta]]:
    """Group deltas by their cause, or by their claim if they have none, in the order of claims."""
    in_order = (delta for group in by_claim(deltas).values() for delta in group)
    groups = grouped(in_order, lambda delta: str(delta.cause) or (delta.cites,))
    return [sorted(group, key=lambda delta: reading_order(delta.cites or "")) for group in groups]


def by_claim(deltas: Iterable[Delta]) -> dict[str | None, list[Delta]]:
    """Group deltas by the claim that they cite, with the shortest detail first in each group."""
    groups: dict[str | None, list[Delta]] = {}
    for delta in deltas:
        groups.setdefault(delta.cites, []).append(delta)
    return {
        cites: sorted(groups[cites], key=lambda delta: (len(delta.detail), delta.scenario or ""))
        for cites in sorted(groups, key=lambda cites: cites or "")
    }
