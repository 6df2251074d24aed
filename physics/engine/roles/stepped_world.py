"""The world's end of a stepped contact. `physics/execution/pair.py` describes the lines."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from physics.carriers.emit import recorder
from physics.core.encoding import Json, Unstorable, decode, encode, require_plain
from physics.core.trace import EVENT_KINDS, RETURNED, End, Ending, Event, Trace
from physics.engine.roles.body import with_blobs
from physics.engine.roles.derive import import_from_derive
from physics.engine.roles.world import create_stepped_world
from physics.execution.inside import describe_error, message_of, prepend_import_path
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer
from physics.execution.wire import Wire
from physics.world import World


class BodyEnded(BaseException):
    """The signal that the body can answer no more.

    It unwinds the world's code and ends the contact.
    """


def load(config: Json, folder: Path) -> Answer:
    """Import a stepped world's class, and return the function that answers the command's lines."""
    prepend_import_path(folder)
    return SteppedWorld(import_from_derive(config["world"]), config["trace_mb"] * 2**20).answer


class SteppedWorld:
    """The driver of a stepped world, which sends its stimuli to the body and records the trace."""

    def __init__(self, build: type[World], most_bytes: float) -> None:
        """Take the world's class and the limit on a trace's size, and open the wire to the body."""
        self._build = build
        self._most_bytes = most_bytes
        self._wire = Wire(int(most_bytes))
        self._world: World | None = None
        self._ending: Ending | None = None
        """This is set once the body can answer no more.

        `RETURNED` means that only its worker knows why.
        """

    def answer(self, line: bytes) -> bytes:
        """Start, step, observe or close the world as a line asks, and return the encoded trace.

        A stimulus that is not admitted, or an observation that fails, gives `FAILED` and the
        reason. The body is then told that the world has stopped.
        """
        request = decode(line)
        try:
            if "observe" in request:
                return _in_a_fork(partial(self._observe, request["observe"]))
            if "stimulus" in request and (refusal := self._refusal(request["stimulus"])):
                return refusal
            return with_blobs(
                self._record_trace(partial(self._play, request)).encode(), self._most_bytes
            )
        finally:
            self._wire.send(b"")

    @property
    def _current_world(self) -> World:
        """Return the current world, or raise if no contact is open."""
        if self._world is None:
            raise RuntimeError("the contact is not open")
        return self._world

    def _play(self, request: Json) -> Json:
        """Start, step or close the world as requested, and return its `out` if it was closed."""
        stimuli = [request["stimulus"]] if "stimulus" in request else []
        if "setup" in request:
            self._world = self._ending = None
            world, stimuli = create_stepped_world(request["setup"], self._build)
            self._world = world
            world.send = self._send
            world.start()
        for stimulus in stimuli:
            self._current_world.step(stimulus)
        return self._current_world.close() if request.get("close") else None

    def _refusal(self, stimulus: Json) -> bytes | None:
        """Return a failed answer if the world does not admit a stimulus, and else None."""
        try:
            self._current_world.admit(stimulus)
        except Exception as error:
            return _failed_answer(message_of(error) or describe_error(error))
        return None

    def _observe(self, query: Json) -> bytes:
        """Answer a query about the world, without letting it reach the body.

        Call this in a fork.
        """

        def refuse(stimulus: Json) -> list[Event]:
            """Raise, because the world tried to send a stimulus while it was being observed."""
            raise RuntimeError("an observation cannot reach the body")

        self._current_world.send = refuse
        trace = self._record_trace(partial(self._current_world.observe, query))
        if trace.ending.kind != End.RETURNED:
            return _failed_answer(trace.ending.detail)
        if len(data := trace.encode()) + sum(map(len, recorder.blobs)) > self._most_bytes:
            return _failed_answer("the observation is larger than `trace_mb`")
        return with_blobs(data, self._most_bytes)

    def _record_trace(self, play: Callable[[], Json]) -> Trace:
        """Call some of the world's code, and return a trace of its events, result and ending."""
        events = recorder.events = []
        recorder.clock = lambda: self._world.now if self._world else 0
        out, problem = None, None
        try:
            out = play()
            require_plain(out)
        except Unstorable as error:
            problem = f"out{error.place} holds {error.what}"
        except BodyEnded:
            pass
        except BaseException as error:
            problem = describe_error(error)
        problem = recorder.unstorable or problem
        recorder.unstorable = recorder.events = None
        ending = self._ending or (Ending(End.WORLD_FAILED, problem) if problem else RETURNED)
        return Trace(tuple(events), None if problem or self._ending else out, ending)

    def _send(self, stimulus: Json) -> list[Event]:
        """Send a stimulus to the body and return its events, or raise `BodyEnded` if it fails."""
        if stimulus is None:
            raise ValueError("a stimulus cannot be None, which stands for a contact of one step")
        try:
            require_plain(stimulus)
        except Unstorable as error:
            raise TypeError(f"stimulus{error.place} holds {error.what}") from None
        if self._ending is None:
            self._wire.send(encode(stimulus))
            try:
                if (events := _decode_events(self._wire.receive())) is not None:
                    return events
                self._ending = RETURNED
            except OverflowError:
                self._ending = Ending(End.OVERRAN, "trace_mb")
            except (ValueError, TypeError):
                self._ending = Ending(End.GARBLED, "it wrote on the wire to its world")
            if self._ending is not RETURNED:
                self._wire.shut_down()
        raise BodyEnded


def _decode_events(line: bytes) -> list[Event] | None:
    """Decode and check the untrusted events from the body. Return None if the body has failed.

    Raise `ValueError` or `TypeError` if the line is not a list of events.
    """
    if not line or (rows := decode(line)) is None:
        return None
    events = [Event(kind, name, value) for kind, name, value in rows]
    if not all(e.kind in EVENT_KINDS and isinstance(e.name, str | None) for e in events):
        raise ValueError("not events")
    return events


def _failed_answer(reason: str) -> bytes:
    """Return the answer for a failure: `FAILED`, followed by the reason on one line."""
    return FAILED + " ".join(reason.split()).encode(errors="replace")


def _in_a_fork(answer: Callable[[], bytes]) -> bytes:
    """Compute an answer in a forked process, so that whatever it changes is thrown away."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pipe.write(answer())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    return data or _failed_answer("the world could not be observed")
