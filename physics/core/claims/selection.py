"""Which claims select a scenario, as far as that is known without running any of their code."""

from collections.abc import Sequence

from physics.core.bundle import Claim
from physics.core.encoding import Json
from physics.core.scenario import Frame, Label, Scenario

SELECTED, UNLESS = 1, 2
"""Two bits for each claim. UNLESS: it is excepted here if the `when` of its `except` is true."""


def bits_of(mask: int, number: int) -> int:
    return mask >> 2 * number & 3


class Selection:
    """A claim selects a scenario if it does so under any one of its mintings.

    So a later minting with another tag can add to a scenario's watchers, and never remove one.
    """

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._watches = [claim.watches for claim in claims]
        selectors = [s for watches in self._watches for s in (watches, watches.get("except", {}))]
        self._named = tuple(prefix for s in selectors for prefix in s.get("scenario", ()))
        self._the_same_for_all = all(s.keys() <= {"when", "except"} for s in selectors)
        self._masks: dict[tuple[int, int], tuple[int, Scenario]] = {}

    def mask(self, scenario: Scenario) -> int:
        if self._named and scenario.id.startswith(self._named):
            return self._compute(scenario)
        # Scenarios of one minting share these two objects. Keeping one keeps their ids unique.
        key = id(scenario.frame), id(scenario.labels)
        if key not in self._masks:
            self._masks[key] = self._compute(scenario), scenario
        return self._masks[key][0]

    def masks(self, scenarios: Sequence[Scenario]) -> list[int]:
        if self._the_same_for_all:
            return [self.mask(scenarios[0])] * len(scenarios) if scenarios else []
        return list(map(self.mask, scenarios))

    def _compute(self, scenario: Scenario) -> int:
        mask = 0
        for number, watches in enumerate(self._watches):
            options = {_bits(watches, scenario, label) for label in scenario.labels}
            mask |= (SELECTED if SELECTED in options else max(options)) << 2 * number
        return mask


def _bits(watches: Json, scenario: Scenario, label: Label) -> int:
    if not _matches(watches, scenario.id, scenario.frame, label):
        return 0
    exception = watches.get("except")
    if exception and _matches(exception, scenario.id, scenario.frame, label):
        return SELECTED | UNLESS if "when" in exception else 0
    return SELECTED


def _matches(selector: Json, identity: str, frame: Frame, label: Label) -> bool:
    """Every key must match, and a list matches by any of its items."""
    return (
        ("tag" not in selector or not set(label.tags).isdisjoint(selector["tag"]))
        and ("world" not in selector or frame.world in selector["world"])
        and ("class" not in selector or label.cls in selector["class"])
        and ("scenario" not in selector or identity.startswith(tuple(selector["scenario"])))
    )
