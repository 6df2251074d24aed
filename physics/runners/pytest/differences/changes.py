"""What every kind of change to a program has in common."""

from random import Random
from typing import Any

from physics.runners.pytest.differences.arguments import Arguments, Draft
from physics.runners.pytest.differences.corpus import Entry
from physics.runners.pytest.differences.knowledge import (
    Knowledge,
)
from physics.runners.pytest.differences.programs import (
    Literal,
    parsed,
)
from physics.runners.pytest.differences.values import Values


class Changes:
    """A family of changes. Each takes a draft, and the entry that it was made from."""

    def __init__(self, random: Random, knowledge: Knowledge, values: Values) -> None:
        self._random = random
        self._knowledge = knowledge
        self._values = values
        self._arguments = Arguments(random, knowledge, values)

    def _choose(self, draft: Draft, entry: Entry, part: str) -> Any:
        """Return one of the draft's `literals` or `calls`, or None. The place is its statement.

        A statement that ran code near the change is likelier than another.
        """
        weights = [
            min(len(getattr(parsed(statement), part)), 3) * _weight(statement, entry)
            for statement in draft.statements
        ]
        if not any(weights):
            return None
        (draft.place,) = self._random.choices(range(len(weights)), weights)
        return self._random.choice(getattr(parsed(draft.statements[draft.place]), part))

    def _replace(self, draft: Draft, literal: Literal, text: str) -> None:
        """Put a text in place of a literal in the statement at the draft's place."""
        draft.statements[draft.place] = literal.span.replace(draft.statements[draft.place], text)

    def _choose_entry(self) -> tuple[str, str, str] | None:
        """Return the module, name and kind of a public name that leads to the change, if any."""
        if not (entries := self._knowledge.clues.entries):
            return None
        (entry,) = self._random.choices(entries, [4.0 ** -one[3] for one in entries])
        return entry[:3]


def _weight(statement: str, entry: Entry) -> float:
    """Return how much a statement is worth varying. A test's own function or class is seldom."""
    if statement == entry.focus:
        return 1000
    if statement in entry.busy:
        return 4
    return 0.3 if "\n" in statement or "lambda" in statement else 1
