"""What a loop is asked to do, and what it returns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from enum import StrEnum

from physics.core.encoding import Json

ROUNDS = 20
"""A loop that is given no limit runs this many rounds."""

ROUND_S = 1800
ROUND_VARIABLE = "PHYSICS_ROUND"
UNCONFINED = "a seat's writes to the working tree, the record and .git"


@dataclass(frozen=True)
class Goal:
    """What a loop works towards, with which agents, and for how long."""

    text: str
    commands: Sequence[str]
    """Each is the shell command of one agent. They take turns."""
    _: KW_ONLY
    until: Sequence[str] = ()
    """These are the failing tests that must come to pass, by name or glob."""
    lower: Sequence[str] = ()
    higher: Sequence[str] = ()
    """`lower` and `higher` name bounds, which are tightened at each sha."""
    rounds: int | None = None
    hours: float | None = None
    seats: int | None = None
    """This many rounds run at once. The default is one for each command."""
    round_s: float = ROUND_S
    branch: str | None = None
    same: bool | None = None
    """If true, no round may change behaviour. By default that is so if only bounds are the goal."""


class Outcome(StrEnum):
    """The ways in which a round can end."""

    SHA = "sha"
    GRAVE = "grave"
    REPEAT = "repeat"
    REFUSED = "refused"
    UNCHANGED = "unchanged"
    CONFLICT = "conflict"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Round:
    """The result of one agent's turn on one copy of the head."""

    number: int
    outcome: str
    id: str | None = None
    """This is the round's sha, or its buried candidate."""
    detail: str = ""
    seat: str = ""
    """This says how the agent's command ended, unless it exited with 0."""
    seat_s: float = 0
    click_s: float = 0
    own_s: float = 0
    """This is the time that the loop itself spent on the round."""


@dataclass(frozen=True)
class Looped:
    """The result of a whole loop."""

    history: tuple[Round, ...]
    head: str
    reached: bool | None
    """This says whether the `until` tests pass or, with none, whether the lowered bounds are at 0.
    """
    failing: tuple[str, ...]
    """These are the `until` tests that still fail."""
    branch: str | None
    report: str
    take: str | None = None
    """This shell command merges the branch."""
    unenforced: tuple[str, ...] = ()
    """These are the actions that this system could not keep an agent from."""

    def count(self, outcome: Outcome) -> int:
        """Count the rounds that ended with this outcome."""
        return sum(done.outcome == outcome for done in self.history)

    def to_json(self) -> Json:
        """Return what `physics loop --json` prints."""
        counts = {"shas": self.count(Outcome.SHA), "graves": self.count(Outcome.GRAVE)}
        return {"rounds": len(self.history), **counts, **asdict(self)}
