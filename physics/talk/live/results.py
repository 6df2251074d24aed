"""What came of one live turn."""

from dataclasses import dataclass

from physics.core.conversation import answer_in
from physics.core.delta import Delta
from physics.core.encoding import Json
from physics.core.results import Instance, Pressed
from physics.core.trace import Trace


@dataclass(frozen=True)
class Turn:
    conversation: str
    sha: str
    setup: str
    """The id that the turn, with its conversation, has as a scenario if it is ever minted."""
    landed: tuple[Instance, ...]
    residue: str | None
    """Where its text waits, if it did not land."""
    trace_id: str | None
    trace: Trace | None
    """None if the body gave no answer, as when its model cannot be reached."""
    pressed: Pressed

    @property
    def deltas(self) -> tuple[Delta, ...]:
        """Nothing is held back for these: whether to act on such a turn is the caller's choice."""
        return self.pressed.deltas

    @property
    def say(self) -> str:
        return str(answer_in(self.trace.events if self.trace else ())["say"])

    def to_json(self) -> Json:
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
