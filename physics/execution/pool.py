"""Start, reuse and end the workers of one command on this machine."""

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

from physics.core.bundle import File
from physics.core.encoding import decode
from physics.core.stamps import stamp_of
from physics.execution.environment import Environment
from physics.execution.folders import SHARED_MEMORY, name_server_folder, remove_tree, write_files
from physics.execution.pair import Pair
from physics.execution.protocol import (
    INTERRUPTED,
    Failure,
    Fault,
    Limits,
    Reply,
    Sandbox,
    WorkerPlan,
    WorkerSpec,
)
from physics.execution.read_policy import ReadPolicy
from physics.execution.secrets import declared_variables, placeholders_for, redact
from physics.execution.survey import is_within
from physics.execution.worker import Worker

MOST_IDLE, MOST_IDLE_CLAIMS = 16, 128
"""At most this many workers of one role are kept idle. Each holds memory and six descriptors."""

_BODY_ROLES = ("body", "build")

_HOMEBREW = ["/opt/homebrew/bin"] if sys.platform == "darwin" else []
WORKERS_PATH = ":".join(
    [os.path.dirname(sys.executable), *_HOMEBREW, "/usr/local/bin", "/usr/bin", "/bin"]
)
"""Workers have this PATH, unless their bundle declares that variable."""

_DESCRIPTORS = 4096

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class ForkServer:
    """The command's handle on a fork server process, which removes `folder` when it ends."""

    def __init__(self) -> None:
        """Start a fork server process with a minimal environment, and create its folder."""
        self.folder = name_server_folder()
        self.requests, servers_end = socket.socketpair()
        environment = {
            "PATH": WORKERS_PATH,
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "PYTHONUSERBASE": site.getuserbase(),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            **dict.fromkeys(_ONE_THREAD, "1"),  # The floor runs one worker on each core.
        }
        with servers_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "physics.engine.roles", str(self.folder)],
                stdin=servers_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,  # Ctrl-C reaches only the command, which ends its workers.
            )
        try:  # The folder is made only once there is a process to remove it.
            self.folder.mkdir(mode=0o700)
            (self.folder / "empty").mkdir()
        except BaseException:
            self.requests.close()
            self.process.wait()
            raise

    def unenforced(self) -> list[str]:
        """List the gaps in confinement that the server has reported, or none if it has yet to."""
        with suppress(OSError, ValueError):
            return list(decode(self.requests.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT)))
        return []


