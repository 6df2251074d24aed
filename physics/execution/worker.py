"""The command's end of one worker."""

import fcntl
import os
import select
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import perf_counter

from physics.core.encoding import Json, encode
from physics.execution import protocol
from physics.execution.protocol import Failure, Fault, Limits, Reply, WorkerSpec
from physics.execution.watch import Watch

FIRST_LOOK_S = 0.15
"""Just longer than a slice, so that an ordinary batch is never looked at."""

LOOK_EVERY_S = 0.1

COUNT_EVERY_S = 1
"""How often a worker that only has short batches has the processes that it left counted."""

_RING_BYTES = 64
_PACKAGES_BYTES = 1 << 15


class Gone(Exception):
    def __init__(self, fault: Fault, detail: str, *, doubtful: bool = False) -> None:
        self.fault = fault
        self.detail = detail
        self.doubtful = doubtful


class Worker:
    """One thread at a time may use it. After a reply with a failure, it is closed."""

    def __init__(
        self,
        requests: socket.socket,
        spec: WorkerSpec,
        plan: Json,
        stop: threading.Event,
        opened: Callable[[list[str]], None],
        wire: socket.socket | None = None,
    ) -> None:
        self.spec = spec
        self.plan = plan
        self.load_s = 0.0
        self._stop = stop
        self._opened = opened
        self._supervisor = self._heard_bytes = 0
        self._loaded = False
        self._status: int | None = None
        self._closed = False
        self._counted_at = perf_counter()
        self._control, control = socket.socketpair()
        self._channel, channel = socket.socketpair()
        self._files = [_file() for _ in range(4)]
        self._inbox, self._spool, self._prints, self._packages = self._files
        with control, channel, suppress(OSError):  # a dead fork server shows as a lost worker
            theirs = [control.fileno(), channel.fileno(), *self._files]
            socket.send_fds(requests, [b"."], [*theirs, wire.fileno()] if wire else theirs)

    def ask(self, lines: Sequence[bytes], limits: Limits) -> Reply:
        failure = self.load()
        return Reply(failure=failure) if failure else self.begin(lines, limits)()

    def load(self) -> Failure | None:
        if not self._loaded:
            try:
                self.load_s = self._load()
            except Gone as gone:
                return self._failed_to_load(gone)
        return None

    def begin(self, lines: Sequence[bytes], limits: Limits) -> Callable[[], Reply]:
        """Set a loaded worker to work. Return what waits for its reply."""
        start, self._heard_bytes = perf_counter(), 0
        try:
            self._send([b"%f" % limits.slice_s, *lines])
        except Gone as gone:
            self.close()
            return partial(Reply, failure=Failure(gone.fault, gone.detail))
        return partial(self._reply, len(lines), limits, start)

    def _reply(self, asked: int, limits: Limits, start: float) -> Reply:
        watch = Watch(self._supervisor)
        try:
            answered, cpu_s = self._await_ring(limits, watch)
            reply = self._read_spool(asked, limits)
            if not 0 < len(reply.answers) == answered:
                raise Gone(Fault.GARBLED, "it wrote over its worker's answers")
        except Gone as gone:
            reply, cpu_s = self._salvage(gone, asked, limits), 0
        reply.cpu_s, reply.wall_s = max(cpu_s, watch.cpu_s), perf_counter() - start
        reply.load_s = self.load_s
        if not reply.failure and (reply.cpu_s > limits.cpu_s or reply.wall_s > limits.wall_s):
            reply.answers.pop()
            budget = "cpu_s" if reply.cpu_s > limits.cpu_s else "wall_s"
            reply.failure = Failure(Fault.OVERRAN, budget)
        if reply.failure:
            self.close()
        else:
            self._pass_on_packages()
        return reply

    def _pass_on_packages(self) -> None:
        if names := os.pread(self._packages, _PACKAGES_BYTES, 0):
            os.ftruncate(self._packages, 0)
            self._opened(os.fsdecode(names).split())

    def is_worn_out(self) -> bool:
        """Whether a new worker should take this one's place."""
        if perf_counter() - self._counted_at < COUNT_EVERY_S:
            return False
        self._counted_at = perf_counter()
        return Watch(self._supervisor).is_crowded()

    def _load(self) -> float:
        self._supervisor = int(_line_from(self._control) or 0)
        if not self._supervisor:
            raise Gone(Fault.LOST, "no worker could be started")
        self._send([encode(self.plan), self.spec.config])
        limits = Limits(cpu_s=float("inf"), wall_s=self.spec.load_s, answer_mb=1)
        try:
            self._await_ring(limits, Watch(self._supervisor))
        except Gone as gone:  # none of the bundle's code has run yet
            cause = os.pread(self._spool, 500, 0).decode(errors="replace") or gone.detail
            fault = Fault.STOPPED if gone.fault == Fault.STOPPED else Fault.LOST
            raise Gone(fault, f"a worker could not be confined: {cause}") from None
        _, load_s = self._await_ring(limits, Watch(self._supervisor))
        os.ftruncate(self._spool, 0)
        self._loaded = True
        return load_s

    def _failed_to_load(self, gone: Gone) -> Failure:
        self._end()
        said = os.pread(self._spool, protocol.PRINTED_BYTES, 0)
        printed = protocol.tail(self._prints).decode(errors="replace")
        self.close()
        if said.startswith(protocol.UNKNOWN):
            return Failure(Fault.LOST, said.removeprefix(protocol.UNKNOWN).decode(errors="replace"))
        if gone.fault in (Fault.LOST, Fault.STOPPED):
            return Failure(gone.fault, gone.detail)
        if gone.fault == Fault.OVERRAN:
            return Failure(Fault.UNLOADED, gone.detail.replace("wall_s", "load_s"), printed)
        detail = said.decode(errors="replace") or f"{gone.fault} {gone.detail} while loading"
        return Failure(Fault.UNLOADED, detail, printed, gone.doubtful)

    def _send(self, lines: Sequence[bytes]) -> None:
        data = memoryview(b"\n".join(lines))
        try:
            os.ftruncate(self._inbox, 0)
            while data:
                data = data[os.write(self._inbox, data) :]
        except OSError as error:  # or else the body would be blamed for not answering
            raise Gone(Fault.LOST, f"its worker could not be asked: {error.strerror}") from None
        with suppress(OSError):  # if the worker is gone, waiting for it finds out how
            self._channel.send(b".", socket.MSG_DONTWAIT)

    def _await_ring(self, limits: Limits, watch: Watch) -> tuple[int, float]:
        start = perf_counter()
        events = select.poll()
        events.register(self._channel, select.POLLIN)
        events.register(self._control, select.POLLIN)
        ready = dict(events.poll(FIRST_LOOK_S * 1000))
        while not ready:
            if self._stop.is_set():
                raise Gone(Fault.STOPPED, protocol.INTERRUPTED.detail)
            if budget := self._spent(limits, watch, perf_counter() - start):
                raise Gone(Fault.OVERRAN, budget)
            ready = dict(events.poll(LOOK_EVERY_S * 1000))
        if self._channel.fileno() in ready and (ring := _line_from(self._channel)):
            try:
                return protocol.read_ring(ring)
            except ValueError:
                raise Gone(Fault.GARBLED, "it wrote on its worker's channel") from None
        events.unregister(self._channel)
        if not events.poll(1000):
            raise Gone(Fault.GARBLED, "it closed its worker's channel")
        raise _cause_of_death(self._end())

    def _spent(self, limits: Limits, watch: Watch, elapsed_s: float) -> str | None:
        if self.spec.heard:
            *lines, _ = os.pread(self._prints, protocol.BATCH_BYTES, self._heard_bytes).split(b"\n")
            for line in lines:
                self._heard_bytes += len(line) + 1
                self.spec.heard(line)
        if os.fstat(self._prints).st_size > protocol.BATCH_BYTES:
            os.ftruncate(self._prints, 0)
        if os.fstat(self._spool).st_size > _most_bytes(limits):
            return "trace_mb"
        if elapsed_s > limits.wall_s + limits.slice_s:
            return "wall_s"
        return watch.overrun(limits.cpu_s, self.spec.memory_mb) if watch.is_due else None

    def _read_spool(self, asked: int, limits: Limits) -> Reply:
        size = min(os.fstat(self._spool).st_size, _most_bytes(limits))
        with suppress(ValueError, OSError):
            reply = protocol.read_spool(os.pread(self._spool, size, 0))
            os.ftruncate(self._spool, 0)
            if len(reply.answers) <= asked:
                return reply
        raise Gone(Fault.GARBLED, "it wrote over its worker's answers")

    def _salvage(self, gone: Gone, asked: int, limits: Limits) -> Reply:
        """The answers that a worker gave before it went."""
        self._end()
        reply = Reply()
        if gone.fault != Fault.GARBLED:
            try:
                reply = self._read_spool(asked, limits)
            except Gone as garbled:
                gone = garbled
        del reply.answers[asked - 1 :]  # a failure always has a line to concern
        printed = protocol.tail(self._prints).decode(errors="replace")
        printed = printed.replace(self.plan["files"], self.plan["alias"])
        reply.failure = Failure(gone.fault, gone.detail, printed, gone.doubtful)
        return reply

    def _end(self) -> int | None:
        """Have the supervisor end the worker and all that it started. Return its status."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        while line := _line_from(self._control):
            self._status = int(line)
        return self._status

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._end()
            self._control.close()
            self._channel.close()
            self._pass_on_packages()
            for descriptor in self._files:
                os.close(descriptor)


def _cause_of_death(status: int | None) -> Gone:
    if status is None or status == -signal.SIGKILL:
        return Gone(Fault.LOST, "its worker was killed from outside")
    if status == protocol.OUT_OF_MEMORY:
        return Gone(Fault.OVERRAN, "memory_mb")
    if status >= 0:
        return Gone(Fault.EXITED, f"with status {status}")
    if status == -signal.SIGSYS:
        return Gone(Fault.CRASHED, "by killing itself")
    detail = f"on signal {-status} ({signal.strsignal(-status)})"
    return Gone(Fault.CRASHED, detail, doubtful=-status in protocol.POLITE_SIGNALS)


def _most_bytes(limits: Limits) -> int:
    """A full batch and one more answer, with room for blobs in base64."""
    return protocol.BATCH_BYTES + int((limits.answer_mb + 1) * 1.5 * 2**20)


def _line_from(source: socket.socket) -> bytes:
    """The next short line, and nothing after it; empty if the other end has closed."""
    try:
        waiting = source.recv(_RING_BYTES, socket.MSG_PEEK)
        return waiting and source.recv(waiting.find(b"\n") + 1 or _RING_BYTES)
    except OSError:
        return b""


def _file() -> int:
    """A nameless file, in memory where that can be had, that is always written at its end."""
    if hasattr(os, "memfd_create"):  # conda's Python lacks it, even on Linux
        descriptor = os.memfd_create("physics")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)
    return descriptor
