"""The standby: a process that loads physics and starts its workers before the next click is asked.

Each standby runs one command and ends, so nothing that a test did can reach a later command. That
command leaves the next standby behind. `handover` is the caller's end.
"""

import gc
import hmac
import io
import marshal
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from physics.cli.handover import KEY_BYTES, PROGRAM, keys_file, split_keys
from physics.core.errors import Refusal
from physics.execution.build_cache import build_cache_for
from physics.execution.environment import Environment
from physics.execution.spares import Order, spares

IDLE_S = 600
"""A standby ends if no command has come for this long."""

CHECK_EVERY_S = 2
"""It also ends once its keys or its workspace have gone, which it checks this often."""

CALLER_S = 2
"""A caller has this long for each part of its message."""

_READ_AT_THE_START = ("PYTHON", "LANG", "LC_", "LD_", "HOME", "TMP", "TEMP", "TZ", "XDG_")
"""A variable that starts like this may take effect as Python or a module loads."""

_POWERS = ("Umask", "Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp", "Cpus_allowed")
"""These lines of a process's status say what it may do."""


class _Call(NamedTuple):
    """A command that a caller has handed over."""

    argv: list[str]
    folder: str
    variables: dict[str, str]
    payload: bytes
    program: list[str]


def leave_standby() -> None:
    """Start a standby for the workspace whose workers this process has run, if there is one."""
    if (order := spares.order) is None or not order.root.is_dir():  # A review's is temporary.
        return
    keys = os.urandom(3 * KEY_BYTES // 2).hex().encode()
    modules = [name for name in sys.modules if not name.endswith("__main__")]
    with (
        suppress(OSError, Refusal),
        socket.socket(socket.AF_UNIX) as listener,
        tempfile.TemporaryFile() as given,
    ):
        listener.bind(split_keys(keys)[0])
        listener.listen()
        pickle.dump((listener.fileno(), keys, order, modules, _fixed_facts(os.environ)), given)
        given.seek(0)
        folder = os.path.dirname(build_cache_for(order.home))
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:  # Only we can read it.
            file.write(keys)
        os.replace(file.name, keys_file(order.home))
        subprocess.Popen(
            [sys.executable, "-P", "-c", "import physics.cli as cli; cli.stand_by()"],
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            cwd="/",
            start_new_session=True,
        )


def serve(run: Callable[[], None]) -> None:
    """Get ready as standard input says, wait for a caller, and `run` its command."""
    descriptor, keys, order, modules, facts = pickle.load(sys.stdin.buffer)
    os.set_inheritable(descriptor, False)
    installed = Environment((), order.project).key
    try:
        spares.start(order)
        for name in modules:
            with suppress(ImportError):
                import_module(name)
        gc.freeze()
        with socket.socket(fileno=descriptor) as listener:
            accepted = _accept(listener, keys, order)
        if accepted is None:
            return
        caller, call = accepted
        is_as_loaded = call.program == PROGRAM and installed == Environment((), order.project).key
        if is_as_loaded and facts == _fixed_facts(call.variables):
            _run_for(caller, call, run)
        caller.close()
    finally:
        spares.close()


def _fixed_facts(variables: Mapping[str, str]) -> dict[str, str]:
    """Return those of some variables that a running process cannot take over."""
    return {name: value for name, value in variables.items() if name.startswith(_READ_AT_THE_START)}


def _accept(
    listener: socket.socket, keys: bytes, order: Order
) -> tuple[socket.socket, _Call] | None:
    """Wait for a rightful caller, and return it with its command. None means that none came."""
    listener.settimeout(CHECK_EVERY_S)
    deadline, file = time.monotonic() + IDLE_S, Path(keys_file(order.home))
    while time.monotonic() < deadline:
        try:
            caller, _ = listener.accept()
        except TimeoutError:
            with suppress(OSError):
                if file.read_bytes() == keys and order.root.is_dir():
                    continue
            return None
        with suppress(OSError, ValueError, EOFError):
            if call := _read_call(caller, keys):
                return caller, call
        caller.close()
    return None


def _read_call(caller: socket.socket, keys: bytes) -> _Call | None:
    """Return a caller's command, and take over its output, if it is this process's equal.

    A caller in a sandbox, or with other limits, would otherwise get around them.
    """
    _, our_proof, its_proof = split_keys(keys)
    (pid,) = struct.unpack("i", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    if _powers_of(pid) != _powers_of(os.getpid()):
        return None
    caller.settimeout(CALLER_S)
    caller.sendall(our_proof)
    header, descriptors, _, _ = socket.recv_fds(caller, KEY_BYTES + 8, 2)
    try:
        if not hmac.compare_digest(header[:KEY_BYTES], its_proof):
            return None
        with caller.makefile("rb", buffering=0) as stream:
            message, size = b"", int.from_bytes(header[KEY_BYTES:])
            while len(message) < size and (more := stream.read(size - len(message))):
                message += more
        call = _Call(*marshal.loads(message))
        for number, descriptor in enumerate(descriptors, 1):
            os.dup2(descriptor, number)
        return call
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _powers_of(pid: int) -> list[str]:
    """Return a process's program, user, privileges, namespaces and limits."""
    place = Path(f"/proc/{pid}")
    status, limits, groups = (
        (place / name).read_text().splitlines() for name in ("status", "limits", "cgroup")
    )
    return [
        *map(os.readlink, [place / "exe", place / "root", *sorted((place / "ns").iterdir())]),
        *(line for line in status if line.startswith(_POWERS)),
        *(line for line in limits if "open files" not in line),  # A command raises this one.
        *groups,
    ]


def _run_for(caller: socket.socket, call: _Call, run: Callable[[], None]) -> None:
    """Run a caller's command as if in its own process, and send it the exit code."""
    os.chdir(call.folder)
    os.environ.clear()
    os.environ.update(call.variables)
    sys.argv[:] = call.argv
    sys.stdin = io.TextIOWrapper(io.BytesIO(call.payload))
    sys.stdout, sys.stderr = (
        open(number, "w", encoding=old.encoding, errors=old.errors, closefd=False)  # noqa: SIM115
        for number, old in enumerate([sys.stdout, sys.stderr], 1)
    )
    caller.settimeout(None)
    has_ended = threading.Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_follow, args=[caller, has_ended], daemon=True).start()
    code = 0
    try:
        run()
    except SystemExit as ending:
        code = int(ending.code or 0)
    has_ended.set()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    for number in (1, 2):  # Whoever reads the caller's output waits until it is closed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), number)
    caller.sendall(bytes([code]))


def _follow(caller: socket.socket, has_ended: threading.Event) -> None:
    """Interrupt the command whenever its caller is interrupted, and die if the caller does."""
    with suppress(OSError):
        while caller.recv(1) and not has_ended.is_set():
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    if not has_ended.is_set():
        os._exit(1)
