"""The command's end of a stepped contact: a body's worker and a world's, joined by a wire.

The two talk to each other, so a step costs the command nothing. On the wire the world writes a
stimulus, and the body answers with a list of events, or with `null` if it has failed. An empty line
from the world means that it has gone as far as the command asked.

A line from the command has a part for each worker, which `line_for` writes. Each answers with a
trace: the world's has the events and `out`, and the body's says only whether it has failed.
"""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

from physics.core.encoding import Json, encode
from physics.core.trace import PLAIN_ENDING, End, Ending, Trace
from physics.execution.protocol import BATCH_BYTES, FAILED, Failure, Fault, Limits, Notes, Reply
from physics.execution.worker import Worker

_WORLDS_BUDGETS = {"memory_mb": "derive_mb"}


def line_for(body: dict[str, Json], world: dict[str, Json], *, close: bool = False) -> bytes:
    """What a pair is asked. With `close`, the contact then ends.

    The body's part can have `given`, which starts a contact, and `most_steps` with `or_else`, the
    reason why any more would be unknown. The world's can have one of `setup`, which starts a
    contact and plays its stimuli, `stimulus` and `observe`. To the last two the answer may be
    `FAILED` and a reason, and then nothing has changed.
    """
    return b"\t".join(encode({**part, "close": close}) for part in (body, world))


class Pair:
    """It is used as one `Worker` is. The body's `wall_s` runs while the world works too."""

    def __init__(self, body: Worker, world: Worker) -> None:
        self.spec = body.spec
        self._body = body
        self._world = world
        self._broken = False

    def ask(self, lines: Sequence[bytes], limits: Limits) -> Reply:
        reply, start, size = Reply(), perf_counter(), 0
        reply.failure = self._load(reply)
        for line in lines:
            in_slice = perf_counter() - start < limits.slice_s and size < BATCH_BYTES
            if reply.failure or (reply.answers and (self._broken or not in_slice)):
                break
            size += self._ask(line, limits, reply)
        if reply.failure:
            self.close()
        return reply

    def _load(self, reply: Reply) -> Failure | None:
        if failure := self._world.load():
            return _of_the_world(failure)
        failure = self._body.load()
        reply.load_s = self._body.load_s
        return failure

    def _ask(self, line: bytes, limits: Limits, reply: Reply) -> int:
        """Add one line's answer, or its failure, to the reply. Return the answer's size."""
        for_body, for_world = line.split(b"\t")
        whole_contact = replace(limits, cpu_s=float("inf"))
        await_world = self._world.begin([for_world], whole_contact)
        body = self._body.ask([for_body], limits)
        reply.cpu_s += body.cpu_s
        reply.wall_s += body.wall_s
        if (failure := body.failure) and (failure.doubtful or not _is_an_ending(failure)):
            reply.failure = failure
            return 0
        world = await_world()
        if world.failure:
            reply.failure = _of_the_world(world.failure)
            return 0
        mine, theirs = body.notes.get(0, Notes()), world.notes.get(0, Notes())
        own = failure.trace.encode() if failure else body.answers[0]
        printed = (failure.printed if failure else mine.printed) + theirs.printed
        notes = Notes(printed, theirs.blobs, mine.unknown or theirs.unknown, mine.usage)
        if notes != Notes():
            reply.notes[len(reply.answers)] = notes
        reply.answers.append(answer := _joined(own, world.answers[0]))
        # After these, something may be left on the wire.
        self._broken = bool(failure) or not world.answers[0].startswith((PLAIN_ENDING, FAILED))
        return len(answer) + sum(map(len, notes.blobs))

    def is_worn_out(self) -> bool:
        return self._broken or self._body.is_worn_out() or self._world.is_worn_out()

    def close(self) -> None:
        self._body.close()
        self._world.close()


def _is_an_ending(failure: Failure) -> bool:
    """Whether the events before it are the same each time, and so are worth keeping."""
    return failure.fault in (Fault.EXITED, Fault.CRASHED)


def _joined(own: bytes, worlds: bytes) -> bytes:
    """The world's account, with the body's ending if the body came to grief."""
    if own.startswith(PLAIN_ENDING) or not worlds.startswith(PLAIN_ENDING):
        return worlds
    body = Trace.decode(own)
    ending = body.ending if body.ending.kind != End.RETURNED else Ending(End.GARBLED)
    return Trace(Trace.decode(worlds).events, body.out, ending).encode()


def _of_the_world(failure: Failure) -> Failure:
    if failure.fault in (Fault.LOST, Fault.STOPPED):
        return failure
    if failure.fault == Fault.OVERRAN and failure.detail in ("wall_s", "trace_mb"):
        return failure
    if failure.fault == Fault.UNLOADED:  # it has loaded before, to build the fixtures
        return Failure(Fault.LOST, f"its world did not load: {failure.detail}")
    detail = f"{failure.fault} {_WORLDS_BUDGETS.get(failure.detail, failure.detail)}"
    return replace(failure, fault=Fault.WORLD_FAILED, detail=detail)
