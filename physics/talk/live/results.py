"""What came of one live turn."""

from dataclasses import dataclass

from physics.core.conversation import answer_in
from physics.core.delta import Delta
from physics.core.encoding import Json
from physics.core.results import Instance, Pressed
from physics.core.trace import Trace


@dataclass(frozen=True)
class Turn:
    """The result of one live turn: what its text landed on, the body's trace and any deltas."""

    conversation: str
    sha: str
    setup: str
    """The turn, with its conversation, has this id as a scenario if it is ever minted."""
    landed: tuple[Instance, ...]
    residue: str | None
    """This is the id of the text in residue, if it did not land."""
    trace_id: str | None
    trace: Trace | None
    """This is None if the body gave no answer, as when its model cannot be reached."""
    pressed: Pressed

    @property
    def deltas(self) -> tuple[Delta, ...]:
        """Return the ways in which the turn's answer departs from the claims.

        The answer is given even if there are some: the caller decides whether to act on it.
        """
        return self.pressed.deltas

    @property
    def say(self) -> str:
        """Return what the body said to the caller."""
        return str(answer_in(self.trace.events if self.trace else ())["say"])

    def to_json(self) -> Json:
        """Return the turn as JSON, merged with its answer and the outcome of its press."""
        return {
            "conversation": self.conversation,
            "sha": self.sha,
            "setup": self.setup,
            "landed": [instance.to_json() for instance in self.landed],
            "residue": self.residue,
            "trace": self.trace_id,
            **answer_in(self.trace.events if self.trace else ()),
            "out": self.trace and self.trace.out,
            **self.pressed.to_json(),
        }
