"""Landers: what the `land` organ asks which intent a text means. See `docs/landing.md`."""

from physics.core.bundle import Names
from physics.core.options import Progress
from physics.core.storage.index import Index
from physics.talk.landing.lander import Lander

__all__ = ["Lander", "lander_for"]


def lander_for(names: Names, *, index: Index | None, progress: Progress = None) -> Lander:
    """The lander for these names. `index` only saves time, and is not used after this returns.

    `progress` is told how many examples are encoded, of how many that were new.
    """
    return Lander(names, index, progress)
