"""trace: store each distinct trace once, and find it again by id or by contact."""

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
"""This many packs stay unpacked in memory after they are read."""
LOOKUPS_WORTH_A_TABLE = 2000
"""Past this many lookups, the last click's table is read.

That is faster than asking the index, because most traces are that click's.
"""


def store(trace: Trace | bytes, *, traces: "Traces") -> str:
    """Store a trace or its encoding, and return its id, which depends only on what the body did."""
    data = trace if isinstance(trace, bytes) else trace.encode()
    return traces.add(hash_bytes("trace", data), data)


class Traces:
    """The stored traces, and those that this command adds. Any thread may use it.

    At most two packs' worth of new traces are held in memory.
    """

    def __init__(self, store: Store) -> None:
        """Start with no new traces, and read and write packs through `store`."""
        self._store = store
        self._lock = threading.RLock()
        self._queue: deque[tuple[str, bytes]] = deque()
        self._queued_bytes = self._looked_up = 0
        self._known: dict[str, str] = {}
        self._unpacked: dict[str, bytes] = {}
        self._unpacked_bytes = 0
        self._pack_of: dict[str, str] = {}
        self._unflushed_packs: list[str] = []
        self._read_pack = lru_cache(OPEN_PACKS)(store.traces_in)

    def add(self, identity: str, data: bytes) -> str:
        """Queue an encoded trace for storing, and return its id.

        Equal ids share one string, since a press can hold millions. Traces wait until there are
        enough to look up together, so this seldom takes the lock.
        """
        if (known := self._known.get(identity)) is None:
            self._queue.append((identity, data))
            self._queued_bytes += len(data)
            if self._queued_bytes >= PACK_BYTES or len(self._queue) >= LOOKUPS_WORTH_A_TABLE:
                self._drain_queue()
        return known or identity

    def flush(self) -> list[str]:
        """Pack every new trace, and return the ids of the packs made since the last flush.

        The caller must name those packs in a ledger entry.
        """
        with self._lock:
            self._drain_queue()
            self._close_pack()
            packs, self._unflushed_packs = self._unflushed_packs, []
        return packs

    def encoded(self, ids: Sequence[str], *, most_bytes: float = inf) -> list[bytes]:
        """Return the encoded traces with these ids, or raise `Damage` if one is missing.

        The list ends early, with the first trace that takes its total size past `most_bytes`.
        """
        self._drain_queue()
        holders = self._store.packs_holding(ids)
        found = []
        for identity in ids:
            with self._lock:
                data = self._unpacked.get(identity)
                if data is None and (pack := self._pack_of.get(identity) or holders.get(identity)):
                    data = self._read_pack(pack).get(identity)
            if data is None:
                raise Damage("stores/packs", f"holds no trace {short(identity)}")
            found.append(data)
            most_bytes -= len(data)
            if most_bytes < 0:
                break
        return found

    def find(self, identity: str) -> Trace:
        """Return the decoded trace with this id, or raise `Damage` if it is missing."""
        return Trace.decode(self.encoded([identity])[0])

    def _drain_queue(self) -> None:
        """Move the queued traces that no pack holds yet into the pack that is being filled.

        That pack is written whenever it is full, and traces that are stored already are dropped.
        """
        with self._lock:
            self._queued_bytes = 0
            traces = dict(self._queue.popleft() for _ in range(len(self._queue)))
            if self._looked_up < LOOKUPS_WORTH_A_TABLE <= self._looked_up + len(traces):
                for click in self._store.entries_of_kind(Kind.SHA_TRANSITION, limit=1):
                    for chunk in self._store.chunk_ids(click["table"]):
                        self._known.update((key, key) for key in self._store.chunk(chunk).values())
            self._looked_up += len(traces)
            new = [key for key in traces if key not in self._known]
            self._known.update(zip(new, new, strict=True))
            held = self._store.packs_holding(new) if new else {}
            for identity in (key for key in new if key not in held):
                self._unpacked[identity] = traces[identity]
                self._unpacked_bytes += len(traces[identity])
                if self._unpacked_bytes >= PACK_BYTES:
                    self._close_pack()

    def _close_pack(self) -> None:
        """Write the pack that is being filled, if it holds anything, and start a new one."""
        if self._unpacked:
            pack = self._store.put_pack(list(self._unpacked.values()))
            self._pack_of.update(dict.fromkeys(self._unpacked, pack))
            self._unflushed_packs.append(pack)
            self._unpacked, self._unpacked_bytes = {}, 0


def contacts_of(candidates: Iterable[str], subject: str, *, store: Store) -> list[Contact]:
    """Return the candidates' recorded contacts with one scenario or setup, the latest first."""
    return [
        Contact(subject, entry["attempt"], trace)
        for candidate in candidates
        for entry in store.entries_with(Kind.CONTACT, "candidate", candidate)
        if (trace := store.table(entry["table"]).get(subject, UNKNOWN)) != UNKNOWN
    ]
