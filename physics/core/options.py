"""How to press. Nothing here changes what a contact does, or any id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None] | None
"""Told how much is done, and of how much."""

PROGRESS_VARIABLE = "PHYSICS_PROGRESS"
"""Set to `json`, it makes a command print its progress to standard error, for a program."""


@dataclass(frozen=True, kw_only=True)
class Options:
    jobs: int | None = None
    """How many contacts run at once. The default is one for each core."""
    cache: bool = True
    fail_fast: bool = False
    """Stop a candidate at its first delta."""
    progress: Progress = None
    """Called, from any thread, with the contacts done and the contacts expected."""
    failing: Callable[[str, str], None] | None = None
    """Called once, from any thread, with a test that has just failed and the runner's words."""
    running: Callable[[str], None] | None = None
    """Called from the thread of each run with the test that it starts, and with "" at its end."""
    test_s: float | None = None
    """The limit for a test that was never timed. The default is half of the suite's budget."""
    on: str | None = None
    """The address of a Dask scheduler, whose workers take the place of this machine."""
