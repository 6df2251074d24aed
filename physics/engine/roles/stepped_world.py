"""The world's end of a stepped contact. `physics/execution/pair.py` describes the lines."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from physics.carriers.emit import recorder
from physics.core.encoding import Json, Unstorable, decode, encode, require_plain
from physics.core.trace import EVENT_KINDS, RETURNED, End, Ending, Event, Trace
from physics.engine.roles.body import with_blobs
from physics.engine.roles.derive import named_in_derive
from physics.engine.roles.world import enter
from physics.execution.inside import describe, message_of, put_first
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer
from physics.execution.wire import Wire
from physics.world import World


class Over(BaseException):
    """The body can answer no more. It passes through the world's code, to end the contact."""


def load(config: Json, folder: Path) -> Answer:
    put_first(folder)
    return SteppedWorld(named_in_derive(config["world"]), config["trace_mb"] * 2**20).answer


class SteppedWorld:
    def __init__(self, build: type[World], most_bytes: float) -> None:
        self._build = build
        self._most_bytes = most_bytes
        self._wire = Wire(int(most_bytes))
        self._world: World | None = None
        self._ending: Ending | None = None
        """Set once the body can answer no more. Its own worker knows why, if this one does not."""

    def answer(self, line: bytes) -> bytes:
        asked = decode(line)
        try:
            if "observe" in asked:
                return _in_a_copy(partial(self._observe, asked["observe"]))
            if "stimulus" in asked and (refusal := self._refusal(asked["stimulus"])):
                return refusal
            return with_blobs(self._traced(partial(self._play, asked)).encode(), self._most_bytes)
        finally:
            self._wire.send(b"")

    @property
    def _started(self) -> World:
        if self._world is None:
            raise RuntimeError("the contact is not open")
        return self._world

    def _play(self, asked: Json) -> Json:
        stimuli = [asked["stimulus"]] if "stimulus" in asked else []
        if "setup" in asked:
            self._world = self._ending = None
            world, stimuli = enter(asked["setup"], self._build)
            self._world, world.send = world, self._send
            world.start()
        for stimulus in stimuli:
            self._started.step(stimulus)
        return self._started.close() if asked.get("close") else None

    def _refusal(self, stimulus: Json) -> bytes | None:
        try:
            self._started.admit(stimulus)
        except Exception as error:
            return _failed(message_of(error) or describe(error))
        return None

    def _observe(self, query: Json) -> bytes:
        def refuse(stimulus: Json) -> list[Event]:
            raise RuntimeError("an observation cannot reach the body")

        self._started.send = refuse
        trace = self._traced(partial(self._started.observe, query))
        if trace.ending.kind != End.RETURNED:
            return _failed(trace.ending.detail)
        if len(data := trace.encode()) + sum(map(len, recorder.blobs)) > self._most_bytes:
            return _failed("the observation is larger than `trace_mb`")
        return with_blobs(data, self._most_bytes)

    def _traced(self, play: Callable[[], Json]) -> Trace:
        events = recorder.events = []
        recorder.clock = lambda: self._world.now if self._world else 0
        out, problem = None, None
        try:
            require_plain(out := play())
        except Unstorable as error:
            problem = f"out{error.place} holds {error.what}"
        except Over:
            pass
        except BaseException as error:
            problem = describe(error)
        problem, recorder.unstorable, recorder.events = recorder.unstorable or problem, None, None
        ending = self._ending or (Ending(End.WORLD_FAILED, problem) if problem else RETURNED)
        return Trace(tuple(events), None if problem or self._ending else out, ending)

    def _send(self, stimulus: Json) -> list[Event]:
        if stimulus is None:
            raise ValueError("a stimulus cannot be None, which stands for a contact of one step")
        try:
            require_plain(stimulus)
        except Unstorable as error:
            raise TypeError(f"stimulus{error.place} holds {error.what}") from None
        if self._ending is None:
            self._wire.send(encode(stimulus))
            try:
                if (events := _events_in(self._wire.receive())) is not None:
                    return events
                self._ending = RETURNED
            except OverflowError:
                self._ending = Ending(End.OVERRAN, "trace_mb")
            except (ValueError, TypeError):
                self._ending = Ending(End.GARBLED, "it wrote on the wire to its world")
            if self._ending is not RETURNED:
                self._wire.cut()
        raise Over


def _events_in(line: bytes) -> list[Event] | None:
    """These bytes came from the body's process, and can be anything."""
    if not line or (rows := decode(line)) is None:
        return None
    events = [Event(kind, name, value) for kind, name, value in rows]
    if not all(e.kind in EVENT_KINDS and isinstance(e.name, str | None) for e in events):
        raise ValueError("not events")
    return events


def _failed(reason: str) -> bytes:
    return FAILED + " ".join(reason.split()).encode(errors="replace")


def _in_a_copy(answer: Callable[[], bytes]) -> bytes:
    """Compute in a fork, so that whatever is changed on the way is thrown away."""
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
    return data or _failed("the world could not be observed")
