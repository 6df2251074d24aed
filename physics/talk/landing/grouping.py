"""Sorting many texts into groups that share their words. It needs no encoder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log

import numpy as np

from physics.talk.landing.words import FUNCTION_WORDS, shapes_of

ALIKE = 0.5
"""Two sets of stems belong together above this cosine, at which half of each is shared."""

STEM_LETTERS = 6
"""Words that start alike this far are taken for one, as `delivery` and `delivered` are."""

MOST_LEADERS = 20_000
"""Bounds the work on texts that are all unlike. Those left over are the least typical, and are
grouped only with texts that have the very same stems."""

_UNTELLING = FUNCTION_WORDS | {*shapes_of("1")}


def group(texts: Sequence[str]) -> list[list[int]]:
    """The position of every text, each in one group.

    The most typical text that is left leads a group, and takes all those left that are like it.
    Members are like their leader, so a group cannot drift along a chain. It comes first.
    """
    positions: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, text in enumerate(texts):
        positions[_stems(text)].append(position)
    frequency = Counter(stem for stems, same in positions.items() for stem in stems * len(same))
    typical = {stems: sum(log(frequency[s]) for s in stems) / len(stems) for stems in positions}
    ordered = sorted(positions, key=lambda stems: (-typical[stems], stems))
    return [
        [position for member in members for position in positions[ordered[member]]]
        for members in _follow_leaders(ordered)
    ]


def _stems(text: str) -> tuple[str, ...]:
    words = shapes_of(text)
    telling = [word for word in words if word not in _UNTELLING] or words or [text]
    return tuple(sorted({word.removesuffix("s")[:STEM_LETTERS] for word in telling}))


def _follow_leaders(ordered: Sequence[tuple[str, ...]]) -> list[list[int]]:
    lists: dict[str, list[int]] = defaultdict(list)
    for number, stems in enumerate(ordered):
        for stem in stems:
            lists[stem].append(number)
    holders = {stem: np.array(numbers, np.int32) for stem, numbers in lists.items()}
    sizes = np.array([len(stems) for stems in ordered])
    is_free = np.ones(len(ordered), bool)
    groups: list[list[int]] = []
    for leader, stems in enumerate(ordered):
        if not is_free[leader]:
            continue
        members = [leader]
        if len(groups) < MOST_LEADERS:
            for stem in stems:
                holders[stem] = holders[stem][is_free[holders[stem]]]
            met = np.concatenate([holders[stem] for stem in stems])
            others, shared = np.unique(met, return_counts=True)
            members = others[shared**2 > ALIKE**2 * len(stems) * sizes[others]].tolist()
        is_free[members] = False
        groups.append(members)
    return groups
