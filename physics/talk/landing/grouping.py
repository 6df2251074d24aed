"""Sort many texts into groups that share their words, without an encoder."""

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
"""This bounds the work on texts that are all unlike.

Those left over are the least typical, and are grouped only with texts that have the very same
stems.
"""

_STOP_WORDS = FUNCTION_WORDS | {*shapes_of("1")}


def group(texts: Sequence[str]) -> list[list[int]]:
    """Group the positions of texts by their shared word stems, with each group's leader first.

    The most typical text that is left leads a group, and takes all those left that are like it.
    Members are like their leader, so a group cannot drift along a chain.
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
    """Return the sorted stems of a text's content words, or of all its words if it has none."""
    words = shapes_of(text)
    content = [word for word in words if word not in _STOP_WORDS] or words or [text]
    return tuple(sorted({word.removesuffix("s")[:STEM_LETTERS] for word in content}))


def _follow_leaders(ordered: Sequence[tuple[str, ...]]) -> list[list[int]]:
    """Group the positions of sets of stems: each ungrouped set in turn collects those like it."""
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
            candidates = np.concatenate([holders[stem] for stem in stems])
            others, shared = np.unique(candidates, return_counts=True)
            members = others[shared**2 > ALIKE**2 * len(stems) * sizes[others]].tolist()
        is_free[members] = False
        groups.append(members)
    return groups
