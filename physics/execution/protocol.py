"""What passes between a command and a worker.

The command writes lines to the *inbox*, a file, and signals on the *channel*, a socket. The worker
appends each answer to the *spool*, a file, as soon as it has it, and acknowledges the batch once.
So a batch costs one wake-up each way, and a crash loses no answer that came before it.

A worker runs a bundle's code, so nothing that it writes is trusted to be well formed.
"""

import os
import re
import signal
from base64 import b64decode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypedDict

from physics.core.bundle import Files, Needs
from physics.core.trace import End, Ending, Trace

BATCH_BYTES = 8 << 20
"""A worker ends a batch early when its answers pass this size."""

PRINTED_BYTES = 2000
"""Only this many bytes are kept from the end of what one contact prints."""

PRINTED, BLOB, UNKNOWN, USAGE = b"!p", b"!b", b"!u", b"!m"
"""A line with one of these prefixes, followed by base64, is a note on the next answer."""

FAILED = b"#"
"""This prefix stands where a value would, and is followed by the reason why there is none."""

STEPPED = b"@"
"""A stepped world's fixtures start with this prefix, a digest of its code and a space."""

TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
"""People and systems end processes with these signals, short of SIGKILL."""

OUT_OF_MEMORY = 113
"""A worker that runs out of memory exits with this status, so as not to starve the next line."""

_match_ack = re.compile(rb"([0-9]{1,9}) ([0-9]{1,9}\.[0-9]{6})\n").fullmatch


class Descriptors(NamedTuple):
    """The file descriptors that the command sends to the fork server for a new worker."""

    control: int
    """The supervisor reports on this socket how the worker ended, and ends it when this closes."""
    channel: int
    inbox: int
    spool: int
    prints: int
    packages: int
    """The worker lists in this file the installed packages that it opens."""
    wire: int | None = None
    """This socket leads to the worker's partner in a stepped contact."""

    @property
    def for_worker(self) -> list[int]:
        """List the descriptors that belong to the worker, and not to its supervisor."""
        return [descriptor for descriptor in self[1:] if descriptor is not None]


@dataclass(frozen=True, eq=False)
class WorkerSpec:
    """All that a worker is made from. Specs with the same key and partner share their workers."""

    key: str
    role: str
    config: bytes
    files: Files
    """These are the only files of the bundle that exist for the worker."""
    forbidden: frozenset[str]
    """The worker must not find a copy of the files with these ids."""
    needs: Needs
    memory_mb: float
    load_s: float
    attempt: int = 1
    """Each attempt has its own fork server, so that not even its memory addresses repeat."""
    loopback: bool = False
    """If true, the worker may connect to itself, if it can be kept from every other host.

    It also gets pseudo-terminals of its own.
    """
    partner: "WorkerSpec | None" = None
    """In a stepped contact, this is the spec of the world that the body is joined to."""
    subfolder: str = ""
    """The files go in this subfolder, so specs with one key can bring a worker different files."""
    tools: tuple[str, ...] = ()
    """The worker may also read these paths of a toolchain and its packages.

    They are not surveyed.
    """
    lasting: tuple[str, ...] = ()
    """The worker may write in these folders, which outlast the command."""
    on_output_line: Callable[[bytes], None] | None = None
    """This is called with each line that the worker prints while a long batch is running."""

    @property
    def keys(self) -> tuple[str, ...]:
        """Return this spec's key, followed by its partner's if it has one."""
        return (self.key, self.partner.key) if self.partner else (self.key,)


class ReadRules(TypedDict):
    """The paths that a worker may read, besides its own folders."""

    listed: list[str]
    """The worker may list these folders, which does not let it read their files."""
    read_files: list[str]
    read_folders: list[str]
    covered: list[str]
    """An empty folder is mounted over each of these, to hide even the names in it."""


class Sandbox(ReadRules):
    """A worker's role, and all that it may do besides using its own folders."""

    role: str
    alias: str
    """Messages show this name in place of the path `files`."""
    lasting: Sequence[str]
    shared_memory: bool
    """If true, a worker that cannot have its own /dev/shm may use the machine's."""
    network: bool
    loopback: bool
    ports: list[int]
    """A worker that has only `loopback` can reach the machine's own servers on these ports."""
    memory_mb: float
    secrets: dict[str, str]
    """This maps each spelling of a secret to its placeholder."""
    variables: dict[str, str]
    """These are the environment variables that the bundle declares."""


