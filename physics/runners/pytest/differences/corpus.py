"""The programs that are worth varying: each was the shortest to do something near the change."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from math import inf
from random import Random
from typing import Any, NamedTuple

from physics.runners.pytest.differences.comparing import is_misuse
from physics.runners.pytest.differences.programs import ODD, Program, size
from physics.runners.pytest.differences.sides import Pair, Places, Run

_WEIGHTS = {-1: 12.0, 0: 4.0, 1: 1.0}
"""A feature counts for so much at each distance from the change, where -1 is a changed line."""

_FAR, _DISAGREEMENT = 0.3, 40.0
"""A feature farther away counts for so much, and one in which the sides disagreed for so much."""

_SMALL = frozenset("01234")

SHORTER = 1.3
"""A program takes over a feature if its holder is so many times as long."""

NOISY, ODD_VALUE, FAILURE = 1000, 2500, 400
"""A program counts as so many characters longer if it depends on chance or the time, has a value
that nothing suggests, or fails somewhere. Varying such a program seldom leads anywhere."""


class Origin(NamedTuple):
    """What is known of the program that people wrote, from which another was varied."""

    calls: int = 0
    """It made about this many calls."""
    is_noisy: bool = False
    """This is true if two runs of it on the base computed different things."""


class Entry(NamedTuple):
    """A program, with what varying it needs to know of its run."""

    program: Program
    kinds: Mapping[str, str]
    busy: frozenset[str]
    """These statements came nearest to the change."""
    compared: Sequence[tuple[Any, Any]]
    parts: Sequence[tuple[str, str]]
    """Each part of its objects has its expression and its value as text."""
    origin: Origin = Origin()
    sites: frozenset[int] = frozenset()
    """It passed these probes at changed lines of the new source."""
    has_disagreed: bool = False
    """This is true if the sides computed different things, which more calls may bring to light."""
    focus: str = ""
    """If this is one of its statements, the next change is made there."""


class Corpus:
    """Keeps the shortest program for each feature, and chooses which to vary next.

    A feature is something that a probe saw: a block that ran, or a sort of value at some place.
    """

    def __init__(self, random: Random, base: Places, new: Places) -> None:
        """Take the generator for choices, and the probes of both sides."""
        self._random = random
        self._places = base, new
        self._holders: dict[Hashable, Entry] = {}
        self._lengths: dict[Hashable, int] = {}
        self._paths: dict[Hashable, int] = {}
        self._weights: dict[Hashable, float] = {}
        self._settled: set[int] = set()
        self._seeds: list[Entry] = []
        self._seed_weights: list[float] = []

    def __bool__(self) -> bool:
        """Return whether any program is worth varying."""
        return bool(self._holders or self._seeds)

    def consider(
        self, program: Program, pair: Pair, origin: Origin, weight_as_a_seed: float = 0
    ) -> None:
        """Keep a program if it has a new feature, or has a known one in less space.

        A seed is also kept for its own sake, and counts for more if it came near the change.
        """
        if pair.base.is_refused or pair.base.is_late or pair.new.is_late:
            return
        if not weight_as_a_seed and any(map(is_misuse, pair.base.outcomes)):
            return
        entry, nearest = None, weight_as_a_seed
        length = size(program) + origin.calls // 3 + NOISY * origin.is_noisy
        length += ODD_VALUE * any(ODD in one for one in program) + FAILURE * any(
            one.error for one in pair.base.outcomes
        )
        if not self._is_novel(pair, length) and not weight_as_a_seed:
            return
        for feature, weight in self._features(pair, origin):
            nearest = max(nearest, weight)
            if length * SHORTER < self._lengths.get(feature, inf):
                self._holders[feature] = entry = entry or _entry(
                    program, pair, origin, self._places[1]
                )
                self._lengths[feature] = length
                self._weights.setdefault(feature, weight)
        if weight_as_a_seed:
            self._seeds.append(entry or _entry(program, pair, origin, self._places[1]))
            self._seed_weights.append(min(nearest, _WEIGHTS[-1]) ** 2 / (300 + length))

    def _is_novel(self, pair: Pair, length: int) -> bool:
        """Return whether the probes saw something that they have not for so short a program."""
        base, new = pair
        seen = frozenset([*new.counts.items(), *new.sorts, *new.kinds.values()])
        path = seen, len(base.counts), len(base.sorts), pair.disagreements(), _sizes(new)
        is_novel = length * SHORTER < self._paths.get(path, inf)
        if is_novel:
            self._paths[path] = length
        return is_novel

    def settle(self, run: Run) -> None:
        """Turn away from the changed lines that a run reached, as found out or too slow."""
        self._settled.update(run.counts)

    def choose(self, count: int) -> list[Entry]:
        """Return some entries to vary. A feature counts for less each time that it is chosen."""
        random, entries = self._random, list[Entry]()
        if self._seeds:
            weights = list(map(self._discounted, self._seeds, self._seed_weights))
            entries += random.choices(
                self._seeds, weights, k=count * 2 // 5 if self._holders else count
            )
        if features := list(self._holders):
            weights = [
                self._discounted(
                    self._holders[one], self._weights[one] / (600 + self._lengths[one])
                )
                for one in features
            ]
            for feature in random.choices(features, weights, k=count - len(entries)):
                self._weights[feature] *= 0.985
                entries.append(self._holders[feature])
        return entries

    def _discounted(self, entry: Entry, weight: float) -> float:
        """Return an entry's weight, or far less if all of its changed lines are settled."""
        return weight / 8 if entry.sites and entry.sites <= self._settled else weight

    def _features(self, pair: Pair, origin: Origin) -> Iterator[tuple[Hashable, float]]:
        """Yield the features of a program's runs, each with its weight."""
        disagreements, nearest = pair.disagreements(), 9
        for side, (run, places) in enumerate(zip(pair, self._places, strict=True)):
            seen = [(probe, min(count, 3)) for probe, count in run.counts.items()]
            for probe, what in (*seen, *sorted(run.sorts)):
                distance = places.distances[probe]
                nearest = min(nearest, distance)
                if side or distance <= 0:  # Farther away, the sides are alike.
                    yield (side, probe, what), _WEIGHTS.get(distance, _FAR)
        if not pair.new.counts:
            return
        weight = _WEIGHTS.get(nearest, _FAR)
        states: list[Hashable] = [kind for kind in pair.new.kinds.values() if kind.endswith("()")]
        for state in [*states, _sizes(pair.new)]:
            yield (state, nearest), weight
            if disagreements and not origin.is_noisy:
                yield (state, disagreements), _DISAGREEMENT


def _sizes(run: Run) -> frozenset[str]:
    """Return the small lengths that a run's objects ended with."""
    return frozenset(
        text for part, text in run.views.items() if part[:4] == "len(" and text in _SMALL
    )


def _entry(program: Program, pair: Pair, origin: Origin, places: Places) -> Entry:
    """Return the entry for a program, less any statements that were misuse."""
    new: Run = pair.new
    nearest = max(new.nearness, default=0) or None
    busy = frozenset(
        one for one, near in zip(program, new.nearness, strict=False) if near == nearest
    )
    outcomes = zip(program, pair.base.outcomes, strict=False)
    sound = tuple(statement for statement, outcome in outcomes if not is_misuse(outcome))
    compared = list(dict.fromkeys([*new.compared, *pair.base.compared]))
    parts = [(part, text) for part, text in new.views.items() if part[0] == "v" and "(" not in part]
    has_disagreed = bool(pair.disagreements()) and not origin.is_noisy
    sites = frozenset(places.sites.keys() & new.counts.keys())
    return Entry(sound, new.kinds, busy, compared, parts, origin, sites, has_disagreed)
