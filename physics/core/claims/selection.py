"""Which claims select a scenario, as far as that is known without running any of their code."""

from collections.abc import Sequence

from physics.core.bundle import Claim
from physics.core.encoding import Json
from physics.core.scenario import Frame, Label, Scenario

SELECTED, UNLESS = 1, 2
"""A mask has these two bits for each claim.

UNLESS means that the scenario is excepted if the `when` of the claim's `except` is true.
"""


def bits_of(mask: int, number: int) -> int:
    """Return the two bits that a scenario's mask holds for the claim at this position."""
    return mask >> 2 * number & 3


class Selection:
    """The claims that select each scenario by its tags, world, class and id.

    A claim selects a scenario if it does so under any one of its labels. So minting a scenario
    again with another tag can add to the claims that watch it, and never removes one.
    """

    def __init__(self, claims: Sequence[Claim]) -> None:
        """Take the claims, whose order gives the positions of their bits in each mask."""
        self._watches = [claim.watches for claim in claims]
        selectors = [*self._watches, *(watches.get("except", {}) for watches in self._watches)]
        self._named = tuple(
            prefix for selector in selectors for prefix in selector.get("scenario", ())
        )
        self._is_uniform = all(selector.keys() <= {"when", "except"} for selector in selectors)
        self._masks: dict[tuple[int, int], tuple[int, Scenario]] = {}

    def mask(self, scenario: Scenario) -> int:
        """Return an integer that holds the selection bits of every claim for one scenario."""
        if self._named and scenario.id.startswith(self._named):
            return self._compute(scenario)
        # The scenarios of one mint share these two objects. The cache keeps one such scenario
        # alive, so that Python cannot reuse the objects' ids.
        key = id(scenario.frame), id(scenario.labels)
        if key not in self._masks:
            self._masks[key] = self._compute(scenario), scenario
        return self._masks[key][0]

    def masks(self, scenarios: Sequence[Scenario]) -> list[int]:
        """Return the mask of each scenario, in order."""
        if self._is_uniform:
            return [self.mask(scenarios[0])] * len(scenarios) if scenarios else []
        return list(map(self.mask, scenarios))

    def _compute(self, scenario: Scenario) -> int:
        """Compute a scenario's mask, without using the cache."""
        mask = 0
        for number, watches in enumerate(self._watches):
            options = {_bits(watches, scenario, label) for label in scenario.labels}
            mask |= (SELECTED if SELECTED in options else max(options)) << 2 * number
        return mask


def _bits(watches: Json, scenario: Scenario, label: Label) -> int:
    """Return the bits `SELECTED` and `UNLESS` that a claim's `watches` give a labelled scenario."""
    if not _matches(watches, scenario.id, scenario.frame, label):
        return 0
    exception = watches.get("except")
    if exception and _matches(exception, scenario.id, scenario.frame, label):
        return SELECTED | UNLESS if "when" in exception else 0
    return SELECTED


def _matches(selector: Json, identity: str, frame: Frame, label: Label) -> bool:
    """Return whether a scenario matches every key of a selector. A list matches by any item."""
    return (
        ("tag" not in selector or not set(label.tags).isdisjoint(selector["tag"]))
        and ("world" not in selector or frame.world in selector["world"])
        and ("class" not in selector or label.cls in selector["class"])
        and ("scenario" not in selector or identity.startswith(tuple(selector["scenario"])))
    )
