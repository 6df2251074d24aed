"""The workers of one command, on this machine."""

import os
import resource
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from physics.core.encoding import Json, decode
from physics.execution.environment import Environment
from physics.execution.folders import SHARED_MEMORY, name_server_folder, remove_tree, write_files
from physics.execution.pair import Pair
from physics.execution.protocol import INTERRUPTED, Failure, Fault, Limits, Reply, WorkerSpec
from physics.execution.read_policy import ReadPolicy
from physics.execution.secrets import declared_variables, marks_for, redact
from physics.execution.survey import is_within
from physics.execution.worker import Worker

MOST_IDLE, MOST_IDLE_CLAIMS = 16, 128
"""Loaded workers of one role that are kept waiting. Each holds memory and six descriptors."""

_BODY_ROLES = ("body", "build")

WORKERS_PATH = f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin"

_DESCRIPTORS = 4096

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class ForkServer:
    """The command's end of a fork server, which removes `folder` however it ends."""

    def __init__(self) -> None:
        self.folder = name_server_folder()
        self.requests, theirs = socket.socketpair()
        environment = {
            "PATH": WORKERS_PATH,
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "PYTHONUSERBASE": site.getuserbase(),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            **dict.fromkeys(_ONE_THREAD, "1"),  # the floor uses the cores, one worker on each
        }
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "physics.engine.roles", str(self.folder)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,  # Ctrl-C is for the command, which then ends its workers
            )
        try:  # only now, when there is a process to remove it
            self.folder.mkdir(mode=0o700)
            (self.folder / "empty").mkdir()
        except BaseException:
            self.requests.close()
            self.process.wait()
            raise

    def unenforced(self) -> list[str]:
        with suppress(OSError, ValueError):
            return list(decode(self.requests.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT)))
        return []


