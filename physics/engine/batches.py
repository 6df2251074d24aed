"""Cutting work into batches that are sized by how long the last one took."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from physics.execution.protocol import BATCH_BYTES

_Item = TypeVar("_Item")

LARGEST_BATCH = 1000
BATCH_S = 0.05
"""Long enough that a round trip costs nothing, and short enough that the threads end together."""


class Backlog(Generic[_Item]):
    """Items that wait, taken in batches that are sized by how the last one went."""

    def __init__(self, items: Iterable[_Item], first_size: int) -> None:
        self._items = deque(items)
        self._lock = threading.Lock()
        self.size = first_size
        self.largest = LARGEST_BATCH

    def __len__(self) -> int:
        return len(self._items)

    def take(self) -> list[_Item]:
        with self._lock:
            take = self._items.popleft
            return [take() for _ in range(min(self.size, len(self._items)))]

    def give_back(self, items: Sequence[_Item]) -> None:
        with self._lock:
            self._items.extendleft(reversed(items))

    def learn(self, done: int, wall_s: float, size_bytes: int) -> None:
        room = min(BATCH_S / max(wall_s, 1e-6), BATCH_BYTES / max(size_bytes, 1))
        self.size = max(1, min(self.largest, int(done * room)))
