"""The keys of a setup that hold a conversation. `docs/guides/models.md` shows them."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from physics.core.encoding import Json
from physics.core.trace import Event

TEXT, TURNS, HISTORY = "text", "turns", "history"


class Conversation(NamedTuple):
    """A setup's fixtures, split into earlier turns, new turns and all other facts."""

    facts: Json
    history: list[Json]
    """These turns are over. Each has the caller's `text`, and `acts`, `values` and `say`."""
    texts: list[str]
    """The caller says these texts now, one in each turn."""

    @classmethod
    def of(cls, given: Json) -> Self:
        """Split fixtures into a conversation. A key with the wrong shape stays among the facts."""
        if not isinstance(given, dict):
            return cls(given, [], [])
        facts = dict(given)
        history = facts.pop(HISTORY) if _is_history(facts.get(HISTORY)) else []
        turns = facts.pop(TURNS) if are_texts(facts.get(TURNS)) else []
        last = [facts.pop(TEXT)] if isinstance(facts.get(TEXT), str) else []
        return cls(facts, history, [*turns, *last])


def are_texts(value: Json) -> bool:
    """Return whether a value is a list of strings."""
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_history(value: Json) -> bool:
    """Return whether a value is a list of turns that each have the caller's text."""
    return isinstance(value, list) and all(
        isinstance(turn, dict) and isinstance(turn.get(TEXT), str) for turn in value
    )


def answer_in(events: Iterable[Event]) -> Json:
    """Return the acts, values and speech of one turn, in the form that a history keeps."""
    acts, values, utterances = [], {}, []
    for event in events:
        if event.kind == "act":
            acts.append({"name": event.name, **({"slots": event.value} if event.value else {})})
        elif event.kind == "value":
            values[event.name] = event.value
        else:
            utterances.append(str(event.value))
    return {"acts": acts, "values": values, "say": "\n".join(utterances)}
