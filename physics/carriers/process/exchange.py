"""One contact with a program: the lines that it is sent, and what its own lines mean."""

import json
from base64 import b64decode

from physics.carriers.emit import recorder
from physics.carriers.process.program import Program
from physics.core.encoding import Json, Unstorable, require_plain
from physics.core.ids import hash_bytes
from physics.core.trace import RETURNED, End, Ended, Ending, Event
from physics.core.words import cut
from physics.execution.inside import MESSAGE_CHARACTERS, steady

QUOTED_CHARACTERS = 200
_CLEAN_EXIT = Ending(End.EXITED, "with status 0")
_SHAPES: dict[str, dict[str, type]] = {
    "act": {"act": str, "slots": dict},
    "value": {"value": str, "content": object, "blob": str},
    "say": {"say": str},
    "out": {"out": object},
    "raised": {"raised": str, "message": str},
    "wait": {"wait": bool},
}
"""Each kind of line, by its first key. The other keys are optional."""


class ProcessExchange:
    def __init__(self, program: Program, given: Json) -> None:
        self.ending = RETURNED
        self._program = program
        self._opening = {"given": given}
        self._out: Json = None
        self._is_over = False

    def step(self, stimulus: Json) -> list[Event]:
        events: list[Event] = []
        if self._is_over:
            return events
        asked = self._opening | ({} if stimulus is None else {"stimulus": stimulus})
        try:
            line = self._first_line(_written(asked))
            while event := _event_in(message := _message_in(line)):
                events.append(event)
                line = self._program.receive()
            if "wait" in message and stimulus is None:
                raise _malformed("waits for a stimulus, in a contact of one step", line)
            if surplus := self._program.surplus:
                raise _malformed("comes after the end of its answer", surplus)
            self._settle(message)
        except Ended as ended:
            self._program.end()
            self.ending, self._is_over = ended.ending, True
        return events

    def _first_line(self, asked: bytes) -> bytes:
        """A program may answer once and exit. Then the next contact is for a new process."""
        program, opens = self._program, bool(self._opening)
        self._opening = {}
        program.send(asked)
        was_used, program.is_used = program.is_used, True
        try:
            return program.receive()
        except Ended as ended:
            if not (opens and was_used and ended.ending == _CLEAN_EXIT) or program.has_spoken:
                raise
        return self._first_line(asked)

    def _settle(self, message: Json) -> None:
        self._is_over, self._out = "wait" not in message, message.get("out")
        if "raised" in message:
            detail = cut(steady(message.get("message", "")), MESSAGE_CHARACTERS)
            self.ending = Ending(End.RAISED, detail, (message["raised"],))

    def close(self) -> tuple[Json, Ending]:
        return self._out, self.ending


def _written(value: Json) -> bytes:
    """As the stores encode it, but for a lone surrogate, which is escaped to keep UTF-8 valid."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _message_in(line: bytes) -> Json:
    try:
        require_plain(message := json.loads(line.decode()))
    except (Unstorable, RecursionError):
        raise Ended(Ending(End.UNSTORABLE, "a line is nested too deeply")) from None
    except ValueError:
        raise _malformed("is not JSON; other output goes to standard error", line) from None
    if not isinstance(message, dict) or not any(
        kind in message and all(isinstance(v, shape.get(key, ())) for key, v in message.items())
        for kind, shape in _SHAPES.items()
    ):
        raise _malformed('is no message, such as {"out": …}', line)
    return message


def _event_in(message: Json) -> Event | None:
    if "act" in message:
        return Event("act", message["act"], message.get("slots", {}))
    if "say" in message:
        return Event("utterance", None, message["say"])
    if "value" not in message:
        return None
    blob = None
    if "blob" in message:
        try:
            recorder.blobs.append(b64decode(message["blob"], validate=True))
        except ValueError:
            raise _malformed("has a blob that is not base64", _written(message)) from None
        blob = hash_bytes("object", recorder.blobs[-1])
    return Event("value", message["value"], message.get("content"), blob)


def _malformed(problem: str, line: bytes) -> Ended:
    text = steady(line[: 4 * QUOTED_CHARACTERS].decode(errors="replace")).strip()
    return Ended(Ending(End.MALFORMED, f"the line {cut(repr(text), QUOTED_CHARACTERS)} {problem}"))
