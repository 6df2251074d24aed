"""A clock that stands still unless a program sleeps, and chance that is the same every time."""

from __future__ import annotations

import os
import random
import sys
import time
from functools import partial
from importlib import import_module
from itertools import count
from types import SimpleNamespace

_START_S = {"time": 1_700_000_000.0, "monotonic": 1000.0, "perf_counter": 1000.0}

LOOP_TICK_S = 0.02
"""An event loop's own clock moves on by this much whenever it is read, and the loop never waits."""


class Clock:
    """Stands in for the functions of `time`. It must be made before the project is imported."""

    def __init__(self, tick_s: float = 0) -> None:
        """Replace the functions. They give the real time until `stop` is called.

        Each reading after that adds `tick_s`, which ends a loop that waits for some time to come.
        """
        self._tick_s = tick_s
        for module in ("queue", "threading"):  # These keep the real clock, to end their waits.
            import_module(module)
        self._real = vars(time).copy()
        self._slept_s: float | None = None
        for name in _START_S:
            setattr(time, name, partial(self._read, name))
        vars(time)["sleep"] = self._sleep

    def stop(self) -> None:
        """Set the clock to its fixed start, and seed the sources of chance."""
        random.seed(0)
        vars(os)["urandom"] = vars(random)["_urandom"] = random.randbytes
        self._slept_s = 0.0
        if loops := sys.modules.get("asyncio.base_events"):
            ticks = count(0, LOOP_TICK_S)
            fast = SimpleNamespace(**{**self._real, "monotonic": ticks.__next__})
            vars(loops).update(time=fast, MAXIMUM_SELECT_TIMEOUT=0)

    def _read(self, name: str) -> float:
        """Return the time as the function of this name would."""
        if self._slept_s is None:
            return float(self._real[name]())
        self._slept_s += self._tick_s
        return _START_S[name] + self._slept_s

    def _sleep(self, seconds: float) -> None:
        """Move the clock on, or really sleep if it is running."""
        if self._slept_s is None:
            self._real["sleep"](seconds)
        else:
            self._slept_s += seconds
