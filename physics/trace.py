"""trace: keep traces, each once, and find them again."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf

from physics.core.errors import Damage
from physics.core.ids import UNKNOWN, hash_bytes, short
from physics.core.results import Contact
from physics.core.state import Kind
from physics.core.storage.packs import PACK_BYTES
from physics.core.storage.store import Store
from physics.core.trace import Trace

OPEN_PACKS = 16
LOOKUPS_WORTH_A_TABLE = 2000
"""Most traces are the last click's. Past this many, reading its table beats asking the index."""


def store(trace: Trace | bytes, *, traces: "Traces") -> str:
    """Keep a trace, or its encoding. Its id depends on nothing but what the body did."""
    data = trace if isinstance(trace, bytes) else trace.encode()
    return traces.add(hash_bytes("trace", data), data)


class Traces:
    """The stored traces, and those that this command adds. Any thread may use it.

    Memory holds at most two packs of them.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.RLock()
        self._arrived: deque[tuple[str, bytes]] = deque()
        self._arrived_bytes = self._looked_up = 0
        self._known: dict[str, str] = {}
        self._loose: dict[str, bytes] = {}
        self._loose_bytes = 0
        self._packed: dict[str, str] = {}
        self._unnamed: list[str] = []
        self._open = lru_cache(OPEN_PACKS)(store.traces_in)

    def add(self, identity: str, data: bytes) -> str:
        """Return the one copy of the id that all share, since a press can hold millions.

        Traces wait until there are enough to look up together, so this seldom takes the lock.
        """
        if (known := self._known.get(identity)) is None:
            self._arrived.append((identity, data))
            self._arrived_bytes += len(data)
            if self._arrived_bytes >= PACK_BYTES or len(self._arrived) >= LOOKUPS_WORTH_A_TABLE:
                self._sort_out()
        return known or identity

    def flush(self) -> list[str]:
        """The packs made since the last flush. The caller names them in a ledger entry."""
        with self._lock:
            self._sort_out()
            self._close_pack()
            packs, self._unnamed = self._unnamed, []
        return packs

    def encoded(self, ids: Sequence[str], *, most_bytes: float = inf) -> list[bytes]:
        """It ends with the first that takes the sum past `most_bytes`."""
        self._sort_out()
        holders, found = self._store.packs_holding(ids), []
        for identity in ids:
            with self._lock:
                data = self._loose.get(identity)
                if data is None and (pack := self._packed.get(identity) or holders.get(identity)):
                    data = self._open(pack).get(identity)
            if data is None:
                raise Damage("stores/packs", f"holds no trace {short(identity)}")
            found.append(data)
            if (most_bytes := most_bytes - len(data)) < 0:
                break
        return found

    def find(self, identity: str) -> Trace:
        return Trace.decode(self.encoded([identity])[0])

    def _sort_out(self) -> None:
        """Of those that have arrived, put the ones that no pack holds in the next."""
        with self._lock:
            self._arrived_bytes = 0
            traces = dict(self._arrived.popleft() for _ in range(len(self._arrived)))
            if self._looked_up < LOOKUPS_WORTH_A_TABLE <= self._looked_up + len(traces):
                for click in self._store.every(Kind.SHA_TRANSITION, limit=1):
                    for chunk in self._store.chunk_ids(click["table"]):
                        self._known.update((key, key) for key in self._store.chunk(chunk).values())
            self._looked_up += len(traces)
            new = [key for key in traces if key not in self._known]
            self._known.update(zip(new, new, strict=True))
            held = self._store.packs_holding(new) if new else {}
            for identity in (key for key in new if key not in held):
                self._loose[identity] = traces[identity]
                self._loose_bytes += len(traces[identity])
                if self._loose_bytes >= PACK_BYTES:
                    self._close_pack()

    def _close_pack(self) -> None:
        if self._loose:
            pack = self._store.put_pack(list(self._loose.values()))
            self._packed.update(dict.fromkeys(self._loose, pack))
            self._unnamed.append(pack)
            self._loose, self._loose_bytes = {}, 0


def contacts_of(candidates: Iterable[str], subject: str, *, store: Store) -> list[Contact]:
    """The recorded contacts of some candidates with one scenario or setup, the latest first."""
    return [
        Contact(subject, entry["attempt"], trace)
        for candidate in candidates
        for entry in store.having(Kind.CONTACT, "candidate", candidate)
        if (trace := store.table(entry["table"]).get(subject, UNKNOWN)) != UNKNOWN
    ]
