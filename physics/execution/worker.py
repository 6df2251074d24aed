"""The command's handle on one worker: sending it batches, enforcing limits and reading replies."""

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

from physics.core.encoding import encode
from physics.execution import protocol
from physics.execution.monitor import UsageMonitor
from physics.execution.protocol import Failure, Fault, Limits, Reply, WorkerPlan, WorkerSpec

FIRST_CHECK_S = 0.15
"""The first check comes just after a time slice, so that an ordinary batch is never sampled."""

CHECK_EVERY_S = 0.1

COUNT_EVERY_S = 1
"""The processes that a worker has left running are counted this often, even in short batches."""

_ACK_BYTES = 64
_PACKAGES_BYTES = 1 << 15


class WorkerGone(Exception):
    """The worker has ended, or must be ended, before it finished its batch."""

    def __init__(self, fault: Fault, detail: str, *, maybe_external: bool = False) -> None:
        """Take the fault and its detail, and whether it may be a signal from outside."""
        self.fault = fault
        self.detail = detail
        self.maybe_external = maybe_external


class Worker:
    """A handle on one worker process, for one thread at a time. A failure closes it."""

    def __init__(
        self,
        requests: socket.socket,
        spec: WorkerSpec,
        plan: WorkerPlan,
        stop: threading.Event,
        on_packages_opened: Callable[[list[str]], None],
        wire: socket.socket | None = None,
    ) -> None:
        """Ask the fork server at `requests` for a new worker, without waiting for it to load.

        Setting `stop` ends any wait for the worker. `on_packages_opened` is called with the
        installed packages that it opens, and `wire` is its socket to a partner, if it has one.
        """
        self.spec = spec
        self.plan = plan
        self.load_s = 0.0
        self._stop = stop
        self._on_packages_opened = on_packages_opened
        self._supervisor = self._forwarded_bytes = 0
        self._loaded = False
        self._status: int | None = None
        self._closed = False
        self._counted_at = perf_counter()
        self._control, control = socket.socketpair()
        self._channel, channel = socket.socketpair()
        self._files = [_anonymous_file() for _ in range(4)]
        self._inbox, self._spool, self._prints, self._packages = self._files
        with control, channel, suppress(OSError):  # A dead fork server shows as a lost worker.
            descriptors = [control.fileno(), channel.fileno(), *self._files]
            if wire:
                descriptors.append(wire.fileno())
            socket.send_fds(requests, [b"."], descriptors)

    def report_to(
        self, stop: threading.Event, on_packages_opened: Callable[[list[str]], None]
    ) -> None:
        """Replace the event and the function that this worker was made with."""
        self._stop, self._on_packages_opened = stop, on_packages_opened

    @property
    def is_waiting(self) -> bool:
        """Return whether an idle worker is still there. If it has ended, its sockets say so."""
        events = select.poll()
        events.register(self._channel, select.POLLIN)
        events.register(self._control, select.POLLIN)
        return not events.poll(0)

    def run_batch(self, lines: Sequence[bytes], limits: Limits) -> Reply:
        """Load the worker if necessary, send it a batch, and wait for its reply."""
        failure = self.load()
        return Reply(failure=failure) if failure else self.begin(lines, limits)()

    def load(self) -> Failure | None:
        """Have the worker confine and load itself, unless it has, and return any failure."""
        if not self._loaded:
            try:
                self.load_s = self._load()
            except WorkerGone as gone:
                return self._failed_to_load(gone)
        return None

    def begin(self, lines: Sequence[bytes], limits: Limits) -> Callable[[], Reply]:
        """Send a batch to a loaded worker, and return a function that waits for the reply."""
        start = perf_counter()
        self._forwarded_bytes = 0
        try:
            self._send([b"%f" % limits.slice_s, *lines])
        except WorkerGone as gone:
            self.close()
            return partial(Reply, failure=Failure(gone.fault, gone.detail))
        return partial(self._reply, len(lines), limits, start)

    def _reply(self, asked: int, limits: Limits, start: float) -> Reply:
        """Wait for the reply to a batch of `asked` lines, and return it with the time it took.

        If the batch overran its limits, the last answer is replaced by a failure. Any failure
        closes the worker.
        """
        monitor = UsageMonitor(self._supervisor)
        try:
            answered, cpu_s = self._await_ack(limits, monitor)
            reply = self._read_spool(asked, limits)
            if not 0 < len(reply.answers) == answered:
                raise WorkerGone(Fault.GARBLED, "it wrote over its worker's answers")
        except WorkerGone as gone:
            reply = self._salvage(gone, asked, limits)
            cpu_s = 0
        reply.cpu_s = max(cpu_s, monitor.cpu_s)
        reply.wall_s = perf_counter() - start
        reply.load_s = self.load_s
        if not reply.failure and (reply.cpu_s > limits.cpu_s or reply.wall_s > limits.wall_s):
            reply.answers.pop()
            budget = "cpu_s" if reply.cpu_s > limits.cpu_s else "wall_s"
            reply.failure = Failure(Fault.OVERRAN, budget)
        if reply.failure:
            self.close()
        else:
            self._report_packages()
        return reply

    def _report_packages(self) -> None:
        """Report the installed packages that the worker has opened since the last report."""
        if names := os.pread(self._packages, _PACKAGES_BYTES, 0):
            os.ftruncate(self._packages, 0)
            self._on_packages_opened(os.fsdecode(names).split())

    def needs_replacing(self) -> bool:
        """Return whether the worker has left so many processes running that it needs replacing.

        They are counted at most once in `COUNT_EVERY_S`, and in between the answer is false.
        """
        if perf_counter() - self._counted_at < COUNT_EVERY_S:
            return False
        self._counted_at = perf_counter()
        return UsageMonitor(self._supervisor).has_leaked_processes()

    def _load(self) -> float:
        """Send the plan and the config, and return the CPU time of loading.

        A failure raises `WorkerGone`.
        """
        self._supervisor = int(_read_line(self._control) or 0)
        if not self._supervisor:
            raise WorkerGone(Fault.LOST, "no worker could be started")
        self._send([encode(self.plan), self.spec.config])
        limits = Limits(cpu_s=float("inf"), wall_s=self.spec.load_s, answer_mb=1)
        try:
            self._await_ack(limits, UsageMonitor(self._supervisor))
        except WorkerGone as gone:  # None of the bundle's code has run yet.
            cause = os.pread(self._spool, 500, 0).decode(errors="replace") or gone.detail
            fault = Fault.STOPPED if gone.fault == Fault.STOPPED else Fault.LOST
            raise WorkerGone(fault, f"a worker could not be confined: {cause}") from None
        _, load_s = self._await_ack(limits, UsageMonitor(self._supervisor))
        os.ftruncate(self._spool, 0)
        self._loaded = True
        return load_s

    def _failed_to_load(self, gone: WorkerGone) -> Failure:
        """Close a worker that did not load, and return the failure that explains why."""
        self._end()
        reason = os.pread(self._spool, protocol.PRINTED_BYTES, 0)
        printed = protocol.take_output(self._prints).decode(errors="replace")
        self.close()
        if reason.startswith(protocol.UNKNOWN):
            return Failure(
                Fault.LOST, reason.removeprefix(protocol.UNKNOWN).decode(errors="replace")
            )
        if gone.fault in (Fault.LOST, Fault.STOPPED):
            return Failure(gone.fault, gone.detail)
        if gone.fault == Fault.OVERRAN:
            return Failure(Fault.UNLOADED, gone.detail.replace("wall_s", "load_s"), printed)
        detail = reason.decode(errors="replace") or f"{gone.fault} {gone.detail} while loading"
        return Failure(Fault.UNLOADED, detail, printed, gone.maybe_external)

    def _send(self, lines: Sequence[bytes]) -> None:
        """Write lines to the inbox, and wake the worker."""
        data = memoryview(b"\n".join(lines))
        try:
            os.ftruncate(self._inbox, 0)
            while data:
                data = data[os.write(self._inbox, data) :]
        except OSError as error:  # The body must not be blamed for not answering.
            raise WorkerGone(
                Fault.LOST, f"its worker could not be asked: {error.strerror}"
            ) from None
        with suppress(OSError):  # If the worker is gone, waiting for it finds out why.
            self._channel.send(b".", socket.MSG_DONTWAIT)

    def _await_ack(self, limits: Limits, monitor: UsageMonitor) -> tuple[int, float]:
        """Wait for an acknowledgement, and return the lines answered and the CPU time used.

        Raise `WorkerGone` if the worker dies, overruns or garbles its channel, or if the command is
        stopped.
        """
        start = perf_counter()
        events = select.poll()
        events.register(self._channel, select.POLLIN)
        events.register(self._control, select.POLLIN)
        ready = dict(events.poll(FIRST_CHECK_S * 1000))
        while not ready:
            if self._stop.is_set():
                raise WorkerGone(Fault.STOPPED, protocol.INTERRUPTED.detail)
            if budget := self._exceeded_budget(limits, monitor, perf_counter() - start):
                raise WorkerGone(Fault.OVERRAN, budget)
            ready = dict(events.poll(CHECK_EVERY_S * 1000))
        if self._channel.fileno() in ready and (ack := _read_line(self._channel)):
            try:
                return protocol.decode_ack(ack)
            except ValueError:
                raise WorkerGone(Fault.GARBLED, "it wrote on its worker's channel") from None
        events.unregister(self._channel)
        if not events.poll(1000):
            raise WorkerGone(Fault.GARBLED, "it closed its worker's channel")
        raise _cause_of_death(self._end())

    def _exceeded_budget(
        self, limits: Limits, monitor: UsageMonitor, elapsed_s: float
    ) -> str | None:
        """Return the name of the budget that a running batch has exceeded, if any.

        This also passes on what the worker has printed, and keeps that file from growing without
        end.
        """
        if self.spec.on_output_line:
            *lines, _ = os.pread(self._prints, protocol.BATCH_BYTES, self._forwarded_bytes).split(
                b"\n"
            )
            for line in lines:
                self._forwarded_bytes += len(line) + 1
                self.spec.on_output_line(line)
        if os.fstat(self._prints).st_size > protocol.BATCH_BYTES:
            os.ftruncate(self._prints, 0)
            self._forwarded_bytes = 0
        if os.fstat(self._spool).st_size > _spool_limit(limits):
            return "trace_mb"
        if elapsed_s > limits.wall_s + limits.slice_s:
            return "wall_s"
        return monitor.overrun(limits.cpu_s, self.spec.memory_mb) if monitor.is_due else None

    def _read_spool(self, asked: int, limits: Limits) -> Reply:
        """Return the answers that the worker has written to its spool file, and empty the file.

        Raise `WorkerGone` if it is malformed or has too many answers.
        """
        size = min(os.fstat(self._spool).st_size, _spool_limit(limits))
        with suppress(ValueError, OSError):
            reply = protocol.read_spool(os.pread(self._spool, size, 0))
            os.ftruncate(self._spool, 0)
            if len(reply.answers) <= asked:
                return reply
        raise WorkerGone(Fault.GARBLED, "it wrote over its worker's answers")

    def _salvage(self, gone: WorkerGone, asked: int, limits: Limits) -> Reply:
        """End a failed worker, and return the answers that it gave first, with its failure."""
        self._end()
        reply = Reply()
        if gone.fault != Fault.GARBLED:
            try:
                reply = self._read_spool(asked, limits)
            except WorkerGone as garbled:
                gone = garbled
        del reply.answers[asked - 1 :]  # A failure always concerns an unanswered line.
        printed = protocol.take_output(self._prints).decode(errors="replace")
        printed = printed.replace(self.plan["files"], self.plan["alias"])
        reply.failure = Failure(gone.fault, gone.detail, printed, gone.maybe_external)
        return reply

    def _end(self) -> int | None:
        """Have the supervisor end the worker and all that it started. Return its status."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        while line := _read_line(self._control):
            self._status = int(line)
        return self._status

    def close(self) -> None:
        """End the worker and release its descriptors. A second call does nothing."""
        if not self._closed:
            self._closed = True
            self._end()
            self._control.close()
            self._channel.close()
            self._report_packages()
            for descriptor in self._files:
                os.close(descriptor)


def _cause_of_death(status: int | None) -> WorkerGone:
    """Translate a worker's exit status, which is None if its supervisor died too, into a fault."""
    if status is None or status == -signal.SIGKILL:
        return WorkerGone(Fault.LOST, "its worker was killed from outside")
    if status == protocol.OUT_OF_MEMORY:
        return WorkerGone(Fault.OVERRAN, "memory_mb")
    if status >= 0:
        return WorkerGone(Fault.EXITED, f"with status {status}")
    if status == -signal.SIGSYS:
        return WorkerGone(Fault.CRASHED, "by killing itself")
    detail = f"on signal {-status} ({signal.strsignal(-status)})"
    return WorkerGone(Fault.CRASHED, detail, maybe_external=-status in protocol.TERMINATION_SIGNALS)


def _spool_limit(limits: Limits) -> int:
    """Return the spool's size limit: a full batch and one more answer, with room for base64."""
    return protocol.BATCH_BYTES + int((limits.answer_mb + 1) * 1.5 * 2**20)


def _read_line(source: socket.socket) -> bytes:
    """Read one short line from a socket and nothing after it. It is empty if the socket closed."""
    try:
        waiting = source.recv(_ACK_BYTES, socket.MSG_PEEK)
        return waiting and source.recv(waiting.find(b"\n") + 1 or _ACK_BYTES)
    except OSError:
        return b""


def _anonymous_file() -> int:
    """Open a nameless file for appending, in memory if possible, and return its descriptor."""
    if hasattr(os, "memfd_create"):  # Conda's Python lacks it, even on Linux.
        descriptor = os.memfd_create("physics")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)
    return descriptor
