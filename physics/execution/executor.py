"""The one executor: it runs each request in a confined worker, here or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from shutil import which

from physics.core.bundle import Bundle, File, Files, Needs
from physics.core.encoding import Json, encode, plain
from physics.core.errors import Unknown
from physics.core.ids import hash_bytes, hash_value
from physics.core.options import Options
from physics.core.storage.store import Store
from physics.execution.environment import Environment
from physics.execution.installed import OpenedPackages
from physics.execution.interpreters import Interpreter
from physics.execution.packages import ALL_PACKAGES
from physics.execution.pool import WORKERS_PATH, Pool
from physics.execution.protocol import Failure, Fault, Reply, Request, WorkerSpec
from physics.execution.secrets import declared_variables
from physics.execution.spares import spares


class Executor:
    """The workers of one command. Any thread may use it."""

    def __init__(self, store: Store, environment: Environment, options: Options) -> None:
        """Set up a pool of workers on this machine, or on the cluster that `options.on` names.

        Cached results are dropped if an installed package that they depend on has been edited.
        """
        self.installed = OpenedPackages(environment.sites, store)
        self._store, self._environment = store, environment
        self._temporary_files: dict[str, bytes] = {}
        self._environment_keys: dict[bytes, str] = {}
        self._deferred_releases: dict[str, WorkerSpec] | None = None
        self._bodies: set[str] = set()
        self.pool: Pool
        if options.on:
            from physics.execution.remote.pool import RemotePool

            self.pool = RemotePool(options.on, store.root, environment, self.read)
            self.jobs = options.jobs or self.pool.jobs
            self.installed.add([ALL_PACKAGES])  # A cluster's workers do not report packages.
        else:
            self.pool = Pool(store.root, environment, self.read, self.installed.add)
            if spare := spares.take(store.root, self.installed):
                self.pool.take_over(spare)
            self.jobs = options.jobs or _cores()

    def run(self, request: Request) -> Reply:
        """Have one worker answer the lines of a request that fit in a time slice, at least one."""
        return self.pool.run_batch(*request)

    def want_again(self, request: Request) -> None:
        """Ask that the next command find a worker ready, which has answered this request."""
        spares.want(self._store.root, self._environment, request)

    def run_to_the_end(self, request: Request) -> tuple[list[bytes], Failure | None]:
        """Run a whole request, and return its answers and the failure that stopped it, if any.

        A line that overruns or loses its worker is tried once more. If its worker is lost again,
        this raises `Unknown`. So does a worker that is stopped, or that reports an unknown outcome.
        """
        lines = request.lines
        answers: list[bytes] = []
        window = len(lines)
        retried_at = -1
        while len(answers) < len(lines):
            reply = self.run(request._replace(lines=lines[len(answers) : len(answers) + window]))
            if unknown := next((n.unknown for n in reply.notes.values() if n.unknown), None):
                raise Unknown(f"A claim or world could not be evaluated: {unknown}.", "Try again.")
            answers += reply.answers
            window = 2 * len(reply.answers) + 1
            if (failure := reply.failure) is None:
                continue
            if failure.fault in (Fault.LOST, Fault.OVERRAN) and retried_at != len(answers):
                window = 1
                retried_at = len(answers)
            elif failure.fault in (Fault.LOST, Fault.STOPPED):
                cause = f"A claim or world could not be evaluated: {failure.detail}."
                raise Unknown(cause, "Try again.")
            else:
                return answers, failure
        return answers, None

    def in_parallel(self, tasks: Sequence[Callable[[], object]], jobs: int = 0) -> None:
        """Run the tasks in order, in at most `jobs` threads, and return when all have ended.

        If a task raises, or on Ctrl-C, every worker is stopped and that exception is raised here.
        """
        from concurrent.futures import ThreadPoolExecutor, as_completed

        threads = ThreadPoolExecutor(jobs or self.jobs)
        try:
            for future in as_completed([threads.submit(task) for task in tasks]):
                future.result()
        except BaseException:
            self.pool.stop.set()
            raise
        finally:
            threads.shutdown(cancel_futures=True)

    def read(self, identity: str) -> bytes:
        """Return the content of a stored or temporary file."""
        if identity in self._temporary_files:
            return self._temporary_files[identity]
        return self._store.object(identity)

    def contents(self, files: Files) -> Mapping[str, bytes]:
        """Return the content of each file by its path. A file is read when it is first used."""
        return _Contents(files, self.read)

    def temporary_file(self, data: bytes) -> File:
        """Make a file that workers can be given during this command, and that is never stored."""
        identity = hash_bytes("object", data)
        self._temporary_files[identity] = data
        return File(identity)

    def interpreter(self, name: str) -> Interpreter:
        """Return the Python environment that a bundle names."""
        return self.pool.read_policy.interpreter(name)

    def release(self, spec: WorkerSpec) -> None:
        """End a spec's idle workers now or, inside `keeping_workers`, at the end of that block."""
        if self._deferred_releases is None:
            self.pool.end_idle_workers(spec)
        else:
            self._deferred_releases[spec.key] = spec

    @contextmanager
    def keeping_workers(self) -> Iterator[None]:
        """Keep released workers alive, so that a series of small presses loads the body once."""
        self._deferred_releases = released = dict[str, WorkerSpec]()
        try:
            yield
        finally:
            self._deferred_releases = None
            for spec in released.values():
                self.pool.end_idle_workers(spec)

    def hide_bodies_from_derive(self, bundles: Sequence[Bundle]) -> None:
        """Make these bundles' bodies unreadable to every later worker that runs derive's code.

        Bundles share such workers, so it is not enough to hide each bundle's own body.
        """
        self._bodies.update(file.id for bundle in bundles for file in bundle.private_body.values())

    def environment_key(self, needs: Needs) -> str:
        """Return a key for all that a worker with these needs can see outside its bundle."""
        name = encode(plain(needs))
        if name not in self._environment_keys:
            visible = [declared_variables(needs), self.pool.read_policy.survey(needs).signature]
            facts = [self._environment.key, plain(needs), *visible]
            self._environment_keys[name] = hash_value("surroundings", facts)
        return self._environment_keys[name]

    def derive_spec(
        self, role: str, config: Json, files: Files, bundle: Bundle, attempt: int = 1
    ) -> WorkerSpec:
        """Return the spec of a worker for derive's code, keyed by all that affects its answers.

        The bundle's body is also hidden from this and every later worker for derive.
        """
        self.hide_bodies_from_derive([bundle])
        budgets = bundle.budgets
        limits = [budgets.load_s, budgets.derive_s, budgets.derive_mb]
        # These roles get no outside inputs, which no claim's or strategy's identity would cover.
        is_pinned = role in ("claims", "expects", "draw")
        needs = Needs() if is_pinned and not bundle.needs.for_claims else bundle.needs
        facts = [role, config, plain(files), limits, self.environment_key(needs), attempt]
        return WorkerSpec(
            key=hash_value("worker", facts),
            role=role,
            config=encode(config),
            files=files,
            forbidden=frozenset(self._bodies),
            needs=needs,
            memory_mb=budgets.derive_mb,
            load_s=budgets.load_s,
            attempt=attempt,
        )


def stamps_of_programs(names: Iterable[str], needs: Needs) -> Json:
    """Return the modification times of these programs and of the folders on a worker's PATH.

    The result changes when one of the programs does, or when any other is installed beside them.
    """
    path = declared_variables(needs).get("PATH", WORKERS_PATH)
    found = [which(name, path=path) for name in names if "/" not in name or name[0] == "/"]
    places = [place for place in (*found, *path.split(":")) if place and os.path.exists(place)]
    return {place: os.stat(place).st_mtime_ns for place in places}


def _cores() -> int:
    """Return the number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Contents(Mapping[str, bytes]):
    """The contents of some files by path, each read once and only when it is used."""

    def __init__(self, files: Files, read: Callable[[str], bytes]) -> None:
        """Take the files, and a function that reads a file's content by its id."""
        self._files, self._read = files, cache(read)

    def __getitem__(self, path: str) -> bytes:
        """Return the content of the file at a path, reading it on first use."""
        return self._read(self._files[path].id)

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
