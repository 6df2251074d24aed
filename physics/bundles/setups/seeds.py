"""One setup as many: the same under each of some seeds."""

import re
from collections import defaultdict
from collections.abc import Sequence

from physics.core.encoding import decode, encode
from physics.core.errors import Refusal
from physics.core.scenario import SEED, Frame, Label, Scenario, ad_hoc

MOST_SETUPS = 1_000_000


def read_seeds(text: str) -> range:
    """`1:1000` includes both its ends, and `7` is one seed."""
    match = re.fullmatch(r"\s*([0-9]{1,15})\s*(?::\s*([0-9]{1,15})\s*)?", text)
    if not match or not (seeds := range(int(match[1]), int(match[2] or match[1]) + 1)):
        cause = f"{text!r:.60} is no range of seeds."
        raise Refusal(cause, "Write the first and the last, as in 1:1000; or one, as in 7.")
    return seeds


def seeded(setups: Sequence[bytes], seeds: Sequence[int]) -> list[bytes]:
    """Each setup under each seed. A seed that it had is replaced."""
    unseeded = dict.fromkeys(encode(decode(setup) | {SEED: None}) for setup in setups)
    _require_few(len(unseeded), seeds)
    return [encode(setup | {SEED: seed}) for setup in map(decode, unseeded) for seed in seeds]


def reseeded(scenarios: Sequence[Scenario], seeds: Sequence[int]) -> list[Scenario]:
    """Those scenarios that have a seed, as setups under other seeds. They keep their tags."""
    tags: defaultdict[tuple[Frame, bytes], set[str]] = defaultdict(set)
    for scenario in scenarios:
        if SEED in (setup := decode(scenario.setup)):
            tags[scenario.frame, encode(setup | {SEED: None})].update(scenario.tags)
    if not tags:
        cause = f"None of these scenarios has the key {SEED!r} in its setup."
        raise Refusal(cause, "Name the setups to seed with --setups FILE, or a --world.")
    _require_few(len(tags), seeds)
    return [
        subject
        for (frame, setup), its_tags in tags.items()
        for subject in ad_hoc(seeded([setup], seeds), frame, Label.tagged([*its_tags]))
    ]


def _require_few(setups: int, seeds: Sequence[int]) -> None:
    if setups * len(seeds) > MOST_SETUPS:
        cause = f"These seeds make {setups * len(seeds):,} setups; the limit is {MOST_SETUPS:,}."
        raise Refusal(cause, "Take the seeds a part at a time.")
    if not seeds or not all(type(seed) is int for seed in seeds):
        raise Refusal("Seeds are one or more whole numbers.", "Give a range, as in range(1, 1001).")
