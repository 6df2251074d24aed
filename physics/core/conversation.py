"""The keys of a setup that hold a conversation. `docs/models.md` shows them."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from physics.core.encoding import Json
from physics.core.trace import Event

TEXT, TURNS, HISTORY = "text", "turns", "history"


class Conversation(NamedTuple):
    """Fixtures, taken apart. A key that does not have its shape is a fact like any other."""

    facts: Json
    history: list[Json]
    """Turns that are over: each has the caller's `text`, and the `acts`, `values` and `say`."""
    texts: list[str]
    """What the caller says now, one turn after another."""

    @classmethod
    def of(cls, given: Json) -> Self:
        if not isinstance(given, dict):
            return cls(given, [], [])
        facts = dict(given)
        history = facts.pop(HISTORY) if _is_history(facts.get(HISTORY)) else []
        turns = facts.pop(TURNS) if are_texts(facts.get(TURNS)) else []
        last = [facts.pop(TEXT)] if isinstance(facts.get(TEXT), str) else []
        return cls(facts, history, [*turns, *last])


def are_texts(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_history(value: Json) -> bool:
    return isinstance(value, list) and all(
        isinstance(turn, dict) and isinstance(turn.get(TEXT), str) for turn in value
    )


def answer_in(events: Iterable[Event]) -> Json:
    """What a body did in one turn, as a history keeps it."""
    acts, values, said = [], {}, []
    for event in events:
        if event.kind == "act":
            acts.append({"name": event.name, **({"slots": event.value} if event.value else {})})
        elif event.kind == "value":
            values[event.name] = event.value
        else:
            said.append(str(event.value))
    return {"acts": acts, "values": values, "say": "\n".join(said)}
