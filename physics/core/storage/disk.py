"""Every change that physics makes to the five stores goes through these four functions."""

import os
from collections.abc import Collection
from pathlib import Path

SYNC_EACH_UP_TO = 64
"""Past this many files, one sync of everything is faster than a sync of each."""


def write(path: str, data: bytes) -> None:
    """Write a file, without syncing it."""
    with open(path, "wb") as file:
        file.write(data)


def rename(source: str | Path, target: str | Path) -> None:
    """Move a file in one atomic step, replacing any file at the target."""
    os.replace(source, target)


def make_folder(path: str | Path) -> None:
    """Make a folder and its parents, unless it exists."""
    os.makedirs(path, exist_ok=True)


def sync(paths: Collection[str | Path]) -> None:
    """Flush these files and folders to disk, so that they survive a power cut."""
    if len(paths) > SYNC_EACH_UP_TO:
        os.sync()
        return
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
