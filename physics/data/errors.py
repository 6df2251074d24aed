"""The two ways in which a command ends without a result."""


class PhysicsError(Exception):
    """A cause, and the way out."""

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(cause, hint)
        self.cause = cause
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.cause}\n{self.hint}" if self.hint else self.cause


class Refusal(PhysicsError):
    """The request cannot be met as it stands. Nothing was recorded."""


class Damage(Refusal):
    """A stored file is missing, or is not what its name promises."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path} {problem}.", "To see the repair:\n  physics check")
        self.path = path
        self.problem = problem


class Malformed(Damage):
    """A stored file is what its name promises, and physics would never have written it."""


class Unknown(PhysicsError):
    """Something outside the bundle failed, so the outcome is neither red nor green."""
