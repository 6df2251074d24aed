"""Telling that files have not changed, without reading them. This module must load quickly."""

import os
import time

Stamp = tuple[int, int, int, int] | None
"""This is a path's last change, size, inode and mode, or None if nothing is there."""

TICK_NS, COARSE_TICK_NS = 20_000_000, 2_000_000_000
"""Two changes within a tick may get the same time. Some file systems keep only whole seconds."""


def stamp_of(path: str) -> Stamp:
    """Return what changes whenever a file is written, or a folder gains or loses an entry."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino, status.st_mode


def time_to_settle_s(stamps: list[Stamp]) -> float:
    """Return how long it is until every further change is sure to alter one of these stamps."""
    latest = max((stamp[0] for stamp in stamps if stamp), default=0)
    tick = TICK_NS if latest % 1_000_000_000 else COARSE_TICK_NS
    return max(0, latest + tick - time.time_ns()) / 1e9
