"""The two forms of pytest's entry: `pytest ARGUMENTS`, and `cd FOLDER && pytest ARGUMENTS`."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from physics.core.errors import Refusal
from physics.runners.shared.commands import THEN, Command, joined


class Entry(NamedTuple):
    folder: str
    """The path from the project's top, with a slash at its end. It is empty for the top itself."""
    arguments: Sequence[str]

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        has_a_folder = [*words[:1], *words[2:3]] == ["cd", THEN]
        program, *arguments = words[3 * has_a_folder :] or [""]
        if program != "pytest":
            cause = f"the entry {joined(words)!r} does not start with `pytest`."
            forms = "`entry: pytest --doctest-modules`, or `entry: cd api && pytest`"
            raise Refusal(cause, f"Write it as in: {forms}.")
        return cls(Command.of(words[:4]).folder if has_a_folder else "", arguments)

    def packed(self) -> list[str]:
        """Return the words that a worker gets as `TestFiles.arguments`."""
        return [*["cd", self.folder, THEN] * bool(self.folder), *self.arguments]

    @classmethod
    def unpacked(cls, words: Sequence[str]) -> Self:
        has_a_folder = [*words[:1], *words[2:3]] == ["cd", THEN]
        return cls(words[1], words[3:]) if has_a_folder else cls("", words)
