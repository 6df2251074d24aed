"""A command's workers: where they run, what they can see, and when they are let go."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from shutil import which

from physics.core.bundle import Bundle, Files, Needs
from physics.core.encoding import Json, encode, plain
from physics.core.ids import hash_value
from physics.core.options import Options
from physics.core.storage.store import Store
from physics.engine.cache import Cache
from physics.execution.environment import Environment
from physics.execution.packages import EVERY
from physics.execution.pool import WORKERS_PATH, Pool
from physics.execution.protocol import Limits, WorkerSpec
from physics.execution.secrets import declared_variables

DERIVED_MB = 256
"""The most that one world's fixtures, or one `expects`, may come to."""


class Workers:
    def __init__(
        self, store: Store, environment: Environment, cache: Cache, options: Options
    ) -> None:
        def read(identity: str) -> bytes:
            return cache.built[identity] if identity in cache.built else store.object(identity)

        self.pool: Pool
        if options.on:
            from physics.execution.remote.pool import RemotePool

            self.pool = RemotePool(options.on, store.root, environment, read)
            self.jobs = options.jobs or self.pool.jobs
            cache.installed.opened([EVERY])  # the cluster's workers do not say
        else:
            self.pool = Pool(store.root, environment, read, cache.installed.opened)
            self.jobs = options.jobs or _cores()
        self._environment = environment
        self._cache = cache
        self._kept: dict[str, WorkerSpec] | None = None
        self._bodies: set[str] = set()

    def release(self, spec: WorkerSpec) -> None:
        """This press is done with the workers of a spec."""
        if self._kept is None:
            self.pool.dismiss(spec)
        else:
            self._kept[spec.key] = spec

    @contextmanager
    def kept(self) -> Iterator[None]:
        """For a run of small presses, which would otherwise be spent in loading."""
        self._kept = kept = dict[str, WorkerSpec]()
        try:
            yield
        finally:
            self._kept = None
            for spec in kept.values():
                self.pool.dismiss(spec)

    def keep_from_derive(self, bundles: Iterable[Bundle]) -> None:
        """Bundles share workers that run derive, so those may find a copy of none of the bodies."""
        self._bodies.update(file.id for bundle in bundles for file in bundle.private_body.values())

    def surroundings(self, needs: Needs) -> str:
        """A key for all that a worker can see from outside its bundle."""

        def key() -> str:
            seen = [declared_variables(needs), self.pool.read_policy.survey(needs).signature]
            return hash_value("surroundings", [self._environment.key, plain(needs), *seen])

        return self._cache.once(("surroundings", encode(plain(needs))), key)

    def derive_spec(
        self, role: str, config: Json, files: Files, bundle: Bundle, attempt: int = 1
    ) -> WorkerSpec:
        """A worker that runs derive's code. Its key covers all that its answers depend on."""
        self.keep_from_derive([bundle])
        budgets = bundle.budgets
        limits = [budgets.load_s, budgets.derive_s, budgets.derive_mb]
        # What these read from outside the bundle would be in no claim's or strategy's identity.
        is_pinned = role in ("claims", "expects", "draw")
        needs = Needs() if is_pinned and not bundle.needs.for_claims else bundle.needs
        facts = [role, config, plain(files), limits, self.surroundings(needs), attempt]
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


def derive_limits(bundle: Bundle) -> Limits:
    return Limits(bundle.budgets.derive_s, bundle.budgets.derive_s, DERIVED_MB)


def stamps_of_programs(names: Iterable[str], needs: Needs) -> Json:
    """What changes when one of these programs does, or any is installed beside them."""
    path = declared_variables(needs).get("PATH", WORKERS_PATH)
    found = [which(name, path=path) for name in names if "/" not in name or name[0] == "/"]
    places = [place for place in (*found, *path.split(":")) if place and os.path.exists(place)]
    return {place: os.stat(place).st_mtime_ns for place in places}


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
