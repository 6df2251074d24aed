"""One way in which a trace departs from the bundle."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from physics.core.encoding import Json
from physics.core.ids import hash_value


class Departure(StrEnum):
    """The classes of delta, besides the endings that `completes` and `budgets` object to."""

    CONTRADICTION = "contradiction"
    CLAIM_FAILED = "claim-failed"  # the claim raised, crashed or ran out of its own budget
    UNLOADED = "unloaded"
    UNSTABLE = "unstable"
    UNCITABLE = "uncitable"
    UNWATCHED = "unwatched"


@dataclass(frozen=True, slots=True)
class Delta:
    cites: str | None
    cls: str
    detail: str
    claim: str | None = None
    """The digest of the cited claim, which tells its versions apart."""
    scenario: str | None = None
    trace: str | None = None
    printed: str = ""
    event: int | None = None
    """For a claim about events: the number of the one at fault."""
    kept: bool = False
    """Its claim is a version of a test that has left the tree."""

    @property
    def id(self) -> str:
        """Equal for any two candidates that depart in the same way."""
        where = [self.scenario, self.trace] if self.scenario else self.detail
        return hash_value("delta", [self.cites, self.claim, self.cls, where])

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "scenario": self.scenario,
            "cites": self.cites,
            "class": self.cls,
            "trace": self.trace,
            "detail": self.detail,
            "claim": self.claim,
            **({"printed": self.printed} if self.printed else {}),
            **({} if self.event is None else {"event": self.event}),
            **({"kept": True} if self.kept else {}),
        }

    @classmethod
    def from_json(cls, value: Json) -> Self:
        keys = ("cites", "class", "detail", "claim", "scenario", "trace")
        optional = {key: value[key] for key in ("printed", "event", "kept") if key in value}
        return cls(*(value[key] for key in keys), **optional)


def by_claim(deltas: Iterable[Delta]) -> dict[str | None, list[Delta]]:
    """Grouped by citation, with the shortest explanation first in each group."""
    groups: dict[str | None, list[Delta]] = {}
    for delta in deltas:
        groups.setdefault(delta.cites, []).append(delta)
    return {
        cites: sorted(groups[cites], key=lambda delta: (len(delta.detail), delta.scenario or ""))
        for cites in sorted(groups, key=lambda cites: cites or "")
    }
