"""Cut work into batches whose size depends on how long the last one took."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from physics.execution.protocol import BATCH_BYTES

_Item = TypeVar("_Item")

LARGEST_BATCH = 1000
BATCH_S = 0.05
"""Batches aim for this duration, at which round trips are cheap and threads still end together."""


class Backlog(Generic[_Item]):
    """A queue of items that are taken in batches of an adaptive size. Any thread may use it."""

    def __init__(self, items: Iterable[_Item], first_size: int) -> None:
        """Queue the items, of which the first batch takes `first_size`."""
        self._items = deque(items)
        self._lock = threading.Lock()
        self.size = first_size
        self.largest = LARGEST_BATCH

    def __len__(self) -> int:
        return len(self._items)

    def take(self) -> list[_Item]:
        """Remove and return the next batch, which is empty if no item is left."""
        with self._lock:
            take = self._items.popleft
            return [take() for _ in range(min(self.size, len(self._items)))]

    def push_front(self, items: Sequence[_Item]) -> None:
        """Put items at the front of the queue, in their order."""
        with self._lock:
            self._items.extendleft(reversed(items))

    def resize(self, done: int, wall_s: float, size_bytes: int) -> None:
        """Set the size of the next batch from the count, time and bytes of the last one."""
        room = min(BATCH_S / max(wall_s, 1e-6), BATCH_BYTES / max(size_bytes, 1))
        self.size = max(1, min(self.largest, int(done * room)))