class WorkerPlan(Sandbox):
    """What a new worker is sent first: its sandbox and its own folders."""

    files: str
    scratch: str
    cache: str
    """The workers of one spec share this writable folder."""
    shm: str
    """This folder is mounted as the worker's own /dev/shm."""
    empty: str
    environment: dict[str, str]


@dataclass(frozen=True)
class Limits:
    """The time and the size of answer that each line of a batch is allowed."""

    cpu_s: float
    wall_s: float
    answer_mb: float

    @property
    def slice_s(self) -> float:
        """Return the time after which a worker starts no new line, so only the last can overrun."""
        return min(0.1, self.cpu_s / 10, self.wall_s / 10)


class Request(NamedTuple):
    """Work for the executor: which worker to use, the lines for it to answer, and its limits."""

    spec: WorkerSpec
    lines: Sequence[bytes]
    limits: Limits


class Fault(StrEnum):
    """The ways in which a worker can fail to answer."""

    UNLOADED = "unloaded"
    EXITED = "exited"
    CRASHED = "crashed"
    GARBLED = "garbled"
    OVERRAN = "overran"
    WORLD_FAILED = "world-failed"
    LOST = "lost"  # The worker ended through no act of its own.
    STOPPED = "stopped"  # The command is ending.


@dataclass(frozen=True)
class Failure:
    """The reason why a worker is gone. It concerns the first line that has no answer."""

    fault: Fault
    detail: str
    printed: str = ""
    maybe_external: bool = False
    """If true, the worker ended on a signal that either it or something outside may have sent."""

    @property
    def trace(self) -> Trace:
        """Return the trace of a contact that ended in this failure. The code must be at fault."""
        return Trace(ending=Ending(End(self.fault), self.detail))

    @property
    def is_timeout(self) -> bool:
        """Return whether this is an overrun that a busy machine could explain.

        Those are the overruns of `cpu_s`, of `wall_s` and of the number of processes.
        """
        return self.fault == Fault.OVERRAN and self.detail in ("cpu_s", "wall_s", "processes")


INTERRUPTED = Failure(Fault.STOPPED, "the command was interrupted")


@dataclass
class Notes:
    """The extras of one answer: printed output, blobs, a reason to be unknown, and usage."""

    printed: str = ""
    blobs: list[bytes] = field(default_factory=list)
    unknown: str | None = None
    usage: bytes = b""


@dataclass
class Reply:
    """A worker's response to one batch, with the time that it took."""

    answers: list[bytes] = field(default_factory=list)
    """These answer the first lines of the batch. The remaining lines were not reached."""
    notes: dict[int, Notes] = field(default_factory=dict)
    """The keys are positions in `answers`."""
    failure: Failure | None = None
    cpu_s: float = 0
    wall_s: float = 0
    load_s: float = 0


def encode_ack(answered: int, cpu_s: float) -> bytes:
    """Encode a worker's acknowledgement of a batch: the lines answered, and the CPU time used."""
    return b"%d %.6f\n" % (answered, cpu_s)


def decode_ack(data: bytes) -> tuple[int, float]:
    """Decode an acknowledgement into the lines answered and the CPU time, or raise `ValueError`."""
    if (match := _match_ack(data)) is None:
        raise ValueError("not an acknowledgement")
    return int(match[1]), float(match[2])


def read_spool(data: bytes) -> Reply:
    """Parse the complete lines of a spool into answers and notes, or raise `ValueError`."""
    lines = data.split(b"\n")[:-1]
    if not data.startswith(b"!") and b"\n!" not in data:
        return Reply(lines)
    reply = Reply()
    for line in lines:
        if not line.startswith(b"!"):
            reply.answers.append(line)
            continue
        notes = reply.notes.setdefault(len(reply.answers), Notes())
        content = b64decode(line[2:], validate=True)
        if line.startswith(BLOB):
            notes.blobs.append(content)
        elif line.startswith(PRINTED):
            notes.printed = content[-PRINTED_BYTES:].decode(errors="replace")
        elif line.startswith(USAGE):
            notes.usage = content
        elif line.startswith(UNKNOWN):
            notes.unknown = content[:PRINTED_BYTES].decode(errors="replace")
        else:
            raise ValueError("not a note")
    return reply


def take_output(descriptor: int) -> bytes:
    """Return the last `PRINTED_BYTES` of the output in a file, and empty the file."""
    size = os.lseek(descriptor, 0, os.SEEK_END)
    data = os.pread(descriptor, PRINTED_BYTES, max(0, size - PRINTED_BYTES))
    os.ftruncate(descriptor, 0)
    return data
