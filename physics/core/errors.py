"""The errors with which a command ends without a result. Each has a cause and a remedy."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import TypeAlias

from physics.core.encoding import Json

Value: TypeAlias = str | int | Sequence[str] | None
"""This is an option's value.

True is the bare flag, a list repeats the flag, and False or None leaves it out.
"""

BLANK = "…"
"""This stands for a value that only the reader can give, such as the reason for a death."""


class Exit(IntEnum):
    """The exit codes of the command line."""

    DONE = 0
    RED = 1
    REFUSED = 2
    UNKNOWN = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Command:
    """A physics command that an error suggests.

    Each front end formats it in its own way, and `str` formats it for a shell.
    """

    name: str
    ids: Sequence[str] = ()
    options: Mapping[str, Value] = field(default_factory=dict)
    """The keys are the options' long names, with no leading dashes."""

    def flags(self) -> Iterator[tuple[str, ...]]:
        """Yield each flag, together with its value if it takes one."""
        for name, value in self.options.items():
            if isinstance(value, bool):
                if value:
                    yield (f"--{name}",)
            else:
                values = [value] if isinstance(value, str | int) else value or ()
                yield from ((f"--{name}", str(item)) for item in values)

    def __str__(self) -> str:
        """Return the command as a line for a shell, with its words quoted."""
        words = ["physics", self.name, *map(_quoted, self.ids)]
        for flag, *values in self.flags():
            words += ["-m" if flag == "--message" else flag, *map(_quoted, values)]
        return " ".join(words)


def _quoted(word: str) -> str:
    """Quote a word for a shell.

    `BLANK` gets double quotes, ready for prose. A placeholder such as `DELTA…` needs none.
    """
    if word == BLANK:
        return f'"{BLANK}"'
    return word if word.endswith(BLANK) and word[:-1].isalpha() else shlex.quote(word)


class PhysicsError(Exception):
    """An error with a cause and a remedy.

    `way_out` holds the remedy as pieces of text and commands. `hint` joins them for a shell.
    """

    def __init__(self, cause: str, hint: str | Command = "", *more: str | Command) -> None:
        """Take the cause, and the pieces of the remedy in order. The class sets the exit code."""
        self.cause = cause
        self.way_out = tuple(filter(None, [hint, *more]))
        self.hint = "".join(map(str, self.way_out))
        self.exit = Exit.REFUSED if isinstance(self, Refusal) else Exit.UNKNOWN
        super().__init__(cause, self.hint)

    @property
    def commands(self) -> list[Command]:
        """Return the commands that the remedy suggests."""
        return [piece for piece in self.way_out if isinstance(piece, Command)]

    def to_json(self) -> Json:
        """Return the cause, the remedy and the exit code, as `--json` prints them."""
        way_out = [asdict(part) if isinstance(part, Command) else part for part in self.way_out]
        return {"error": self.cause, "hint": self.hint, "exit": int(self.exit), "way_out": way_out}

    def __str__(self) -> str:
        """Return the cause, with any remedy on the lines below it."""
        return f"{self.cause}\n{self.hint}" if self.hint else self.cause


class Refusal(PhysicsError):
    """The request cannot be met as it stands. Nothing was recorded."""


class Damage(Refusal):
    """A stored file is missing, or is not what its name promises."""

    def __init__(self, path: str, problem: str) -> None:
        """Take the file's path, and the rest of a sentence about it, such as "is missing"."""
        super().__init__(f"{path} {problem}.", "To see the repair:\n  ", Command("check"))
        self.path = path
        self.problem = problem


class Malformed(Damage):
    """A stored file matches its hash, but holds what physics would never have written."""


class Unknown(PhysicsError):
    """Something outside the bundle failed, so the outcome is neither red nor green."""

    def to_json(self) -> Json:
        """Return the error with an `unknown` list, like that of any result that is not known."""
        unchecked = {"cause": self.cause, "remedy": self.hint, "tests": []}
        return {**super().to_json(), "unknown": [unchecked]}


class Interrupted(KeyboardInterrupt):
    """A press was interrupted. The contacts that it finished can still be committed."""
