"""What a loop is asked for, and what came of it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from enum import StrEnum

from physics.core.encoding import Json

ROUNDS = 20
"""For a loop that is given no limit."""

ROUND_S = 1800
ROUND_VARIABLE = "PHYSICS_ROUND"
UNCONFINED = "a seat's writes to the working tree, the record and .git"


@dataclass(frozen=True)
class Goal:
    text: str
    commands: Sequence[str]
    """Each is a seat, for a shell. They take turns."""
    _: KW_ONLY
    until: Sequence[str] = ()
    """Failing tests that are to pass, by name or glob."""
    lower: Sequence[str] = ()
    higher: Sequence[str] = ()
    """These two name bounds, to be tightened at each sha."""
    rounds: int | None = None
    hours: float | None = None
    seats: int | None = None
    """How many rounds are under way at once. The default is one for each command."""
    round_s: float = ROUND_S
    branch: str | None = None


class Outcome(StrEnum):
    SHA = "sha"
    GRAVE = "grave"
    REPEAT = "repeat"
    REFUSED = "refused"
    UNCHANGED = "unchanged"
    CONFLICT = "conflict"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Round:
    number: int
    outcome: str
    id: str | None = None
    """Its sha; or the candidate that lies in the graveyard."""
    detail: str = ""
    seat: str = ""
    """How the seat's command ended, unless that was with 0."""
    seat_s: float = 0
    click_s: float = 0
    own_s: float = 0
    """What the loop spent on it besides."""


@dataclass(frozen=True)
class Looped:
    history: tuple[Round, ...]
    head: str
    reached: bool | None
    """Whether the `until` tests pass; or, with none, whether the lowered bounds are at zero."""
    failing: tuple[str, ...]
    """Of the `until` tests."""
    branch: str | None
    report: str
    take: str | None = None
    """The command that merges the branch."""
    unenforced: tuple[str, ...] = ()
    """What this system could not keep a seat from."""

    def count(self, outcome: Outcome) -> int:
        return sum(each.outcome == outcome for each in self.history)

    def to_json(self) -> Json:
        counts = {"shas": self.count(Outcome.SHA), "graves": self.count(Outcome.GRAVE)}
        return {"rounds": len(self.history), **counts, **asdict(self)}
