"""trace: keep traces, each once, and find them again."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from physics.data.errors import Damage
from physics.data.ids import UNKNOWN, hash_bytes, hash_each, short
from physics.data.results import Contact
from physics.data.state import Kind
from physics.data.trace import Trace
from physics.storage.packs import PACK_BYTES
from physics.storage.store import Store

OPEN_PACKS = 16
LOOKUPS_WORTH_A_TABLE = 2000
"""Most traces are the last click's. Past this many, reading its table beats asking the index."""


class Traces:
    """The stored traces, and those that this command adds. Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.RLock()
        self._looked_up = 0
        self._known: set[str] = set()
        self._loose: dict[str, bytes] = {}
        self._loose_bytes = 0
        self._packed: dict[str, str] = {}
        self._unnamed: list[str] = []
        self._open = lru_cache(OPEN_PACKS)(self._unpack)

    def keep(self, traces: Mapping[str, bytes]) -> None:
        """Add encoded traces, by id. Memory holds at most one pack of them."""
        with self._lock:
            new = [key for key in traces if key not in self._known]
            if self._looked_up < LOOKUPS_WORTH_A_TABLE <= self._looked_up + len(new):
                for click in self._store.every(Kind.SHA_TRANSITION, limit=1):
                    self._known.update(self._store.table(click["table"]).values())
            self._looked_up += len(new)
            self._known.update(new)
            held = self._store.packs_holding(new) if new else {}
            for identity in new:
                if identity not in held:
                    self._loose[identity] = traces[identity]
                    self._loose_bytes += len(traces[identity])
                    if self._loose_bytes >= PACK_BYTES:
                        self._close_pack()

    def flush(self) -> list[str]:
        """The packs made since the last flush. The caller names them in a ledger entry."""
        with self._lock:
            self._close_pack()
            packs, self._unnamed = self._unnamed, []
        return packs

    def encoded(self, ids: Sequence[str]) -> Iterator[bytes]:
        holders = self._store.packs_holding(ids)
        for identity in ids:
            with self._lock:
                data = self._loose.get(identity)
                if data is None and (pack := self._packed.get(identity) or holders.get(identity)):
                    data = self._open(pack).get(identity)
            if data is None:
                raise Damage("stores/packs", f"holds no trace {short(identity)}")
            yield data

    def find(self, identity: str) -> Trace:
        return Trace.decode(next(self.encoded([identity])))

    def _close_pack(self) -> None:
        if self._loose:
            pack = self._store.put_pack(list(self._loose.values()))
            self._packed.update(dict.fromkeys(self._loose, pack))
            self._unnamed.append(pack)
            self._loose, self._loose_bytes = {}, 0

    def _unpack(self, pack: str) -> dict[str, bytes]:
        lines = self._store.pack(pack)
        return dict(zip(hash_each("trace", lines), lines, strict=True))


def store(trace: Trace, *, traces: Traces) -> str:
    """Keep a trace. Its id depends on nothing but what the body did."""
    data = trace.encode()
    identity = hash_bytes("trace", data)
    traces.keep({identity: data})
    return identity


def contacts_of(candidates: Iterable[str], subject: str, *, store: Store) -> list[Contact]:
    """The recorded contacts of some candidates with one scenario or setup, the latest first."""
    return [
        Contact(subject, entry["attempt"], trace)
        for candidate in candidates
        for entry in store.having(Kind.CONTACT, "candidate", candidate)
        if (trace := store.table(entry["table"]).get(subject, UNKNOWN)) != UNKNOWN
    ]