class Pool:
    """Any number of threads may ask at once; each is lent a worker of its own."""

    def __init__(
        self,
        root: Path,
        environment: Environment,
        read: Callable[[str], bytes],
        opened: Callable[[list[str]], None] = lambda packages: None,
    ) -> None:
        self._opened = opened
        self.stop = threading.Event()
        self.read_policy = ReadPolicy(root, environment, read)
        self.started = 0
        """How many workers have been started."""
        self._environment = environment
        self._read = read
        self._servers: dict[int, ForkServer] = {}
        self._ended: list[ForkServer] = []
        self._idle: list[Worker | Pair] = []
        self._signalled: set[int] = set()
        self._laid_out: set[Path] = set()
        self._numbers = count()
        self._lock = threading.RLock()

    def prepare(self, attempt: int = 1) -> None:
        """Start a fork server, so that it can load while the command does something else."""
        self._server(attempt)

    def _server(self, attempt: int) -> ForkServer:
        with self._lock:
            server = self._servers.get(attempt)
            if server is None or server.process.poll() is not None:
                self._ended += [server] if server else []
                _allow_descriptors()
                server = self._servers[attempt] = ForkServer()
            return server

    @property
    def unenforced(self) -> list[str]:
        """What the kernel does not enforce, once a worker has run."""
        return sorted({gap for server in self._servers.values() for gap in server.unenforced()})

    def ask(self, spec: WorkerSpec, lines: Sequence[bytes], limits: Limits) -> Reply:
        """Have a worker answer as many of the lines as fit in one slice: at least one, or fail."""
        if self.stop.is_set():
            return Reply(failure=INTERRUPTED)
        try:
            worker = self._borrow(spec)
        except OSError as error:
            return Reply(failure=Failure(Fault.LOST, f"no worker could be started: {error}"))
        try:
            reply = worker.ask(lines, limits)
        except BaseException:
            worker.close()
            raise
        redact(reply, spec.needs)
        if reply.failure and reply.failure.doubtful:
            reply.failure = self._attribute(reply.failure, spec, lines[len(reply.answers)])
        elif reply.failure or worker.is_worn_out():
            worker.close()
        else:
            with self._lock:
                self._idle.append(worker)
                alike = [each for each in self._idle if each.spec.role == spec.role]
                if len(alike) > (MOST_IDLE_CLAIMS if spec.role == "claims" else MOST_IDLE):
                    self._idle.remove(alike[0])
                    alike[0].close()
        return reply

    def dismiss(self, spec: WorkerSpec) -> None:
        """End the idle workers of a spec, so that the next to be asked is a new one."""
        with self._lock:
            mine = [worker for worker in self._idle if worker.spec.key == spec.key]
            self._idle = [worker for worker in self._idle if worker not in mine]
        for worker in mine:
            worker.close()

    def close(self) -> None:
        """Return when no process of this pool is left."""
        self.stop.set()
        for worker in self._idle:
            worker.close()
        servers = [*self._servers.values(), *self._ended]
        for server in servers:
            server.requests.close()
        for server in servers:
            if server.process.wait() != 0:
                remove_tree(str(server.folder))

    def _attribute(self, failure: Failure, spec: WorkerSpec, line: bytes) -> Failure:
        """A signal such as SIGTERM is the code's own only if it comes twice at the same place."""
        place = hash((spec.key, line))
        with self._lock:
            if place in self._signalled:
                return failure
            self._signalled.add(place)
        return Failure(Fault.LOST, "its worker was ended from outside")

    def _borrow(self, spec: WorkerSpec) -> Worker | Pair:
        with self._lock:
            if spec.subfolder:
                self._lay_out(spec, self._server(spec.attempt).folder)
            for worker in reversed(self._idle):
                if worker.spec.keys == spec.keys:
                    self._idle.remove(worker)
                    return worker
            if spec.partner is None:
                return self._start(spec)
            one, other = socket.socketpair()
            with one, other:
                return Pair(self._start(spec, one), self._start(spec.partner, other))

    def _start(self, spec: WorkerSpec, wire: socket.socket | None = None) -> Worker:
        server = self._server(spec.attempt)
        self.started += 1
        plan = self._plan(spec, server.folder)
        return Worker(server.requests, spec, plan, self.stop, self._opened, wire)

    def _plan(self, spec: WorkerSpec, folder: Path) -> Json:
        """Make a worker's folders, and say what it may do."""
        home = self._lay_out(spec, folder)
        (home / "cache").mkdir(exist_ok=True)
        own = home / str(next(self._numbers))
        (own / "scratch").mkdir(parents=True)
        (own / "shm").mkdir()
        scratch, cache = str(own / "scratch"), str(home / "cache")
        hidden = self.read_policy.hidden_for(spec.needs, spec.forbidden)
        declared = self.read_policy.declared(spec.needs, filter(None, [*spec.tools, spec.kept]))
        return {
            **self.read_policy.plan(declared, hidden),
            "role": spec.role,
            "alias": "body" if spec.role in _BODY_ROLES else "derive",
            "files": str(home / "files"),
            "scratch": scratch,
            "cache": cache,
            "kept": spec.kept,
            "shm": str(own / "shm"),
            "empty": str(folder / "empty"),
            "shared_memory": not any(is_within(path, [SHARED_MEMORY]) for path in hidden),
            "network": spec.needs.network,
            "loopback": spec.loopback,
            "memory_mb": spec.memory_mb,
            "secrets": marks_for(spec.needs),
            "environment": {
                **declared_variables(spec.needs),
                **dict.fromkeys(["HOME", "TMPDIR"], scratch),
                **dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], cache),
            },
        }

    def _lay_out(self, spec: WorkerSpec, servers: Path) -> Path:
        """Write a spec's files, once. Return the folder that all of its workers share."""
        home = servers / spec.key[:16]
        if (folder := home / "files" / spec.subfolder) not in self._laid_out:
            folder.mkdir(parents=True, exist_ok=True)
            files = spec.files.items()
            write_files(folder, ((p, self._read(f.id), f.executable, f.link) for p, f in files))
            self._laid_out.add(folder)
        return home


def _allow_descriptors() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))