class Pool:
    """The local workers of one command. Threads may share it, and each gets a worker of its own."""

    def __init__(
        self,
        root: Path,
        environment: Environment,
        read: Callable[[str], bytes],
        on_packages_opened: Callable[[list[str]], None] = lambda packages: None,
    ) -> None:
        """Set up an empty pool for the workspace at `root`. No process is started yet.

        `read` returns a file's content by its id, and `on_packages_opened` is called with the
        installed packages that a worker has opened.
        """
        self._on_packages_opened = on_packages_opened
        self.stop = threading.Event()
        self.read_policy = ReadPolicy(root, environment, read)
        self.started = 0
        """This counts the workers that have been started."""
        self._environment = environment
        self._read = read
        self._servers: dict[int, ForkServer] = {}
        self._ended: list[ForkServer] = []
        self._idle: list[Worker | Pair] = []
        self._spares: dict[str, tuple[Worker, list[int]]] = {}
        """Each key of a spec may have a worker from before the command, and its places' inodes."""
        self._signalled: set[int] = set()
        self._written: set[Path] = set()
        self._linkable: dict[File, str] = {}
        """A project's snapshots share their files, since most are the same in all of them."""
        self._is_taken_over = False
        self._numbers = count()
        self._lock = threading.RLock()

    def prepare(self, attempt: int = 1) -> None:
        """Start a fork server, so that it can load while the command does something else."""
        self._server(attempt)

    def set_aside(self) -> None:
        """Make spares of the idle workers, for a later command's pool to take over."""
        workers = (worker for worker in self._idle if isinstance(worker, Worker))
        self._spares = {worker.spec.key: (worker, _inodes_in(worker.plan)) for worker in workers}
        self._idle = []

    def take_over(self, other: "Pool") -> None:
        """Take the fork servers and the spare workers of a pool. This one must have none yet."""
        self._servers, self._ended, self._numbers = other._servers, other._ended, other._numbers
        self._spares, self._linkable, self._is_taken_over = other._spares, other._linkable, True
        for worker, _ in self._spares.values():
            worker.report_to(self.stop, self._on_packages_opened)

    def _spare_for(self, spec: WorkerSpec) -> Worker | None:
        """Return a spec's spare worker, if it is alive and confined just as a new one would be."""
        if spec.key not in self._spares:
            return None
        worker, inodes = self._spares.pop(spec.key)
        sandbox = self._sandbox(spec)
        is_as_new = sandbox.items() <= worker.plan.items() and inodes == _inodes_in(worker.plan)
        is_at_home = worker.plan["files"].startswith(str(self._server(spec.attempt).folder))
        if is_as_new and is_at_home and worker.is_waiting:
            worker.spec = spec
            return worker
        worker.close()
        return None

    def _server(self, attempt: int) -> ForkServer:
        """Return the fork server for an attempt, and start one if none is running."""
        with self._lock:
            server = self._servers.get(attempt)
            if server is None or server.process.poll() is not None:
                if server:
                    self._ended.append(server)
                _raise_descriptor_limit()
                server = self._servers[attempt] = ForkServer()
            return server

    @property
    def unenforced(self) -> list[str]:
        """List what the kernel does not enforce. The list is empty until a worker has run."""
        return sorted({gap for server in self._servers.values() for gap in server.unenforced()})

    def run_batch(self, spec: WorkerSpec, lines: Sequence[bytes], limits: Limits) -> Reply:
        """Have a worker answer as many of the lines as fit in one time slice.

        The reply has at least one answer or a failure, and its secrets are redacted. The worker is
        then kept for reuse, unless it failed or needs replacing.
        """
        if self.stop.is_set():
            return Reply(failure=INTERRUPTED)
        try:
            worker = self._acquire(spec)
        except OSError as error:
            return Reply(failure=Failure(Fault.LOST, f"no worker could be started: {error}"))
        try:
            reply = worker.run_batch(lines, limits)
        except BaseException:
            worker.close()
            raise
        redact(reply, spec.needs)
        if reply.failure and reply.failure.maybe_external:
            reply.failure = self._attribute_signal(reply.failure, spec, lines[len(reply.answers)])
        elif reply.failure or worker.needs_replacing():
            worker.close()
        else:
            with self._lock:
                self._idle.append(worker)
                same_role = [idle for idle in self._idle if idle.spec.role == spec.role]
                if len(same_role) > (MOST_IDLE_CLAIMS if spec.role == "claims" else MOST_IDLE):
                    self._idle.remove(same_role[0])
                    same_role[0].close()
        return reply

    def end_idle_workers(self, spec: WorkerSpec) -> None:
        """End the idle workers of a spec, so that its next request gets a new worker."""
        with self._lock:
            dismissed = [worker for worker in self._idle if worker.spec.key == spec.key]
            self._idle = [worker for worker in self._idle if worker not in dismissed]
        for worker in dismissed:
            worker.close()

    def close(self) -> None:
        """End every worker and fork server, and return when no process of this pool is left.

        The fork servers of a standby are not waited for, since they have only files to remove.
        """
        self.stop.set()
        for worker in (*self._idle, *(spare for spare, _ in self._spares.values())):
            worker.close()
        servers = [*self._servers.values(), *self._ended]
        for server in servers:
            server.requests.close()
        for server in servers:
            is_cleaning_up = self._is_taken_over and server.process.poll() is None
            if not is_cleaning_up and server.process.wait() != 0:
                remove_tree(str(server.folder))

    def _attribute_signal(self, failure: Failure, spec: WorkerSpec, line: bytes) -> Failure:
        """Return a worker's death by a signal as `LOST` the first time, and unchanged after that.

        A signal such as SIGTERM may have come from outside, so the code is blamed only if it comes
        twice on the same line.
        """
        place = hash((spec.key, line))
        with self._lock:
            if place in self._signalled:
                return failure
            self._signalled.add(place)
        return Failure(Fault.LOST, "its worker was ended from outside")

    def _acquire(self, spec: WorkerSpec) -> Worker | Pair:
        """Take an idle worker of a spec out of the pool, or start a new one.

        For a spec with a partner, that is a pair of workers.
        """
        with self._lock:
            if spec.subfolder:
                self._write_spec_files(spec, self._server(spec.attempt).folder)
            for worker in reversed(self._idle):
                if worker.spec.keys == spec.keys:
                    self._idle.remove(worker)
                    return worker
            if spec.partner is None:
                return self._spare_for(spec) or self._start(spec)
            one, other = socket.socketpair()
            with one, other:
                return Pair(self._start(spec, one), self._start(spec.partner, other))

    def _start(self, spec: WorkerSpec, wire: socket.socket | None = None) -> Worker:
        """Start a worker for a spec. `wire` is its socket to a partner, if it has one."""
        server = self._server(spec.attempt)
        self.started += 1
        plan = self._plan(spec, server.folder)
        return Worker(server.requests, spec, plan, self.stop, self._on_packages_opened, wire)

    def _plan(self, spec: WorkerSpec, folder: Path) -> WorkerPlan:
        """Create a worker's folders, and return the plan that says what it may do."""
        home = self._write_spec_files(spec, folder)
        (home / "cache").mkdir(exist_ok=True)
        private = home / str(next(self._numbers))
        (private / "scratch").mkdir(parents=True)
        (private / "shm").mkdir()
        scratch, cache = str(private / "scratch"), str(home / "cache")
        sandbox = self._sandbox(spec)
        return {
            **sandbox,
            "files": str(home / "files"),
            "scratch": scratch,
            "cache": cache,
            "shm": str(private / "shm"),
            "empty": str(folder / "empty"),
            "environment": {
                **sandbox["variables"],
                **dict.fromkeys(["HOME", "TMPDIR"], scratch),
                **dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], cache),
            },
        }

    def _sandbox(self, spec: WorkerSpec) -> Sandbox:
        """Return what a spec's workers may do, apart from using their own folders."""
        hidden = self.read_policy.hidden_for(spec.needs, spec.forbidden)
        declared = self.read_policy.declared(spec.needs, [*spec.tools, *spec.lasting])
        return {
            **self.read_policy.plan(declared, hidden),
            "role": spec.role,
            "alias": "body" if spec.role in _BODY_ROLES else "derive",
            "lasting": spec.lasting,
            "shared_memory": not any(is_within(path, [SHARED_MEMORY]) for path in hidden),
            "network": spec.needs.network,
            "loopback": spec.loopback,
            "ports": spec.needs.ports,
            "memory_mb": spec.memory_mb,
            "secrets": placeholders_for(spec.needs),
            "variables": declared_variables(spec.needs),
        }

    def _write_spec_files(self, spec: WorkerSpec, server_folder: Path) -> Path:
        """Write a spec's files if necessary, and return the folder that its workers share."""
        home = server_folder / spec.key[:16]
        if (folder := home / "files" / spec.subfolder) not in self._written:
            folder.mkdir(parents=True, exist_ok=True)
            write_files(folder, spec.files, self._read, self._linkable if spec.subfolder else None)
            self._written.add(folder)
        return home


def _inodes_in(plan: WorkerPlan) -> list[int]:
    """Return the inode of each place in a plan, or 0. The kernel's rules hold for those alone."""
    places = [*plan["listed"], *plan["read_files"], *plan["read_folders"], *plan["covered"]]
    return [(stamp_of(place) or (0, 0, 0, 0))[2] for place in (*places, plan["scratch"])]


def _raise_descriptor_limit() -> None:
    """Raise the limit on open files to `_DESCRIPTORS`, as far as the hard limit allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))
