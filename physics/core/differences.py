"""Differences: uses of a project on which a change and its base behave differently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from physics.core.encoding import Json
from physics.core.ids import hash_value


class Effort(StrEnum):
    """How hard a command searches for differences."""

    NONE = "none"
    QUICK = "quick"
    THOROUGH = "thorough"
    """The change should alter nothing, as `--same` says."""


class Effect(StrEnum):
    """What a caller can see a line of code do."""

    RETURNS = "returns"
    RAISES = "raises"
    PRINTS = "prints"
    WARNS = "warns"
    HANGS = "hangs"
    CRASHES = "crashes"


@dataclass(frozen=True)
class Behaviour:
    """What the last line of a difference's code does on one side of a change."""

    effect: Effect
    text: str = ""
    """This is the value as the language shows it, the message, or all that was printed."""
    error: str = ""
    """This is the class of the exception or the warning, as `module:Name`."""

    def __str__(self) -> str:
        """Return the behaviour in the words that a person is shown."""
        name = self.error.rpartition(":")[2]
        message = f"{name}: {self.text}" if self.text else name
        return {
            Effect.RETURNS: self.text,
            Effect.RAISES: message,
            Effect.PRINTS: f"prints {self.text!r}" if self.text else "prints nothing",
            Effect.WARNS: f"warns {message}" if name else "gives no warning",
            Effect.HANGS: "does not end",
            Effect.CRASHES: "ends the process",
        }[self.effect]

    def to_json(self) -> Json:
        """Return the fields as plain values."""
        return {"effect": str(self.effect), "text": self.text, "error": self.error}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the behaviour that has these fields."""
        return cls(Effect(value["effect"]), value["text"], value["error"])


@dataclass(frozen=True)
class Difference:
    """A few lines of code that do one thing at the base and another after the change."""

    code: str
    """The lines run alone, from the project's top. Only the last behaves differently."""
    before: Behaviour
    after: Behaviour
    path: str
    line: int
    """`path` and `line` give a changed line that the code runs or relies on.

    It is a line of the new source, unless the code uses something that only the base has.
    """

    @property
    def id(self) -> str:
        """Return an id that is the same whenever this code shows this change of behaviour."""
        return hash_value("difference", [self.code, str(self.before), str(self.after)])

    def to_json(self) -> Json:
        """Return the difference as `--json` prints it."""
        sides = {"before": str(self.before), "after": str(self.after)}
        return {"id": self.id, "code": self.code, **sides, "path": self.path, "line": self.line}

    def to_fields(self) -> Json:
        """Return all the fields as plain values, from which `from_fields` makes it again."""
        sides = {"before": self.before.to_json(), "after": self.after.to_json()}
        return {"code": self.code, **sides, "path": self.path, "line": self.line}

    @classmethod
    def from_fields(cls, value: Json) -> Self:
        """Return the difference whose fields `to_fields` gave."""
        before, after = (Behaviour.from_json(value[side]) for side in ("before", "after"))
        return cls(value["code"], before, after, value["path"], value["line"])


@dataclass(frozen=True)
class Searched:
    """What one search for differences found, and what it did not look at."""

    differences: Sequence[Difference] = ()
    tried: int = 0
    """This many uses were run on both sides."""
    unreached: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """No use ran these changed lines of the new source. The keys are paths."""
    failure: str = ""
    """This says why the search could not be made or finished, if it could not."""
    refused: int = 0
    """This many uses were not compared, since they tried to act outside a temporary folder."""

    def to_fields(self) -> Json:
        """Return all the fields as plain values, from which `from_fields` makes it again."""
        return vars(self) | {"differences": [one.to_fields() for one in self.differences]}

    @classmethod
    def from_fields(cls, value: Json) -> Self:
        """Return the result whose fields `to_fields` gave."""
        differences = list(map(Difference.from_fields, value["differences"]))
        return cls(
            differences, value["tried"], value["unreached"], value["failure"], value["refused"]
        )
