"""A worker's life: be confined, load, then answer batches until the channel closes."""

import faulthandler
import os
import resource
import socket
import sys
import tempfile
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from time import perf_counter, process_time, tzset
from typing import TypeAlias

from physics.core.encoding import Json, decode
from physics.core.errors import Unknown
from physics.execution import inside, protocol
from physics.execution.confine import Powers, confine
from physics.execution.packages import report_opened
from physics.execution.protocol import Descriptors

Answer: TypeAlias = Callable[[bytes], bytes]
Role: TypeAlias = Callable[[Json, Path], Answer]
"""Given its config and its files, a role loads, and returns what answers one line."""


def note(kind: bytes, content: bytes) -> bytes:
    return b"%b%b\n" % (kind, b64encode(content))


def serve(
    descriptors: Descriptors, roles: Mapping[str, Role], powers: Powers, supervisor: socket.socket
) -> None:
    channel, inbox = descriptors.channel, descriptors.inbox
    if not os.read(channel, 1):
        return
    plan, config = map(decode, _lines(inbox))
    try:
        _move_in(plan, descriptors)
        with supervisor:
            confine(plan, powers, supervisor)
        os.write(channel, protocol.ring(0, 0))
        load = roles.get(plan["role"]) or import_module(plan["role"]).load
        answer = load(config, Path(plan["files"]))
    except BaseException as error:
        try:
            os.write(descriptors.spool, inside.describe(error).encode(errors="replace"))
        except Unknown as unknown:
            os.write(descriptors.spool, protocol.UNKNOWN + unknown.cause.encode())
        return
    protocol.tail(descriptors.prints)
    os.write(channel, protocol.ring(0, _cpu_s()))
    while os.read(channel, 1):
        start = _cpu_s()
        slice_s, *lines = _lines(inbox)
        answered = _answer_batch(answer, lines, float(slice_s), descriptors)
        os.write(channel, protocol.ring(answered, max(0, _cpu_s() - start)))


def _move_in(plan: Json, descriptors: Descriptors) -> None:
    os.dup2(descriptors.prints, 1)
    os.dup2(descriptors.prints, 2)
    faulthandler.enable(all_threads=False)
    os.environ.update(plan["environment"])
    if "TZ" in plan["environment"]:
        tzset()
    report_opened(descriptors.packages)
    tempfile.tempdir = None
    sys.dont_write_bytecode = True
    sys.set_int_max_str_digits(0)
    inside.wire = descriptors.wire
    inside.secrets.update(plan["secrets"])
    inside.aliases.update({plan["files"]: plan["alias"], plan["scratch"]: "scratch"})


def _answer_batch(answer: Answer, lines: list[bytes], slice_s: float, to: Descriptors) -> int:
    deadline, pid = perf_counter() + slice_s, os.getpid()
    spool, prints = to.spool, to.prints
    size = answered = 0
    for line in lines:
        try:
            data = answer(line) + b"\n"
        except Unknown as unknown:
            data = note(protocol.UNKNOWN, unknown.cause.encode(errors="replace")) + b"\n"
        if os.getpid() != pid:
            os._exit(0)  # a fork of the body has returned here too
        if os.lseek(prints, 0, os.SEEK_END):
            printed = inside.steady(protocol.tail(prints).decode(errors="replace"))
            data = note(protocol.PRINTED, printed.encode()) + data
        size += os.write(spool, data)
        answered += 1
        if size > protocol.BATCH_BYTES or perf_counter() > deadline:
            break
    return answered


def _lines(inbox: int) -> list[bytes]:
    return os.pread(inbox, os.fstat(inbox).st_size, 0).split(b"\n")


def _cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_s = process_time() + children.ru_utime + children.ru_stime
    for pid in inside.running:
        import psutil

        with suppress(psutil.Error):
            used_s += sum(psutil.Process(pid).cpu_times()[:4])
    return used_s
