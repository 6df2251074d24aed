"""Timing whole processes, with all that they start."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

# Compiled modules are kept, as they are for anyone who has installed a package.
_ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float
    output: str


def _start(folder: Path, command: Sequence[str]) -> subprocess.Popen[str]:
    return subprocess.Popen(
        command, cwd=folder, env=_ENVIRONMENT, stdout=subprocess.PIPE, text=True
    )


def timed(folder: Path, command: Sequence[str]) -> Timing:
    """A command that fails has measured nothing, and raises."""
    before, start = os.times(), time.perf_counter()
    process = _start(folder, command)
    output, _ = process.communicate()
    wall_s, after = time.perf_counter() - start, os.times()
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}:\n{output[-2000:]}")
    return Timing(wall_s, sum(after[2:4]) - sum(before[2:4]), output)


def paired(rounds: int, **runs: Callable[[], Timing]) -> dict[str, Timing]:
    """The median of each run. They take turns, so that drift falls on all alike."""
    taken = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {
        name: Timing(
            median(each[name].wall_s for each in taken),
            median(each[name].cpu_s for each in taken),
            taken[-1][name].output,
        )
        for name in runs
    }


def peak_mb(folder: Path, command: Sequence[str]) -> float:
    """The most memory that a command and its descendants were seen to hold together."""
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
