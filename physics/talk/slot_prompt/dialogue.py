"""One contact with a model: the messages that it is sent, and what comes of its replies."""

import json
from collections.abc import Sequence

from physics.core.conversation import Conversation, answer_in
from physics.core.encoding import Json
from physics.core.trace import RETURNED, End, Ending, Event, Trace
from physics.core.words import truncate
from physics.talk.slot_prompt.endpoints import Endpoint
from physics.talk.slot_prompt.replies import QUOTED_CHARACTERS, Reader, Unreadable
from physics.talk.slot_prompt.template import Prompt


class Dialogue:
    """A contact in which each step is one turn and one call.

    `out` lists the turns and raw replies.
    """

    def __init__(self, prompt: Prompt, given: Json, endpoint: Endpoint, reader: Reader) -> None:
        """Start from the facts and the history in `given`. The model is not called yet."""
        self._prompt = prompt
        self._conversation = Conversation.of(given)
        self._endpoint = endpoint
        self._reader = reader
        self._turns: list[Json] = []
        self.ending = RETURNED

    def step(self, stimulus: Json) -> list[Event]:
        """Send one turn to the model, and return the events of its reply.

        A caller's stimulus has `text`, and what that `landed` on. With None, only the facts are
        sent. An unreadable reply ends the contact as malformed. After that, the model is not called
        and there are no events.
        """
        if self.ending is not RETURNED:
            return []
        turn_input = _turn_input(stimulus)
        answer = self._endpoint.ask(
            _messages(self._prompt, self._conversation, self._turns, turn_input)
        )
        events: list[Event] = []
        try:
            if answer.problem:
                raise Unreadable(answer.problem)
            events = self._reader.events(self._endpoint.reply_in(answer.raw))
        except Unreadable as problem:
            quoted = truncate(repr(answer.raw), QUOTED_CHARACTERS)
            self.ending = Ending(End.MALFORMED, f"reply {len(self._turns) + 1} {problem}: {quoted}")
        self._turns.append({**turn_input, **answer_in(events), "raw": answer.raw})
        return events

    def close(self) -> tuple[Json, Ending]:
        """Return the list of turns, which is the contact's `out`, and its ending."""
        return self._turns, self.ending


def _turn_input(stimulus: Json) -> Json:
    """Return a stimulus as the input of a turn.

    Whatever is not a caller's text goes under `world`.
    """
    if stimulus is None:
        return {}
    is_a_turn = isinstance(stimulus, dict) and stimulus.keys() <= {"text", "landed"}
    return stimulus if is_a_turn and isinstance(stimulus.get("text"), str) else {"world": stimulus}


def messages_of_trace(prompt: Prompt, given: Json, trace: Trace) -> list[list[Json]]:
    """Rebuild the messages of each call that led to a trace."""
    conversation, turns = Conversation.of(given), trace.out or []
    return [_messages(prompt, conversation, turns[:n], turn) for n, turn in enumerate(turns)]


def _messages(
    prompt: Prompt, conversation: Conversation, played: Sequence[Json], turn_input: Json
) -> list[Json]:
    """Return the messages for one call: the system prompt, the earlier turns and the new input.

    A turn from the history reads as one just played does, so a minted turn keeps its prompt.
    """
    messages = [{"role": "system", "content": prompt.system}]
    for turn in (*conversation.history, *played):
        answer = {key: turn[key] for key in ("acts", "values") if turn.get(key)}
        messages += [
            {"role": "user", "content": _format_input(turn)},
            {"role": "assistant", "content": _json({**answer, "say": turn.get("say", "")})},
        ]
    lines = [_format_topic(instance) for instance in turn_input.get("landed", ())]
    if turn_input.keys() & {"text", "world"}:
        lines.append(_format_input(turn_input))
    if conversation.facts != {} or not lines:
        lines.append(f"Facts: {_json(conversation.facts)}\n")
    return [*messages, {"role": "user", "content": "".join([*lines, prompt.closing])}]


def _format_input(turn: Json) -> str:
    """Format a turn's input, marking each line so that no caller can forge the facts or a topic."""
    if "world" in turn and "text" not in turn:
        return f"World: {_json(turn['world'])}\n"
    return "".join(f"Caller: {line}\n" for line in turn.get("text", "").splitlines() or [""])


def _format_topic(instance: Json) -> str:
    """Format a landed intent as a line. In JSON, a small model would take its name for an act's."""
    slots = f" {_json(instance['slots'])}" if instance["slots"] else ""
    return f"Topic: {instance['name']}{slots}\n"


def _json(value: Json) -> str:
    """Return a value as JSON for a prompt, with sorted keys and Unicode left as it is."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
