"""What passes between a command and a worker.

The command writes lines to the *inbox*, a file, and rings on the *channel*, a socket. The worker
appends each answer to the *spool*, a file, as soon as it has it, and rings back once for the batch.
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
from typing import NamedTuple

from physics.core.bundle import Files, Needs
from physics.core.trace import End, Ending, Trace

BATCH_BYTES = 8 << 20
"""A worker ends a batch early when its answers pass this size."""

PRINTED_BYTES = 2000
"""How much is kept of what one contact prints: the end of it."""

PRINTED, BLOB, UNKNOWN, USAGE = b"!p", b"!b", b"!u", b"!m"
"""A line that starts so, and goes on in base64, is a note on the next answer."""

FAILED = b"#"
"""Stands where a value would, followed by the reason why there is none."""

STEPPED = b"@"
"""The fixtures of a stepped world start so, then have a digest of its code and a space."""

POLITE_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
"""What people and systems end processes with, short of SIGKILL."""

OUT_OF_MEMORY = 113
"""A worker that has run out of memory exits so, since what it holds would starve the next line."""

_is_ring = re.compile(rb"([0-9]{1,9}) ([0-9]{1,9}\.[0-9]{6})\n").fullmatch


class Descriptors(NamedTuple):
    control: int
    """To the supervisor: it tells how the worker ended, and ends the worker when this is closed."""
    channel: int
    inbox: int
    spool: int
    prints: int
    packages: int
    """Where the worker lists the installed packages that it opens."""
    wire: int | None = None
    """To its partner, in a stepped contact."""

    @property
    def workers_own(self) -> list[int]:
        return [descriptor for descriptor in self[1:] if descriptor is not None]


@dataclass(frozen=True, eq=False)
class WorkerSpec:
    """All that a worker is made from. Specs with one key and partner get the same workers."""

    key: str
    role: str
    config: bytes
    files: Files
    """The only files of the bundle that exist for it."""
    forbidden: frozenset[str]
    """The ids of files that it must not find a copy of."""
    needs: Needs
    memory_mb: float
    load_s: float
    attempt: int = 1
    """Attempts come from different fork servers, so that not even their addresses are alike."""
    loopback: bool = False
    """It may talk to itself, if the kernel can give it a network that leads nowhere else.

    It then has pseudo-terminals of its own too.
    """
    partner: "WorkerSpec | None" = None
    """For a stepped contact: the world that this body is joined to."""
    subfolder: str = ""
    """Where its files go. Specs with one key can so bring different files to the same workers."""
    tools: tuple[str, ...] = ()
    """More that it may read, which is not surveyed: a toolchain and what that has installed."""
    kept: str = ""
    """A folder that it may write, and that outlasts the command."""
    heard: Callable[[bytes], None] | None = None
    """It is given each line that a worker prints, while a long batch is under way."""

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key, self.partner.key) if self.partner else (self.key,)


@dataclass(frozen=True)
class Limits:
    """For each line of a batch."""

    cpu_s: float
    wall_s: float
    answer_mb: float

    @property
    def slice_s(self) -> float:
        """A worker starts no new line after this long, so only a batch's last can overrun."""
        return min(0.1, self.cpu_s / 10, self.wall_s / 10)


class Request(NamedTuple):
    """Work for the executor: which worker to use, the lines for it to answer, and its limits."""

    spec: WorkerSpec
    lines: Sequence[bytes]
    limits: Limits


class Fault(StrEnum):
    UNLOADED = "unloaded"
    EXITED = "exited"
    CRASHED = "crashed"
    GARBLED = "garbled"
    OVERRAN = "overran"
    WORLD_FAILED = "world-failed"
    LOST = "lost"  # through no act of its own
    STOPPED = "stopped"  # because the command is ending


@dataclass(frozen=True)
class Failure:
    """Why a worker is gone. It concerns the first line that has no answer."""

    fault: Fault
    detail: str
    printed: str = ""
    doubtful: bool = False
    """It ended on a signal that may have been its own, or may have come from outside."""

    @property
    def trace(self) -> Trace:
        """For a fault that is the code's own: a contact that ended so."""
        return Trace(ending=Ending(End(self.fault), self.detail))

    @property
    def is_of_time(self) -> bool:
        """Whether it is an overrun that a busy machine could explain."""
        return self.fault == Fault.OVERRAN and self.detail in ("cpu_s", "wall_s", "processes")


INTERRUPTED = Failure(Fault.STOPPED, "the command was interrupted")


@dataclass
class Notes:
    printed: str = ""
    blobs: list[bytes] = field(default_factory=list)
    unknown: str | None = None
    usage: bytes = b""


@dataclass
class Reply:
    answers: list[bytes] = field(default_factory=list)
    """For the first lines that were asked. The rest were not reached."""
    notes: dict[int, Notes] = field(default_factory=dict)
    failure: Failure | None = None
    cpu_s: float = 0
    wall_s: float = 0
    load_s: float = 0


def ring(answered: int, cpu_s: float) -> bytes:
    return b"%d %.6f\n" % (answered, cpu_s)


def read_ring(data: bytes) -> tuple[int, float]:
    if (match := _is_ring(data)) is None:
        raise ValueError("not a ring")
    return int(match[1]), float(match[2])


def read_spool(data: bytes) -> Reply:
    """The whole lines in a spool, or `ValueError`."""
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


def tail(descriptor: int) -> bytes:
    """The end of what has been printed. The file is left empty."""
    size = os.lseek(descriptor, 0, os.SEEK_END)
    data = os.pread(descriptor, PRINTED_BYTES, max(0, size - PRINTED_BYTES))
    os.ftruncate(descriptor, 0)
    return data
