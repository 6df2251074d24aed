"""Turn one setup into many, by repeating it with each of some seeds."""

import re
from collections import defaultdict
from collections.abc import Sequence

from physics.core.encoding import decode, encode
from physics.core.errors import Refusal
from physics.core.scenario import SEED, Frame, Label, Scenario, ad_hoc

MOST_SETUPS = 1_000_000


def read_seeds(text: str) -> range:
    """Parse a range of seeds such as `1:1000`, with both ends, or one seed such as `7`."""
    match = re.fullmatch(r"\s*([0-9]{1,15})\s*(?::\s*([0-9]{1,15})\s*)?", text)
    if not match or not (seeds := range(int(match[1]), int(match[2] or match[1]) + 1)):
        cause = f"{text!r:.60} is no range of seeds."
        raise Refusal(cause, "Write the first and the last, as in 1:1000; or one, as in 7.")
    return seeds


def with_seeds(setups: Sequence[bytes], seeds: Sequence[int]) -> list[bytes]:
    """Return each setup once with each seed. A seed that it already had is replaced."""
    unseeded = dict.fromkeys(encode(decode(setup) | {SEED: None}) for setup in setups)
    _check_seeds(len(unseeded), seeds)
    return [encode(setup | {SEED: seed}) for setup in map(decode, unseeded) for seed in seeds]


def reseed_scenarios(scenarios: Sequence[Scenario], seeds: Sequence[int]) -> list[Scenario]:
    """Return the scenarios that have a seed as new setups with these seeds, keeping their tags.

    Scenarios with no `seed` key are left out. Refuse if none has one.
    """
    tags: defaultdict[tuple[Frame, bytes], set[str]] = defaultdict(set)
    for scenario in scenarios:
        if SEED in (setup := decode(scenario.setup)):
            tags[scenario.frame, encode(setup | {SEED: None})].update(scenario.tags)
    if not tags:
        cause = f"None of these scenarios has the key {SEED!r} in its setup."
        raise Refusal(cause, "Name the setups to seed with --setups FILE, or a --world.")
    _check_seeds(len(tags), seeds)
    return [
        scenario
        for (frame, setup), setup_tags in tags.items()
        for scenario in ad_hoc(with_seeds([setup], seeds), frame, Label.tagged([*setup_tags]))
    ]


def _check_seeds(setups: int, seeds: Sequence[int]) -> None:
    """Refuse seeds that are not whole numbers, or that would make too many setups."""
    if setups * len(seeds) > MOST_SETUPS:
        cause = f"These seeds make {setups * len(seeds):,} setups; the limit is {MOST_SETUPS:,}."
        raise Refusal(cause, "Take the seeds a part at a time.")
    if not seeds or not all(type(seed) is int for seed in seeds):
        raise Refusal("Seeds are one or more whole numbers.", "Give a range, as in range(1, 1001).")
