"""land: map a caller's text onto the vocabulary."""

from physics.data.bundle import Names
from physics.data.results import Instance
from physics.landing import Lander, lander_for

UNLANDED: tuple[Instance, ...] = ()
"""An outcome, not an error: the text means nothing that has a name yet."""


def land(text: str, names: Names, *, lander: Lander | None = None) -> tuple[Instance, ...]:
    """The instances that the text means, or `UNLANDED`.

    `lander` is one made for these names. Without it one is fitted, and nothing is kept.
    """
    (instances,) = (lander or lander_for(names, index=None)).land_all([text])
    return instances or UNLANDED
