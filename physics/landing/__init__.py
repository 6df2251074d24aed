"""Landers: what the `land` organ asks which intent a text means. See `docs/landing.md`."""

from physics.data.bundle import Names
from physics.data.options import Progress
from physics.landing.lander import Lander
from physics.storage.index import Index

__all__ = ["Lander", "lander_for"]


def lander_for(names: Names, *, index: Index | None, progress: Progress = None) -> Lander:
    """The lander for these names. `index` only saves time, and is not used after this returns.

    `progress` is told how many examples are encoded, of how many that were new.
    """
    return Lander(names, index, progress)
