"""The options of a press. Nothing here changes what a contact does, or any id."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from physics.core.differences import Effort
from physics.core.errors import Refusal

Progress: TypeAlias = Callable[[int, int], None] | None
"""A progress callback receives the amount that is done and the total."""

PROGRESS_VARIABLE = "PHYSICS_PROGRESS"
"""If this variable is `json`, a command prints its progress to standard error for a program."""

DIFFERENCES_VARIABLE = "PHYSICS_DIFFERENCES"
"""If this variable is `off`, a command searches for differences only under `--same`."""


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
    same: bool = False
    """If true, a project's change should alter no behaviour, and each difference is a delta."""
    differences: bool = True
    """If false, nothing searches for differences."""
    only: str = ""
    """If this is set, a press shows only the differences whose ids start with it."""

    def __post_init__(self) -> None:
        """Refuse options that both need the search for differences and turn it off."""
        if not self.differences and (self.same or self.only):
            flag = "--same" if self.same else "--only"
            cause = f"{flag} needs the search that --no-differences turns off."
            raise Refusal(cause, "Leave one of them out.")

    @property
    def effort(self) -> Effort:
        """Return how hard to search for differences."""
        if self.same:
            return Effort.THOROUGH
        is_off = not self.differences or os.environ.get(DIFFERENCES_VARIABLE) == "off"
        return Effort.NONE if is_off and not self.only else Effort.QUICK
