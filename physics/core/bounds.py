"""Bounds: claims about a number that a command prints, or about the findings that it reports."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

from physics.core.encoding import Json, plain
from physics.core.ids import hash_value

LIMITS = {"at_most": min, "at_least": max}
"""The keys that hold a limit, each with what picks the tightest."""


@dataclass(frozen=True)
class Bound:
    id: str
    run: str
    at_most: float | None = None
    at_least: float | None = None
    findings: str = ""
    """The format of its report. In place of a limit, it allows the findings that it began with."""
    noisy: bool = False
    checkers: list[str] = field(default_factory=list)
    """The known tools that its command runs."""
    pins: list[str] = field(default_factory=list)
    """Patterns for the files that say how to measure, as against those that are measured."""
    settings: dict[str, str] = field(default_factory=dict)
    """A digest of each of those files, by path."""

    @classmethod
    def of(cls, value: Json) -> Self | None:
        """The one that a term's value states, if it states one."""
        if not (isinstance(value, dict) and "run" in value):
            return None
        return cls(**{each.name: value[each.name] for each in fields(cls) if each.name in value})

    @property
    def key(self) -> str:
        """Which of the three says what it allows."""
        return "findings" if self.findings else "at_least" if self.at_most is None else "at_most"

    @property
    def limit(self) -> float | None:
        return self.at_least if self.at_most is None else self.at_most

    def limited_to(self, limit: float | None) -> Self:
        return replace(self, **{self.key: limit}) if not self.findings else self  # type: ignore[arg-type]

    def badness(self, number: float | None) -> float:
        """Less is better, whichever way the bound points."""
        return -(number or 0) if self.key == "at_least" else number or 0

    def allows(self, number: float | None) -> bool:
        return self.badness(number) <= self.badness(self.limit)

    @cached_property
    def version(self) -> str:
        """A digest of all but its limit."""
        return hash_value("bound", plain(self.limited_to(0)))

    @property
    def says(self) -> str:
        if self.findings:
            return f"`{self.run}` reports no new finding."
        return f"`{self.run}` prints {self.key.replace('_', ' ')} {self.limit:,}."


@dataclass(frozen=True)
class Measured:
    bound: Bound
    number: float
    """What it printed, or how many findings it reported."""
    kept: bool = False

    def to_json(self) -> Json:
        allowed = {self.bound.key: getattr(self.bound, self.bound.key)}
        return {"id": self.bound.id, "measured": self.number, **allowed, "kept": self.kept}


@dataclass(frozen=True)
class Step:
    """How one bound is tightened: its limits, or its counts of findings."""

    id: str
    before: float
    after: float
    why_not: str = ""
    """If it stays as it is."""
