"""land: map a caller's text onto the vocabulary."""

from collections.abc import Sequence
from typing import Protocol

from physics.core.bundle import Names
from physics.core.results import Instance

UNLANDED: tuple[Instance, ...] = ()
"""An outcome, not an error: the text means nothing that has a name yet."""


class Lander(Protocol):
    """A matcher that has been fitted to some names."""

    names: Names

    def land_all(self, texts: Sequence[str]) -> list[tuple[Instance, ...]]:
        """Return the instances that each text means."""


def land(text: str, names: Names, *, lander: Lander) -> tuple[Instance, ...]:
    """Return the instances that the text means, or `UNLANDED`."""
    assert lander.names == names, "The lander was fitted to other names."
    (instances,) = lander.land_all([text])
    return instances or UNLANDED
