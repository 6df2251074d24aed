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


class Surroundings:
    """Keys that are equal on two machines only if a worker would see the same on both."""

    def __init__(self, caller: Caller, environment: Environment, pool: Pool) -> None:
        self._caller = caller
        self._environment = environment
        self._pool = pool
        self._keys: dict[bytes, str] = {}

    def key(self, needs: Needs) -> str:
        """Secrets do not travel: each machine has its own, and salted hashes are compared."""
        if (declared := encode(plain(needs))) not in self._keys:
            paths = self._pool.read_policy.survey(needs).files
            data = sorted(hash_bytes("object", Path(path).read_bytes()) for path in paths)
            facts = [self._environment.portable_key, declared_variables(needs), data]
            self._keys[declared] = hash_value("surroundings", [self._caller.id, *facts])
        return self._keys[declared]


class _Guest:
    def __init__(self, caller: Caller) -> None:
        self.objects: dict[str, bytes] = {}
        self.environment = Environment(caller.hidden)
        self.pool = Pool(caller.root, self.environment, self.objects.__getitem__)
        self.surroundings = Surroundings(caller, self.environment, self.pool)
        self.specs: dict[str, WorkerSpec] = {}
        self.dismissed = 0
        self.asking = 0
        self.last_asked = time.monotonic()


_guests: dict[str, _Guest] = {}
_changed = threading.Condition()


def _guest(caller: Caller) -> _Guest:
    with _changed:
        if caller.id not in _guests:
            _guests[caller.id] = _Guest(caller)
            threading.Thread(target=_end_if_abandoned, args=[caller], daemon=True).start()
        return _guests[caller.id]


def introduce(caller: Caller) -> tuple[str, list[str]]:
    """This machine's key, and its packages, which say why if the key is not the caller's."""
    guest = _guest(caller)
    return guest.surroundings.key(Needs()), guest.environment.packages


def ask(
    caller: Caller,
    surroundings: str,
    dismissed: Sequence[str],
    request: tuple[WorkerSpec, Sequence[bytes], Limits],
    objects: Mapping[str, bytes],
) -> tuple[Reply, list[str]]:
    """A worker's reply, and what this machine does not enforce."""
    guest, spec = _guest(caller), request[0]
    if guest.surroundings.key(spec.needs) != surroundings:
        cause = "a machine of the cluster has other packages, variables or data than the caller"
        return Reply(failure=Failure(Fault.LOST, cause)), []
    with _changed:
        guest.asking += 1
        guest.objects.update(objects)
        done = [guest.specs.pop(key, None) for key in dismissed[guest.dismissed :]]
        guest.dismissed = max(guest.dismissed, len(dismissed))
        guest.specs[spec.key] = spec
    try:
        for old in filter(None, done):
            guest.pool.dismiss(old)
        return guest.pool.ask(*request), guest.pool.unenforced
    finally:
        with _changed:
            guest.asking -= 1
            guest.last_asked = time.monotonic()
            _changed.notify_all()


def leave(caller: Caller) -> None:
    """Return when no process of this command is left here."""
    with _changed:
        if (guest := _guests.pop(caller.id, None)) is None:
            return
        guest.pool.stop.set()
        _changed.notify_all()
        _changed.wait_for(lambda: not guest.asking)
    guest.pool.close()


def _end_if_abandoned(caller: Caller) -> None:
    with _changed:
        while guest := _guests.get(caller.id):
            if not guest.asking and time.monotonic() - guest.last_asked > ABANDONED_S:
                break
            _changed.wait(ABANDONED_S / 4)
    leave(caller)
