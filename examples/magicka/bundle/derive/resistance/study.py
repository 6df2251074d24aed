"""What the attacks see: each sampled record's inputs, beside what the candidate made of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import generators
import numpy as np
from arithmetic import Integers
from layout import DOMAINS, HORIZON, PLACES
from structure import Reals, structure_of

LANE_VALUES = 0x10000


@dataclass(frozen=True)
class Study:
    """Inputs and outcomes. The first two axes of each array are the execution and the variant."""

    initial: Reals  # [..., domain, place]
    coupling: Reals  # [..., domain, source]
    runes: Integers  # [..., position]
    activity: Reals  # [..., turn, domain, place, measure]
    change: Reals  # [..., domain, place]

    @cached_property
    def behaviour(self) -> Reals:
        """The features of each whole domain."""
        return self.behaviour_at(slice(None))

    def behaviour_at(self, places: slice) -> Reals:
        """Return six features of each domain, over some of its places: [..., domain, feature].

        They are its reads, writes, influence and inflow, its lateness (the turns in which it was
        read or written, added up) and its net change of state.
        """
        by_turn = self.activity[..., places, :].sum(axis=4)
        lateness = np.einsum("evtdm,t->evd", by_turn[..., :2], np.arange(1 + HORIZON))
        change = self.change[..., places].sum(axis=3)
        return np.concatenate([by_turn.sum(axis=2), np.stack([lateness, change], axis=3)], axis=3)


def study_of(seed: int, out: dict[str, Any]) -> Study:
    """Join an output's sample with the inputs that the generators give its executions."""
    structure = structure_of(out)
    variants = generators.variants(seed, np.array([item["execution"] for item in out["sample"]]))

    def inputs(field: str) -> Integers:
        return np.moveaxis(np.stack([getattr(cases, field) for cases in variants]), -1, 0)

    initial = inputs("lanes").reshape(-1, len(variants), DOMAINS, PLACES).astype(np.float64)
    # Lanes wrap, so a change is the shorter way round. A plain difference would be half explained
    # by the initial value even if the final value were pure noise.
    change = (structure.final - initial + LANE_VALUES // 2) % LANE_VALUES - LANE_VALUES // 2
    coupling = inputs("coupling").astype(np.float64)
    return Study(initial, coupling, inputs("runes"), structure.activity, change)
