"""Cutting work into batches, and seeing each one through."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from physics.core.errors import Unknown
from physics.execution.pool import Pool
from physics.execution.protocol import BATCH_BYTES, Failure, Fault, Limits, WorkerSpec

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


def answer_all(
    pool: Pool, spec: WorkerSpec, lines: Sequence[bytes], limits: Limits
) -> tuple[list[bytes], Failure | None]:
    """The answers to all the lines, or to those before the one on which derive's code failed.

    A lost worker or an overrun is tried once more. If it is lost again, this raises `Unknown`.
    """
    answers: list[bytes] = []
    window, retried = len(lines), -1
    while len(answers) < len(lines):
        reply = pool.ask(spec, lines[len(answers) : len(answers) + window], limits)
        if unknown := next((n.unknown for n in reply.notes.values() if n.unknown), None):
            raise Unknown(f"A claim or world could not be evaluated: {unknown}.", "Try again.")
        answers += reply.answers
        window = 2 * len(reply.answers) + 1
        if (failure := reply.failure) is None:
            continue
        if failure.fault in (Fault.LOST, Fault.OVERRAN) and retried != len(answers):
            window, retried = 1, len(answers)
        elif failure.fault in (Fault.LOST, Fault.STOPPED):
            raise Unknown(
                f"A claim or world could not be evaluated: {failure.detail}.", "Try again."
            )
        else:
            return answers, failure
    return answers, None


def in_threads(work: Callable[[], None], jobs: int, stop: threading.Event) -> None:
    """Run a function in several threads. If one raises, or on Ctrl-C, stop all and raise that."""
    errors: list[BaseException] = []
    ended = [threading.Event() for _ in range(jobs)]

    def guarded(done: threading.Event) -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            done.set()

    threads = [threading.Thread(target=guarded, args=[done], daemon=True) for done in ended]
    try:
        for thread in threads:
            thread.start()
        for done in ended:  # not `join`, which forgets a thread if it is interrupted
            done.wait()
    finally:
        if not all(done.is_set() for done in ended):
            stop.set()
        for thread in threads:
            if thread.ident:
                thread.join()
    if errors:
        raise errors[0]
