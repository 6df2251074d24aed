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
    """Encode one request for a body's worker and its world's. With `close`, the contact then ends.

    The body's part can have `given`, which starts a contact, and `most_steps` with `or_else`, the
    reason why any further step would be unknown. The world's part can have one of `setup`, which
    starts a contact and plays its stimuli, `stimulus` and `observe`. To the last two the answer may
    be `FAILED` and a reason, and then nothing has changed.
    """
    return b"\t".join(encode({**part, "close": close}) for part in (body, world))


class Pair:
    """A body's worker and its world's, with the interface of one `Worker`.

    The time that the world takes counts towards the body's `wall_s`.
    """

    def __init__(self, body: Worker, world: Worker) -> None:
        """Join two workers that already share a wire."""
        self.spec = body.spec
        self._body = body
        self._world = world
        self._broken = False

    def run_batch(self, lines: Sequence[bytes], limits: Limits) -> Reply:
        """Answer as many of the lines as fit in one time slice.

        After a failure the pair is closed.
        """
        reply = Reply()
        start = perf_counter()
        size = 0
        reply.failure = self._load(reply)
        for line in lines:
            in_slice = perf_counter() - start < limits.slice_s and size < BATCH_BYTES
            if reply.failure or (reply.answers and (self._broken or not in_slice)):
                break
            size += self._answer_line(line, limits, reply)
        if reply.failure:
            self.close()
        return reply

    def _load(self, reply: Reply) -> Failure | None:
        """Load the world and then the body, and return the first failure, if any."""
        if failure := self._world.load():
            return _world_failure(failure)
        failure = self._body.load()
        reply.load_s = self._body.load_s
        return failure

    def _answer_line(self, line: bytes, limits: Limits, reply: Reply) -> int:
        """Add one line's answer, or its failure, to the reply. Return the answer's size."""
        for_body, for_world = line.split(b"\t")
        whole_contact = replace(limits, cpu_s=float("inf"))
        await_world = self._world.begin([for_world], whole_contact)
        body = self._body.run_batch([for_body], limits)
        reply.cpu_s += body.cpu_s
        reply.wall_s += body.wall_s
        if (failure := body.failure) and (failure.maybe_external or not _is_exit_or_crash(failure)):
            reply.failure = failure
            return 0
        world = await_world()
        if world.failure:
            reply.failure = _world_failure(world.failure)
            return 0
        body_notes = body.notes.get(0, Notes())
        world_notes = world.notes.get(0, Notes())
        body_trace = failure.trace.encode() if failure else body.answers[0]
        printed = (failure.printed if failure else body_notes.printed) + world_notes.printed
        notes = Notes(
            printed, world_notes.blobs, body_notes.unknown or world_notes.unknown, body_notes.usage
        )
        if notes != Notes():
            reply.notes[len(reply.answers)] = notes
        answer = _merge_traces(body_trace, world.answers[0])
        reply.answers.append(answer)
        # After a failure or an abnormal ending, unread data may be left on the wire.
        self._broken = bool(failure) or not world.answers[0].startswith((PLAIN_ENDING, FAILED))
        return len(answer) + sum(map(len, notes.blobs))

    def needs_replacing(self) -> bool:
        """Return whether either worker, or the wire between them, is unfit for another contact."""
        return self._broken or self._body.needs_replacing() or self._world.needs_replacing()

    def close(self) -> None:
        """End both workers."""
        self._body.close()
        self._world.close()


def _is_exit_or_crash(failure: Failure) -> bool:
    """Return whether a worker failed by exiting or crashing.

    The events before such a failure are repeatable.
    """
    return failure.fault in (Fault.EXITED, Fault.CRASHED)


def _merge_traces(body_trace: bytes, world_trace: bytes) -> bytes:
    """Return the world's encoded trace, with the body's `out` and ending if only it failed."""
    if body_trace.startswith(PLAIN_ENDING) or not world_trace.startswith(PLAIN_ENDING):
        return world_trace
    body = Trace.decode(body_trace)
    ending = body.ending if body.ending.kind != End.RETURNED else Ending(End.GARBLED)
    return Trace(Trace.decode(world_trace).events, body.out, ending).encode()


def _world_failure(failure: Failure) -> Failure:
    """Translate a failure of the world's worker into the failure of the whole contact."""
    if failure.fault in (Fault.LOST, Fault.STOPPED):
        return failure
    if failure.fault == Fault.OVERRAN and failure.detail in ("wall_s", "trace_mb"):
        return failure
    if failure.fault == Fault.UNLOADED:  # The world loaded before, to build the fixtures.
        return Failure(Fault.LOST, f"its world did not load: {failure.detail}")
    detail = f"{failure.fault} {_WORLDS_BUDGETS.get(failure.detail, failure.detail)}"
    return replace(failure, fault=Fault.WORLD_FAILED, detail=detail)
