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
from physics.core.words import truncate
from physics.execution.environment import Environment
from physics.execution.extras import require_extra
from physics.execution.pool import Pool
from physics.execution.protocol import INTERRUPTED, Failure, Fault, Limits, Reply, WorkerSpec
from physics.execution.remote import host

CONNECT_S = 10
"""The pool waits this long for the scheduler, and for the cluster to have a worker."""

POLL_S = 0.5
JOBS_FOR_EACH_THREAD = 2
"""Each thread gets two jobs, so that the next batch is on its way while one runs."""


class RemotePool(Pool):
    """A pool that sends each batch to a Dask worker whose environment matches this machine's."""

    def __init__(
        self, address: str, root: Path, environment: Environment, read: Callable[[str], bytes]
    ) -> None:
        """Connect to the Dask scheduler at `address`, and find the machines that match this one.

        Raise `Unknown` if the scheduler cannot be reached, or if no machine matches.
        """
        super().__init__(root, environment, read)
        self._caller = host.Caller(os.urandom(16).hex(), root, frozenset(environment.hidden))
        self._environment_keys = host.EnvironmentKeys(self._caller, environment, self)
        self._bundles: dict[str, Any] = {}
        self._dismissed: list[str] = []
        self._gaps: set[str] = set()
        self._running: Counter[str] = Counter()
        self._choice_lock = threading.Lock()
        self._last_alive = time.monotonic()
        self._client = _connect(address)
        try:
            self._threads = self._matching_machines(environment)
        except BaseException:
            self.close()
            raise
        self.jobs = JOBS_FOR_EACH_THREAD * sum(self._threads.values())

    def _matching_machines(self, environment: Environment) -> dict[str, int]:
        """Return the thread count of each Dask worker with the caller's environment, by address.

        Raise `Unknown`, naming a difference, if there is no such worker.
        """
        answers = self._client.run(host.describe_machine, self._caller, on_error="return")
        own_key = self._environment_keys.key(Needs())
        threads = self._client.nthreads()
        alike = {
            address: threads[address]
            for address, answer in answers.items()
            if isinstance(answer, tuple) and answer[0] == own_key and address in threads
        }
        if alike:
            return alike
        difference = "none answers"
        for address, answer in answers.items():
            if isinstance(answer, tuple):
                differing = sorted(set(answer[1]) ^ set(environment.packages))
            else:
                differing = [str(answer)]
            difference = f"{address} differs in {', '.join(differing) or 'editable code'}"
        raise Unknown(
            f"No machine of the cluster has this one's environment: {truncate(difference, 400)}.",
            "Install the same interpreter and packages there, or leave out --on.",
        )

    def prepare(self, attempt: int = 1) -> None:
        """Do nothing, since each machine starts its own fork servers."""

    @property
    def unenforced(self) -> list[str]:
        """List what the kernels of the machines that have replied do not enforce."""
        return sorted(self._gaps)

    def run_batch(self, spec: WorkerSpec, lines: Sequence[bytes], limits: Limits) -> Reply:
        """Run a batch on the cluster's least busy machine, and return its reply.

        An error of the cluster counts as a lost worker.
        """
        with self._choice_lock:
            address = min(
                self._threads, key=lambda machine: self._running[machine] / self._threads[machine]
            )
            self._running[address] += 1
            environment_key = self._environment_keys.key(spec.needs)
            bundle = self._send_files(spec)
            dismissed = list(self._dismissed)
        try:
            # If that machine dies, Dask gives the batch to another, which checks its environment.
            future = self._client.submit(
                partial(
                    host.run_batch, self._caller, environment_key, dismissed, (spec, lines, limits)
                ),
                bundle,
                key=f"physics-{spec.role}-{os.urandom(8).hex()}",
                workers=[address],
                allow_other_workers=True,
            )
            return self._await_reply(future)
        except (Exception, CancelledError) as error:
            return Reply(failure=Failure(Fault.LOST, f"the cluster lost a batch: {error!r:.200}"))
        finally:
            with self._choice_lock:
                self._running[address] -= 1

    def _await_reply(self, future: Any) -> Reply:
        """Wait for a batch's reply and return it, noting what its machine does not enforce.

        The reply is a failure if the command is stopped, or if every machine is lost.
        """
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
        """Forget the machines that have gone, unless all have. Return whether any is present."""
        present = self._client.nthreads()
        with self._choice_lock:
            left = {address: n for address, n in self._threads.items() if address in present}
            self._threads = left or self._threads
        return bool(present)

    def _send_files(self, spec: WorkerSpec) -> Any:
        """Submit the files that a worker has or must not find, and return their Dask future.

        Dask sends them to each machine once.
        """
        specs = [spec, spec.partner] if spec.partner else [spec]
        needed = {file.id for member in specs for file in member.files.values()}
        ids = sorted(needed.union(*(member.forbidden for member in specs)))
        key = f"physics-bundle-{hash_value('objects', ids)}"
        if key not in self._bundles:
            objects = [(identity, self._read(identity)) for identity in ids]
            self._bundles[key] = self._client.submit(partial(dict, objects), key=key)
        return self._bundles[key]

    def end_idle_workers(self, spec: WorkerSpec) -> None:
        """Mark a spec's idle workers to be ended. Each machine learns of it with its next batch."""
        with self._choice_lock:
            self._dismissed.append(spec.key)

    def close(self) -> None:
        """End this command's workers on every machine, and disconnect."""
        self.stop.set()
        with suppress(Exception):  # A machine that cannot be told will time the command out.
            self._client.run(
                host.end_command, self._caller, on_error="ignore", callback_timeout=CONNECT_S
            )
        self._client.close(timeout=CONNECT_S)


def _connect(address: str) -> Any:
    """Return a Dask client for the scheduler at an address, once its cluster has a worker.

    Refuse a malformed address or a missing `dask` extra. Raise `Unknown` if no scheduler or no
    worker answers in time.
    """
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
