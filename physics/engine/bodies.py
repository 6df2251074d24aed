"""A candidate's body, made ready for workers: compiled, keyed and, if it needs that, built."""

from dataclasses import asdict, replace

from physics.carriers import find_carrier, place_of
from physics.compile import compile
from physics.data.bundle import Files
from physics.data.candidate import Candidate
from physics.data.encoding import encode, plain
from physics.data.ids import hash_value
from physics.engine.builds import built
from physics.engine.session import Session
from physics.engine.toolchains import toolchain_for
from physics.engine.workers import stamps_of_programs
from physics.sandbox.protocol import Failure, Limits, WorkerSpec


class Body:
    def __init__(self, candidate: Candidate, session: Session) -> None:
        bundle, budgets = candidate.bundle, candidate.bundle.budgets
        self.runnable = runnable = compile(bundle, find_carrier(bundle.carrier))
        self.toolchain = toolchain = toolchain_for(runnable, session)
        self.needs = bundle.needs | runnable.needs
        more_s = toolchain.build_s
        self.limits = Limits(budgets.cpu_s + more_s, budgets.wall_s + more_s, budgets.trace_mb)
        # A carrier's own key changes no answer, so not even a hash of it is recorded.
        seen = session.workers.surroundings(bundle.needs | replace(runnable.needs, secrets=[]))
        if runnable.programs:
            seen = hash_value("programs", [seen, stamps_of_programs(runnable.programs, self.needs)])
        if toolchain.stamp:
            seen = hash_value("programs", [seen, toolchain.stamp])
        own = {name: most for name, most in asdict(budgets).items() if "derive" not in name}
        self.surroundings = seen
        """A key for all that it can see outside its bundle."""
        self.run = hash_value("run", [runnable.key, own, seen])
        """A key for all that its answers depend on, but for the fixtures."""
        self._candidate = candidate
        self._session = session

    def spec(self, attempt: int, trace_mb: float = 0) -> WorkerSpec:
        """Its files are the source. If the body is built, workers need those of `files`."""
        candidate, budgets = self._candidate, self._candidate.bundle.budgets
        tree = self._session.store.tree(candidate.tree)
        secret = {f.id for path, f in tree.items() if path.startswith(("derive/", "claims.yaml"))}
        return WorkerSpec(
            key=hash_value("worker", [self.run, candidate.id, attempt]),
            role="body",
            config=encode(
                {
                    "runnable": plain(self.runnable),
                    "trace_mb": trace_mb or budgets.trace_mb,
                    "carrier": place_of(self.runnable.carrier),
                }
            ),
            files=self.runnable.files,
            forbidden=frozenset(secret - {file.id for file in self.runnable.files.values()}),
            needs=self.needs,
            memory_mb=budgets.memory_mb,
            load_s=budgets.load_s,
            attempt=attempt,
            tools=self.toolchain.reads,
            kept=self.toolchain.kept,
        )

    def files(self) -> Files | Failure:
        """What a worker finds in its folder. A command builds a body once, and only if it runs."""
        if not self.runnable.build:
            return self.runnable.files
        budgets = self._candidate.bundle.budgets
        builds = self._session.cache.once("builds", dict[str, Files])
        if self.run not in builds:
            spec = replace(self.spec(1), memory_mb=max(budgets.memory_mb, budgets.derive_mb))
            files = built(self.runnable.build, spec, self.run, self._session)
            if isinstance(files, Failure):
                return files
            builds[self.run] = files
        return builds[self.run]
