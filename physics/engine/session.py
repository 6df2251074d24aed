"""What one command presses with."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from shutil import which
from typing import TYPE_CHECKING, Self

from physics.data.bundle import Bundle, Files, Names, Needs
from physics.data.candidate import Candidate
from physics.data.encoding import Json, encode, plain
from physics.data.ids import hash_value
from physics.data.options import Options
from physics.data.suite import Results
from physics.engine.installed import Installed
from physics.inputs.load import bundle_place
from physics.ledger import state_of
from physics.sandbox.environment import Environment
from physics.sandbox.packages import EVERY
from physics.sandbox.pool import WORKERS_PATH, Pool
from physics.sandbox.protocol import Limits, WorkerSpec
from physics.sandbox.secrets import declared_variables
from physics.storage import layout
from physics.storage.store import Store
from physics.trace import Traces

if TYPE_CHECKING:
    from physics.landing import Lander

DERIVED_MB = 256
"""The most that one world's fixtures, or one `expects`, may come to."""


class Session:
    def __init__(self, store: Store, options: Options) -> None:
        self.store = store
        self.options = options
        self.state = state_of(store)
        self.traces = Traces(store)
        place = bundle_place(store.root, index=store.index)
        project = store.root.parent if place == layout.PROJECT else None
        private = [store.root / name for name in (*layout.STORES, layout.LOCAL, ".git")]
        if not project:
            private += [store.root / place / name for name in ("body", "derive", "claims.yaml")]
        self.environment = Environment(map(os.path.realpath, private), project)
        self.collected: dict[str, Results | None] = {}
        """The tests of each project that this command has listed, by its run."""
        self.built: dict[str, bytes] = {}
        """The files that builds have left, by id. They are in no store."""
        self.builds: dict[str, Files] = {}
        """What each body that this command has built came to, by its run."""
        self.installed = Installed(self.environment.sites, store)
        self.pool: Pool
        if options.on:
            from physics.sandbox.remote.pool import RemotePool

            self.pool = RemotePool(options.on, store.root, self.environment, self._read)
            self.jobs = options.jobs or self.pool.jobs
            self.installed.opened([EVERY])  # the cluster's workers do not say
        else:
            self.pool = Pool(store.root, self.environment, self._read, self.installed.opened)
            self.jobs = options.jobs or _cores()
        self.derived: dict[str, dict[str, str]] = {}
        """For each world or `expects`, the digests of what this command has of it."""
        self.commit: Callable[[], None] | None = None
        """Commits the transaction, if this command may record its contacts before it ends."""
        self.calls = 0
        """How many calls to a model this command has begun."""
        self.live = False
        """It serves live turns: a contact runs once, and its workers are kept for the next."""
        self.rereads = False
        """For a bundle with `samples`, it diffs the replies on the record, and calls no model."""
        self._kept: dict[str, WorkerSpec] | None = None
        self._landers: dict[bytes, Lander] = {}
        self._bodies: set[str] = set()
        self._surroundings: dict[bytes, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()

    def _read(self, identity: str) -> bytes:
        return self.built[identity] if identity in self.built else self.store.object(identity)

    def start_again(self) -> None:
        """Become the session of a new command, which sees the ledger as it is now. Workers stay."""
        self.store.catch_up()
        self.state, self.traces, self.calls = state_of(self.store), Traces(self.store), 0

    def release(self, spec: WorkerSpec) -> None:
        """This press is done with the workers of a spec."""
        if self._kept is None:
            self.pool.dismiss(spec)
        else:
            self._kept[spec.key] = spec

    @contextmanager
    def keeping_workers(self) -> Iterator[None]:
        """For a run of small presses, which would otherwise be spent in loading."""
        self._kept = kept = dict[str, WorkerSpec]()
        try:
            yield
        finally:
            self._kept = None
            for spec in kept.values():
                self.pool.dismiss(spec)

    @contextmanager
    def without_cache(self) -> Iterator[None]:
        options, self.options = self.options, replace(self.options, cache=False)
        try:
            yield
        finally:
            self.options = options

    def lander(self, names: Names) -> "Lander":
        from physics.landing import lander_for

        if (intents := encode(names.intents)) not in self._landers:
            self._landers[intents] = lander_for(names, index=self.store.index)
        return self._landers[intents]

    def keep_from_derive(self, candidates: Iterable[Candidate]) -> None:
        """No worker that runs derive may find a copy of these bodies. A project's tests must."""
        bodies = (each.bundle.body for each in candidates if not each.bundle.project)
        self._bodies.update(file.id for body in bodies for file in body.values())

    def surroundings(self, needs: Needs) -> str:
        """A key for all that a worker can see from outside its bundle."""
        declared = encode(plain(needs))
        if declared not in self._surroundings:
            seen = [declared_variables(needs), self.pool.read_policy.survey(needs).signature]
            key = hash_value("surroundings", [self.environment.key, plain(needs), *seen])
            self._surroundings[declared] = key
        return self._surroundings[declared]

    def programs(self, names: Iterable[str], needs: Needs) -> Json:
        """What changes when one of these programs does, or any is installed beside them."""
        path = declared_variables(needs).get("PATH", WORKERS_PATH)
        found = [which(name, path=path) for name in names if "/" not in name or name[0] == "/"]
        places = [place for place in (*found, *path.split(":")) if place and os.path.exists(place)]
        return {place: os.stat(place).st_mtime_ns for place in places}

    def derive_spec(
        self, role: str, config: Json, files: Files, bundle: Bundle, attempt: int = 1
    ) -> WorkerSpec:
        """A worker that runs derive's code. Its key covers all that its answers depend on."""
        budgets = bundle.budgets
        limits = [budgets.load_s, budgets.derive_s, budgets.derive_mb]
        is_a_claim = role == "claims" or "expects" in config
        needs = Needs() if is_a_claim and not bundle.needs.for_claims else bundle.needs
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


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
