"""The gate `causal-depth`: no execution is flat, and chains of cause cross several domains."""

from statistics import mean
from typing import Any, NamedTuple

from layout import CAUSES, HORIZON, PLACES, SCHEDULER, TURN, WRITE

# The generator rejects programs that would fall short of these, so one miss is a fault.
FEWEST_DOMAINS_CAST = 3
FEWEST_CROSSINGS = 1
# One crossing is a single edge. A chain needs two, so the typical execution must have as many.
LEAST_MEAN_CROSSINGS = 2.0


class Depth(NamedTuple):
    """How deep one record is."""

    domains_cast: int  # Domains written in turn 0.
    crossings: int  # The most changes of domain along one chain of causal edges.
    reach_turns: int  # The most turns that one temporal edge spans.


def depth_of(events: list[list[int]]) -> Depth:
    """Follow the edges of one record. An edge counts only if it comes from an earlier event."""
    domains = [event[WRITE] // PLACES for event in events]
    crossings: list[int] = []
    reach_turns = 0
    for index, event in enumerate(events):
        causes = [number - 1 for number in event[CAUSES] if 0 < number <= index]
        chains = [crossings[cause] + (domains[cause] != domains[index]) for cause in causes]
        crossings.append(max(chains, default=0))
        if 0 < event[SCHEDULER] <= index:
            reach_turns = max(reach_turns, event[TURN] - events[event[SCHEDULER] - 1][TURN])
    cast = {domain for domain, event in zip(domains, events, strict=True) if event[TURN] == 0}
    return Depth(len(cast), max(crossings, default=0), reach_turns)


def measure(out: dict[str, Any]) -> dict[str, float]:
    """Sum up the depth of the sampled base records. A perturbed program is allowed to be flat."""
    depths = [depth_of(item["records"][0]["events"]) for item in out["sample"]]
    return {
        "fewest domains written by a cast": min(depth.domains_cast for depth in depths),
        "fewest crossings in a longest chain": min(depth.crossings for depth in depths),
        "mean crossings in a longest chain": mean(depth.crossings for depth in depths),
        "fewest turns reached by a cast": min(depth.reach_turns for depth in depths),
    }


def faults(out: dict[str, Any]) -> list[str]:
    """List the measures of depth that fall short."""
    floors = (FEWEST_DOMAINS_CAST, FEWEST_CROSSINGS, LEAST_MEAN_CROSSINGS, HORIZON)
    return [
        f"{name}: {value:.3g}, under {floor:g}"
        for (name, value), floor in zip(measure(out).items(), floors, strict=True)
        if value < floor
    ]
