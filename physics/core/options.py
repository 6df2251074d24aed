"""The options of a press. Nothing here changes what a contact does, or any id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None] | None
"""A progress callback receives the amount that is done and the total."""

PROGRESS_VARIABLE = "PHYSICS_PROGRESS"
"""If this variable is `json`, a command prints its progress to standard error for a program."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a press runs: where, with how many jobs, and whom it tells of its progress."""

    jobs: int | None = None
    """This many contacts run at once. The default is one for each core."""
    cache: bool = True
    fail_fast: bool = False
    """If this is true, a candidate stops at its first delta."""
    progress: Progress = None
    """This is called, from any thread, with the numbers of contacts done and expected."""
    failing: Callable[[str, str], None] | None = None
    """This is called once, from any thread, with a test that has just failed and its message."""
    running: Callable[[str], None] | None = None
    """Each run's thread calls this with every test that it starts, and with "" at its end."""
    test_s: float | None = None
    """This limits a test that was never timed. The default is half of the suite's budget."""
    on: str | None = None
    """This is the address of a Dask scheduler, whose workers take the place of this machine."""
