"""Bounds: claims about a number that a command prints, or about the findings that it reports."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

from physics.core.encoding import Json, plain
from physics.core.ids import hash_value

LIMITS = {"at_most": min, "at_least": max}
"""This maps each key that holds a limit to the function that picks the tightest of several."""


@dataclass(frozen=True)
class Bound:
    """A command, with a limit on the number that it prints or on the findings that it reports."""

    id: str
    run: str
    at_most: float | None = None
    at_least: float | None = None
    findings: str = ""
    """This is the format of the command's report.

    Such a bound has no limit, and allows only the findings that it began with.
    """
    noisy: bool = False
    checkers: list[str] = field(default_factory=list)
    """The command runs these known tools."""
    pins: list[str] = field(default_factory=list)
    """These patterns match the files that configure the measurement, not those measured."""
    settings: dict[str, str] = field(default_factory=dict)
    """This holds a digest of each file that `pins` matches, by path."""

    @classmethod
    def of(cls, value: Json) -> Self | None:
        """Return the bound that a commitment's value states, or None if it is no bound."""
        if not (isinstance(value, dict) and "run" in value):
            return None
        return cls(**{key.name: value[key.name] for key in fields(cls) if key.name in value})

    @property
    def key(self) -> str:
        """Return the field that says what is allowed: `findings`, `at_least` or `at_most`."""
        if self.findings:
            return "findings"
        return "at_least" if self.at_most is None else "at_most"

    @property
    def limit(self) -> float | None:
        """Return the numeric limit, or None for a bound on findings."""
        return self.at_least if self.at_most is None else self.at_most

    def limited_to(self, limit: float | None) -> Self:
        """Return a copy with another limit. A bound on findings is returned unchanged."""
        if self.findings:
            return self
        return replace(self, **{self.key: limit})  # type: ignore[arg-type]

    def badness(self, number: float | None) -> float:
        """Return a measurement (0 for None), negated for `at_least` so that less is better."""
        return -(number or 0) if self.key == "at_least" else number or 0

    def allows(self, number: float | None) -> bool:
        """Return whether a measurement is within the limit."""
        return self.badness(number) <= self.badness(self.limit)

    @cached_property
    def version(self) -> str:
        """Return a digest of everything about the bound except its limit."""
        return hash_value("bound", plain(self.limited_to(0)))

    @property
    def says(self) -> str:
        """Return the bound as a sentence, like the `says` of a claim."""
        if self.findings:
            return f"`{self.run}` reports no new finding."
        return f"`{self.run}` prints {self.key.replace('_', ' ')} {self.limit:,}."


@dataclass(frozen=True)
class Measured:
    """A bound, with the measurement that was taken for it."""

    bound: Bound
    number: float
    """The command printed this number, or reported this many findings."""
    kept: bool = False

    def to_json(self) -> Json:
        """Return the measurement beside what the bound allows, as `--json` prints it."""
        allowed = {self.bound.key: getattr(self.bound, self.bound.key)}
        return {"id": self.bound.id, "measured": self.number, **allowed, "kept": self.kept}


@dataclass(frozen=True)
class Step:
    """The tightening of one bound: its limit, or its count of findings, before and after."""

    id: str
    before: float
    after: float
    why_not: str = ""
    """If the bound stays as it is, this says why."""
