"""Measure the time and memory of a command, together with every process that it starts."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median

import psutil

IDLE_PERCENT = 10

# Compiled modules are kept, as they are for anyone who has installed a package.
_ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}

NO_STANDBY = ("env", "PHYSICS_STANDBY=off")
"""A standby's CPU time and memory would not count as those of the command that it runs."""


@dataclass(frozen=True)
class Timing:
    """The wall-clock and CPU seconds that a command took, and what it printed."""

    wall_s: float
    cpu_s: float
    output: str


def _start(folder: Path, command: Sequence[str]) -> subprocess.Popen[str]:
    """Start a command in a folder, with its output piped and no PYTHON variable set."""
    return subprocess.Popen(
        command, cwd=folder, env=_ENVIRONMENT, stdout=subprocess.PIPE, text=True
    )


def timed(folder: Path, command: Sequence[str]) -> Timing:
    """Run a command and return its timing. Raise if it fails, since it then measured nothing."""
    before, start = os.times(), time.perf_counter()
    process = _start(folder, command)
    output, _ = process.communicate()
    wall_s, after = time.perf_counter() - start, os.times()
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}:\n{output[-2000:]}")
    return Timing(wall_s, sum(after[2:4]) - sum(before[2:4]), output)


def wait_until_idle() -> None:
    """Wait for the machine to be idle, as it is once a standby has loaded, or for 20 s."""
    for _ in range(200):
        if psutil.cpu_percent(0.1) < IDLE_PERCENT:
            return


def paired(rounds: int, **runs: Callable[[], Timing]) -> dict[str, Timing]:
    """Return the median timing of each run. The runs take turns, so drift affects all alike."""
    by_round: list[dict[str, Timing]] = [{} for _ in range(rounds)]
    for timings, name in product(by_round, runs):
        wait_until_idle()
        timings[name] = runs[name]()
    return {
        name: Timing(
            median(timings[name].wall_s for timings in by_round),
            median(timings[name].cpu_s for timings in by_round),
            by_round[-1][name].output,
        )
        for name in runs
    }


def peak_mb(folder: Path, command: Sequence[str]) -> float:
    """Run a command, and return the most memory that it and its descendants held together."""
    peak = 0
    with _start(folder, command) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(process.pid)
                peak = max(peak, sum(p.memory_info().rss for p in [top, *top.children(True)]))
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return peak / 1e6
