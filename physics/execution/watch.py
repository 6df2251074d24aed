"""Measuring a worker from outside, where nothing that it does can change the figures."""

from contextlib import suppress
from time import monotonic, thread_time

MAX_PROCESSES = 128
"""For one worker and all that it starts. The kernel's own limit does not bind root."""

REST, LONGEST_REST_S = 50, 0.5
"""A look reads all of /proc, so the next waits this many times as long as it took."""


class Watch:
    """What a supervisor's descendants use, from the first look on."""

    def __init__(self, supervisor: int) -> None:
        self._supervisor = supervisor
        self._first_cpu_s: float | None = None
        self.cpu_s = self._next_look = 0.0

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._next_look

    def is_crowded(self) -> bool:
        """Whether the worker's contacts, between them, have left too many processes running."""
        import psutil

        with suppress(psutil.Error):
            processes = psutil.Process(self._supervisor).children(recursive=True)
            return len(processes) > MAX_PROCESSES // 2
        return False

    def overrun(self, cpu_s: float, memory_mb: float) -> str | None:
        """Look now, and name the budget that is spent, if one is."""
        import psutil  # most batches end before the first look

        used_s, resident, start = 0.0, 0.0, thread_time()
        processes = []
        with suppress(psutil.Error):
            supervisor = psutil.Process(self._supervisor)
            processes = supervisor.children(recursive=True)
            used_s = sum(supervisor.cpu_times()[2:4])
        if len(processes) > MAX_PROCESSES:
            return "processes"
        for process in processes:
            with suppress(psutil.Error):
                used_s += sum(process.cpu_times()[:4])
                resident += process.memory_info().rss
        if resident > memory_mb * 2**20 and len(processes) > 1:
            resident = 0  # forks share pages; count those once, which is slower
            for process in processes:
                with suppress(psutil.Error):
                    memory = process.memory_full_info()
                    resident += getattr(memory, "pss", memory.uss)
        self._next_look = monotonic() + min(LONGEST_REST_S, REST * (thread_time() - start))
        if self._first_cpu_s is None:
            self._first_cpu_s = used_s
        self.cpu_s = max(self.cpu_s, used_s - self._first_cpu_s)
        if resident > memory_mb * 2**20:
            return "memory_mb"
        return "cpu_s" if self.cpu_s > cpu_s else None
