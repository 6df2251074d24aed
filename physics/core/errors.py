"""The two ways in which a command ends without a result, and the way out of each."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import TypeAlias

from physics.core.encoding import Json

Value: TypeAlias = str | int | Sequence[str] | None
"""Of an option. True is the bare flag, a list repeats it, and False or None leaves it out."""

BLANK = "…"
"""A value that only the reader can give, such as the reason for a death."""


class Exit(IntEnum):
    DONE = 0
    RED = 1
    REFUSED = 2
    UNKNOWN = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Command:
    """A command of physics, for a front end to word. `str` words it for a shell."""

    name: str
    ids: Sequence[str] = ()
    options: Mapping[str, Value] = field(default_factory=dict)
    """By their long names, with no leading dashes."""

    def flags(self) -> Iterator[tuple[str, ...]]:
        """Each flag, with its value if it takes one."""
        for name, value in self.options.items():
            if isinstance(value, bool):
                yield from [(f"--{name}",)] * value
            else:
                values = [value] if isinstance(value, str | int) else value or ()
                yield from ((f"--{name}", str(each)) for each in values)

    def __str__(self) -> str:
        words = ["physics", self.name, *map(_quoted, self.ids)]
        for flag, *values in self.flags():
            words += ["-m" if flag == "--message" else flag, *map(_quoted, values)]
        return " ".join(words)


def _quoted(word: str) -> str:
    """A blank stands in quotes, ready for prose; and `DELTA…` is as plain to a shell as `DELTA`."""
    if word == BLANK:
        return f'"{BLANK}"'
    return word if word.endswith(BLANK) and word[:-1].isalpha() else shlex.quote(word)


class PhysicsError(Exception):
    """A cause, and the way out: pieces of text and commands, which `hint` words for a shell."""

    def __init__(self, cause: str, hint: str | Command = "", *more: str | Command) -> None:
        self.cause = cause
        self.way_out = tuple(filter(None, [hint, *more]))
        self.hint = "".join(map(str, self.way_out))
        self.exit = Exit.REFUSED if isinstance(self, Refusal) else Exit.UNKNOWN
        super().__init__(cause, self.hint)

    @property
    def commands(self) -> list[Command]:
        return [piece for piece in self.way_out if isinstance(piece, Command)]

    def to_json(self) -> Json:
        way_out = [asdict(each) if isinstance(each, Command) else each for each in self.way_out]
        return {"error": self.cause, "hint": self.hint, "exit": int(self.exit), "way_out": way_out}

    def __str__(self) -> str:
        return f"{self.cause}\n{self.hint}" if self.hint else self.cause


class Refusal(PhysicsError):
    """The request cannot be met as it stands. Nothing was recorded."""


class Damage(Refusal):
    """A stored file is missing, or is not what its name promises."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path} {problem}.", "To see the repair:\n  ", Command("check"))
        self.path = path
        self.problem = problem


class Malformed(Damage):
    """A stored file is what its name promises, and physics would never have written it."""


class Unknown(PhysicsError):
    """Something outside the bundle failed, so the outcome is neither red nor green."""

    def to_json(self) -> Json:
        unchecked = {"cause": self.cause, "remedy": self.hint, "tests": []}
        return {**super().to_json(), "unknown": [unchecked]}


class Interrupted(KeyboardInterrupt):
    """A press was cut short, and the contacts that it finished are fit to commit."""
