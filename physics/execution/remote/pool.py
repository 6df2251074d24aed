"""A pool whose workers are on the machines of a Dask cluster."""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from physics.core.bundle import Needs
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_value
from physics.core.words import cut
from physics.execution.environment import Environment
from physics.execution.extras import require_extra
from physics.execution.pool import Pool
from physics.execution.protocol import INTERRUPTED, Failure, Fault, Limits, Reply, WorkerSpec
from physics.execution.remote import host

CONNECT_S = 10
"""How long to wait for the scheduler, and for the cluster to have a worker."""

POLL_S = 0.5
JOBS_FOR_EACH_THREAD = 2
"""While one batch runs, the next is on its way."""


class RemotePool(Pool):
    def __init__(
        self, address: str, root: Path, environment: Environment, read: Callable[[str], bytes]
    ) -> None:
        super().__init__(root, environment, read)
        self._caller = host.Caller(os.urandom(16).hex(), root, frozenset(environment.hidden))
        self._surroundings = host.Surroundings(self._caller, environment, self)
        self._bundles: dict[str, Any] = {}
        self._dismissed: list[str] = []
        self._gaps: set[str] = set()
        self._asked: Counter[str] = Counter()
        self._choosing = threading.Lock()
        self._last_alive = time.monotonic()
        self._client = _connect(address)
        try:
            self._threads = self._machines_like_this_one(environment)
        except BaseException:
            self.close()
            raise
        self.jobs = JOBS_FOR_EACH_THREAD * sum(self._threads.values())

    def _machines_like_this_one(self, environment: Environment) -> dict[str, int]:
        """The Dask workers that have the caller's environment, and the threads of each."""
        answers = self._client.run(host.introduce, self._caller, on_error="return")
        mine, threads = self._surroundings.key(Needs()), self._client.nthreads()
        alike = {
            address: threads[address]
            for address, answer in answers.items()
            if isinstance(answer, tuple) and answer[0] == mine and address in threads
        }
        if alike:
            return alike
        difference = "none answers"
        for address, answer in answers.items():
            odd = (
                set(answer[1]) ^ set(environment.packages)
                if isinstance(answer, tuple)
                else [answer]
            )
            difference = (
                f"{address} differs in {', '.join(sorted(map(str, odd))) or 'editable code'}"
            )
        raise Unknown(
            f"No machine of the cluster has this one's environment: {cut(difference, 400)}.",
            "Install the same interpreter and packages there, or leave out --on.",
        )

    def prepare(self, attempt: int = 1) -> None:
        """Each machine starts its own fork servers."""

    @property
    def unenforced(self) -> list[str]:
        return sorted(self._gaps)

    def ask(self, spec: WorkerSpec, lines: Sequence[bytes], limits: Limits) -> Reply:
        with self._choosing:
            address = min(self._threads, key=lambda each: self._asked[each] / self._threads[each])
            self._asked[address] += 1
            surroundings, bundle = self._surroundings.key(spec.needs), self._bundle(spec)
            dismissed = list(self._dismissed)
        try:
            # If that machine dies, Dask gives the batch to another, which checks its environment.
            future = self._client.submit(
                partial(host.ask, self._caller, surroundings, dismissed, (spec, lines, limits)),
                bundle,
                key=f"physics-{spec.role}-{os.urandom(8).hex()}",
                workers=[address],
                allow_other_workers=True,
            )
            return self._result(future)
        except (Exception, CancelledError) as error:
            return Reply(failure=Failure(Fault.LOST, f"the cluster lost a batch: {error!r:.200}"))
        finally:
            with self._choosing:
                self._asked[address] -= 1

    def _result(self, future: Any) -> Reply:
        while not self.stop.is_set():
            with suppress(TimeoutError):
                reply, gaps = future.result(timeout=POLL_S)
                assert isinstance(reply, Reply)
                self._gaps.update(gaps)
                self._last_alive = time.monotonic()
                if reply.failure and reply.failure.fault == Fault.LOST:
                    self._any_machine_left()
                return reply
            if self._any_machine_left():
                self._last_alive = time.monotonic()
            elif time.monotonic() - self._last_alive > CONNECT_S:
                return Reply(failure=Failure(Fault.LOST, "the cluster has no machine left"))
        return Reply(failure=INTERRUPTED)

    def _any_machine_left(self) -> bool:
        """Stop choosing the machines that have gone."""
        present = self._client.nthreads()
        with self._choosing:
            self._threads = {
                a: n for a, n in self._threads.items() if a in present
            } or self._threads
        return bool(present)

    def _bundle(self, spec: WorkerSpec) -> Any:
        """The files that a worker has or must not find. Dask sends them to each machine once."""
        specs = [spec, spec.partner] if spec.partner else [spec]
        needed = {file.id for each in specs for file in each.files.values()}
        ids = sorted(needed.union(*(each.forbidden for each in specs)))
        key = f"physics-bundle-{hash_value('objects', ids)}"
        if key not in self._bundles:
            objects = [(identity, self._read(identity)) for identity in ids]
            self._bundles[key] = self._client.submit(partial(dict, objects), key=key)
        return self._bundles[key]

    def dismiss(self, spec: WorkerSpec) -> None:
        """Each machine hears of it with its next batch."""
        with self._choosing:
            self._dismissed.append(spec.key)

    def close(self) -> None:
        self.stop.set()
        with suppress(Exception):  # a machine that cannot be told finds out by the silence
            self._client.run(
                host.leave, self._caller, on_error="ignore", callback_timeout=CONNECT_S
            )
        self._client.close(timeout=CONNECT_S)


def _connect(address: str) -> Any:
    require_extra("dask", "--on", "distributed")
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except ValueError as error:
        raise Refusal(f"--on {address}: {error}.", "Write it as tcp://HOST:PORT.") from None
    except OSError as error:
        raise Unknown(f"The scheduler cannot be reached: {error}.", "Check --on.") from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_S)
    except TimeoutError:
        client.close()
        raise Unknown("The cluster has no worker.", f"Start one: dask worker {address}") from None
    return client
