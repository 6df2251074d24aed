"""land: say which intents a caller's text means, or that it means none."""

from collections.abc import Sequence
from typing import Protocol

from physics.core.bundle import Names
from physics.core.results import Instance

UNLANDED: tuple[Instance, ...] = ()
"""The text means nothing that has a name yet. This is an outcome, and not an error."""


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
