"""The structure of a candidate's sampled records, as counts that statistics can work on.

Nothing here looks at a hash, and nothing is taken from the reference.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from layout import (
    CAUSES,
    DOMAINS,
    EVENT_FIELDS,
    FLOW,
    HORIZON,
    LANES,
    PLACES,
    READS,
    TURN,
    VARIANTS,
    WRITE,
)
from numpy.typing import NDArray

Reals = NDArray[np.float64]
MEASURES = ("reads", "writes", "influence", "flow")


@dataclass(frozen=True)
class Structure:
    """What happened at each lane in each turn of each sampled record.

    The measures are how often a lane was read and written (access), how many causal edges carried
    its value into another domain (influence), and how many other domains' information was written
    to it (flow).
    """

    activity: Reals  # [execution, variant, turn, domain, place, measure]
    final: Reals  # [execution, variant, domain, place]

    def total(self, measure: str) -> Reals:
        """Return one measure summed over turns: [execution, variant, domain, place]."""
        totals: Reals = self.activity[..., MEASURES.index(measure)].sum(axis=2)
        return totals


def structure_of(out: dict[str, Any]) -> Structure:
    """Count the edges in the sample of an output."""
    records = [record for item in out["sample"] for record in item["records"]]
    events = np.array([event for record in records for event in record["events"]], np.int64)
    events = events.reshape(-1, EVENT_FIELDS)
    owner = np.repeat(np.arange(len(records)), [len(record["events"]) for record in records])
    moment, reads, written = (owner, events[:, TURN]), events[:, READS].T, events[:, WRITE]
    crosses = (events[:, CAUSES].T > 0) & (reads // PLACES != written // PLACES)
    foreign = events[:, FLOW] & ~(1 << written // PLACES)
    inflow = ((foreign >> np.arange(DOMAINS)[:, None]) & 1).sum(axis=0)

    activity = np.zeros((len(records), 1 + HORIZON, LANES, len(MEASURES)))
    tallies = [(reads, 1), (written, 1), (reads, crosses), (written, inflow)]
    for measure, (lanes, amount) in enumerate(tallies):
        np.add.at(activity[..., measure], (*moment, lanes), amount)
    sample = (len(out["sample"]), len(VARIANTS))
    final = np.array([record["lanes"] for record in records], np.float64)
    return Structure(
        activity.reshape(*sample, 1 + HORIZON, DOMAINS, PLACES, len(MEASURES)),
        final.reshape(*sample, DOMAINS, PLACES),
    )


def standardised(table: Reals) -> Reals:
    """Give each column of [..., row, column] mean 0 and variance 1. A constant one becomes 0."""
    spread = table.std(axis=-2, keepdims=True)
    scaled: Reals = (table - table.mean(axis=-2, keepdims=True)) / np.where(
        spread > 1e-9, spread, 1
    )
    return scaled
