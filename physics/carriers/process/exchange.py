"""One contact with a program: the lines that it is sent, and what its own lines mean."""

import json
from base64 import b64decode

from physics.carriers.emit import recorder
from physics.carriers.process.program import Program
from physics.core.encoding import Json, Unstorable, require_plain
from physics.core.ids import hash_bytes
from physics.core.trace import RETURNED, End, Ended, Ending, Event
from physics.core.words import truncate
from physics.execution.inside import MESSAGE_CHARACTERS, normalize_text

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
"""This gives the keys and types of each kind of line. Only a kind's first key is required."""


class ProcessExchange:
    """One contact with a program, in which its lines become events and an ending."""

    def __init__(self, program: Program, given: Json) -> None:
        self.ending = RETURNED
        self._program = program
        self._opening = {"given": given}
        self._out: Json = None
        self._is_over = False

    def step(self, stimulus: Json) -> list[Event]:
        """Send the program a stimulus, and return the events that it prints in answer.

        A program that breaks the protocol is killed, and the fault becomes the contact's ending.
        Once the contact is over, nothing is sent and there are no events.
        """
        events: list[Event] = []
        if self._is_over:
            return events
        request = self._opening | ({} if stimulus is None else {"stimulus": stimulus})
        try:
            line = self._first_line(_encode_line(request))
            message = _parse_message(line)
            while event := _event_from(message):
                events.append(event)
                line = self._program.receive()
                message = _parse_message(line)
            if "wait" in message and stimulus is None:
                raise _malformed("waits for a stimulus, in a contact of one step", line)
            if surplus := self._program.unread_output:
                raise _malformed("comes after the end of its answer", surplus)
            self._end_answer(message)
        except Ended as ended:
            self._program.end()
            self.ending, self._is_over = ended.ending, True
        return events

    def _first_line(self, request: bytes) -> bytes:
        """Send a request, and return the first line of the answer.

        A program may answer one contact and exit. If it has, the request goes to a new process.
        """
        program = self._program
        is_first_step = bool(self._opening)
        self._opening = {}
        program.send(request)
        was_used, program.is_used = program.is_used, True
        try:
            return program.receive()
        except Ended as ended:
            if (
                not (is_first_step and was_used and ended.ending == _CLEAN_EXIT)
                or program.has_written
            ):
                raise
        return self._first_line(request)

    def _end_answer(self, message: Json) -> None:
        """Set the contact's `out` and ending from the message that ends the program's answer.

        The contact is over after `out` or `raised`, and goes on after `wait`.
        """
        self._is_over = "wait" not in message
        self._out = message.get("out")
        if "raised" in message:
            detail = truncate(normalize_text(message.get("message", "")), MESSAGE_CHARACTERS)
            self.ending = Ending(End.RAISED, detail, (message["raised"],))

    def close(self) -> tuple[Json, Ending]:
        """Return the program's `out`, and how the contact ended."""
        return self._out, self.ending


def _encode_line(value: Json) -> bytes:
    """Encode a value as the stores do, but escape lone surrogates so that it is valid UTF-8."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _parse_message(line: bytes) -> Json:
    """Parse a line of the program's output, or raise `Ended` if it is not a valid message."""
    try:
        message = json.loads(line.decode())
        require_plain(message)
    except (Unstorable, RecursionError):
        raise Ended(Ending(End.UNSTORABLE, "a line is nested too deeply")) from None
    except ValueError:
        raise _malformed("is not JSON; other output goes to standard error", line) from None
    if isinstance(message, dict):
        for kind, shape in _SHAPES.items():
            if kind in message and all(
                isinstance(value, shape.get(key, ())) for key, value in message.items()
            ):
                return message
    raise _malformed('is no message, such as {"out": …}', line)


def _event_from(message: Json) -> Event | None:
    """Return the event that a message reports, or None if the message ends an answer.

    A value's blob is added to the recorder. Raise `Ended` if that blob is not base64.
    """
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
            raise _malformed("has a blob that is not base64", _encode_line(message)) from None
        blob = hash_bytes("object", recorder.blobs[-1])
    return Event("value", message["value"], message.get("content"), blob)


def _malformed(problem: str, line: bytes) -> Ended:
    """Return the exception that ends a contact as malformed, quoting the line at fault."""
    text = normalize_text(line[: 4 * QUOTED_CHARACTERS].decode(errors="replace")).strip()
    return Ended(
        Ending(End.MALFORMED, f"the line {truncate(repr(text), QUOTED_CHARACTERS)} {problem}")
    )
