"""Measure a worker from outside, where nothing that it does can change the figures."""

from contextlib import suppress
from time import monotonic, thread_time

MAX_PROCESSES = 128
"""This limits one worker and all that it starts. The kernel's own limit does not bind root."""

PAUSE_FACTOR, LONGEST_PAUSE_S = 50, 0.5
"""The pause after a sample is this many times as long as the sample took, up to a limit.

A sample is costly, since it reads all of /proc.
"""


class UsageMonitor:
    """A monitor of the CPU time and memory of a supervisor's descendants, from its first sample."""

    def __init__(self, supervisor: int) -> None:
        """Take the supervisor's process id. Nothing is sampled yet."""
        self._supervisor = supervisor
        self._first_cpu_s: float | None = None
        self.cpu_s = self._next_sample = 0.0

    @property
    def is_due(self) -> bool:
        """Return whether it is time for another sample."""
        return monotonic() >= self._next_sample

    def has_leaked_processes(self) -> bool:
        """Return whether the worker's contacts have left too many processes running."""
        import psutil

        with suppress(psutil.Error):
            processes = psutil.Process(self._supervisor).children(recursive=True)
            return len(processes) > MAX_PROCESSES // 2
        return False

    def overrun(self, cpu_s: float, memory_mb: float) -> str | None:
        """Sample the worker's usage, and return the name of the limit that it exceeds, or None.

        The name is `processes`, `memory_mb` or `cpu_s`. The CPU time since the first sample is kept
        in `self.cpu_s`.
        """
        import psutil  # Most batches end before the first sample, and never need this.

        start = thread_time()
        used_s = resident = 0.0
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
            resident = 0  # Forks share pages. Counting those once is slower, so it comes second.
            for process in processes:
                with suppress(psutil.Error):
                    memory = process.memory_full_info()
                    resident += getattr(memory, "pss", memory.uss)
        self._next_sample = monotonic() + min(
            LONGEST_PAUSE_S, PAUSE_FACTOR * (thread_time() - start)
        )
        if self._first_cpu_s is None:
            self._first_cpu_s = used_s
        self.cpu_s = max(self.cpu_s, used_s - self._first_cpu_s)
        if resident > memory_mb * 2**20:
            return "memory_mb"
        return "cpu_s" if self.cpu_s > cpu_s else None
