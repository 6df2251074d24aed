"""Sorting many texts into groups that share their words. It needs no extra."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from math import log

from physics.landing.words import FUNCTION_WORDS, shapes_of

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
    holders: dict[str, set[int]] = defaultdict(set)
    """Of each stem, those that are in no group yet."""
    for number, stems in enumerate(ordered):
        for stem in stems:
            holders[stem].add(number)
    groups: list[list[int]] = []
    for leader, stems in enumerate(ordered):
        if leader not in holders[stems[0]]:
            continue
        members = _like(stems, holders, ordered) if len(groups) < MOST_LEADERS else [leader]
        for member in members:
            for stem in ordered[member]:
                holders[stem].remove(member)
        groups.append(members)
    return groups


def _like(
    stems: Sequence[str], holders: Mapping[str, set[int]], ordered: Sequence[tuple[str, ...]]
) -> list[int]:
    """Each has more than `least` of the stems, so that many of the commonest find no more."""
    least = ALIKE**2 * len(stems)
    commonest = sorted((holders[stem] for stem in stems), key=len, reverse=True)
    shared = Counter(chain.from_iterable(commonest[int(least) :]))
    for its in commonest[: int(least)]:
        shared.update(shared.keys() & its)
    return sorted(n for n, count in shared.items() if count**2 > least * len(ordered[n]))
