"""What runs in a Dask worker: an ordinary pool for each command that is using the cluster."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from physics.core.bundle import Needs
from physics.core.encoding import encode, plain
from physics.core.ids import hash_bytes, hash_value
from physics.execution.environment import Environment
from physics.execution.pool import Pool
from physics.execution.protocol import Failure, Fault, Limits, Reply, WorkerSpec
from physics.execution.secrets import declared_variables

ABANDONED_S = 120
"""A command that has asked nothing for this long has died, and its workers are ended."""


@dataclass(frozen=True)
class Caller:
    """One command, as the cluster knows it."""

    id: str
    root: Path
    hidden: frozenset[str]


class EnvironmentKeys:
    """A source of keys that two machines share only if a worker would see the same on both."""

    def __init__(self, caller: Caller, environment: Environment, pool: Pool) -> None:
        """Take the command whose id salts the keys, and this machine's environment and pool."""
        self._caller = caller
        self._environment = environment
        self._pool = pool
        self._keys: dict[bytes, str] = {}

    def key(self, needs: Needs) -> str:
        """Return a key for the packages, variables and data that a worker with these needs sees.

        Secrets are not sent: each machine has its own, and only salted hashes are compared.
        """
        if (declared := encode(plain(needs))) not in self._keys:
            paths = self._pool.read_policy.survey(needs).files
            data = sorted(hash_bytes("object", Path(path).read_bytes()) for path in paths)
            facts = [self._environment.portable_key, declared_variables(needs), data]
            self._keys[declared] = hash_value("surroundings", [self._caller.id, *facts])
        return self._keys[declared]


class _CallerState:
    """The pool, files and activity of one command on this machine."""

    def __init__(self, caller: Caller) -> None:
        """Set up a command's own environment and pool of workers, with no files yet."""
        self.objects: dict[str, bytes] = {}
        self.environment = Environment(caller.hidden)
        self.pool = Pool(caller.root, self.environment, self.objects.__getitem__)
        self.keys = EnvironmentKeys(caller, self.environment, self.pool)
        self.specs: dict[str, WorkerSpec] = {}
        self.dismissed = 0
        """This counts how many of the caller's dismissed specs have been handled."""
        self.running = 0
        """This counts the batches that are running now."""
        self.last_active = time.monotonic()


_states: dict[str, _CallerState] = {}
_changed = threading.Condition()


def _state_of(caller: Caller) -> _CallerState:
    """Return a command's state on this machine, and create it on the command's first call."""
    with _changed:
        if caller.id not in _states:
            _states[caller.id] = _CallerState(caller)
            threading.Thread(target=_end_if_abandoned, args=[caller], daemon=True).start()
        return _states[caller.id]


def describe_machine(caller: Caller) -> tuple[str, list[str]]:
    """Return this machine's environment key, and its packages to explain a mismatch."""
    state = _state_of(caller)
    return state.keys.key(Needs()), state.environment.packages


def run_batch(
    caller: Caller,
    environment_key: str,
    dismissed: Sequence[str],
    request: tuple[WorkerSpec, Sequence[bytes], Limits],
    objects: Mapping[str, bytes],
) -> tuple[Reply, list[str]]:
    """Run one batch for a command. Return the reply, and what this machine does not enforce.

    The batch is reported as lost if this machine's environment differs from the caller's. `objects`
    holds the files that the worker needs, by id. `dismissed` lists the keys of the specs whose idle
    workers are ended first.
    """
    state = _state_of(caller)
    spec = request[0]
    if state.keys.key(spec.needs) != environment_key:
        cause = "a machine of the cluster has other packages, variables or data than the caller"
        return Reply(failure=Failure(Fault.LOST, cause)), []
    with _changed:
        state.running += 1
        state.objects.update(objects)
        done = [state.specs.pop(key, None) for key in dismissed[state.dismissed :]]
        state.dismissed = max(state.dismissed, len(dismissed))
        state.specs[spec.key] = spec
    try:
        for old in filter(None, done):
            state.pool.end_idle_workers(old)
        return state.pool.run_batch(*request), state.pool.unenforced
    finally:
        with _changed:
            state.running -= 1
            state.last_active = time.monotonic()
            _changed.notify_all()


def end_command(caller: Caller) -> None:
    """End a command's workers on this machine, and return when none of its processes is left."""
    with _changed:
        if (state := _states.pop(caller.id, None)) is None:
            return
        state.pool.stop.set()
        _changed.notify_all()
        _changed.wait_for(lambda: not state.running)
    state.pool.close()


def _end_if_abandoned(caller: Caller) -> None:
    """Wait until a command has left or has been silent for too long, and then end its workers."""
    with _changed:
        while state := _states.get(caller.id):
            if not state.running and time.monotonic() - state.last_active > ABANDONED_S:
                break
            _changed.wait(ABANDONED_S / 4)
    end_command(caller)
