"""The programs that are worth varying: each was the shortest to do something near the change."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from physics.runners.pytest.differences.comparing import is_misuse
from physics.runners.pytest.differences.programs import Program, size
from physics.runners.pytest.differences.sides import Pair, Places, Run

_WEIGHTS = {-1: 12.0, 0: 4.0, 1: 1.0}
"""A feature counts for so much at each distance from the change, where -1 is a changed line."""

_FAR, _COMPUTED_OTHERWISE = 0.3, 3
"""A feature farther away counts for so much, and one where the sides disagreed so much more."""


class Entry(NamedTuple):
    """A program, with what varying it needs to know of its run."""

    program: Program
    kinds: Mapping[str, str]
    busy: frozenset[str]
    """These statements ran code near the change."""
    compared: Sequence[tuple[Any, Any]]
    parts: Sequence[tuple[str, str]]
    """Each part of its objects has its expression and its value as text."""
    calls: int
    """The test's program that it comes from made about this many calls."""


class Corpus:
    """Keeps the shortest program for each feature, and chooses which to vary next.

    A feature is something that a probe saw: a block that ran, or a sort of value at some place.
    """

    def __init__(self, random: Random, base: Places, new: Places) -> None:
        """Take the generator for choices, and the probes of both sides."""
        self._random = random
        self._places = base, new
        self._holders: dict[Hashable, Entry] = {}
        self._weights: dict[Hashable, float] = {}
        self._seeds: list[Entry] = []
        self._seed_weights: list[float] = []

    def __bool__(self) -> bool:
        """Return whether any program is worth varying."""
        return bool(self._holders or self._seeds)

    def consider(
        self, program: Program, pair: Pair, calls: int, weight_as_a_seed: float = 0
    ) -> None:
        """Keep a program if it has a new feature, or has a known one in less space.

        A seed is also kept for its own sake, and counts for more if it came near the change.
        """
        if pair.base.is_refused or pair.base.is_late or pair.new.is_late:
            return
        if not weight_as_a_seed and any(map(is_misuse, pair.base.outcomes)):
            return
        entry, length, nearest = None, size(program), weight_as_a_seed
        for feature, weight in self._features(pair):
            holder = self._holders.get(feature)
            nearest = max(nearest, weight)
            if holder is None or (length + 20 < size(holder.program) and holder is not entry):
                self._holders[feature] = entry = entry or _entry(program, pair, calls)
                self._weights.setdefault(feature, weight)
        if weight_as_a_seed:
            self._seeds.append(entry or _entry(program, pair, calls))
            self._seed_weights.append(nearest**2 / (20 + calls / 100))

    def choose(self, count: int) -> list[Entry]:
        """Return some entries to vary. A feature counts for less each time that it is chosen."""
        from_seeds = count if not self._holders else count // 4 if self._seeds else 0
        entries = (
            self._random.choices(self._seeds, self._seed_weights, k=from_seeds)
            if from_seeds
            else []
        )
        if count > from_seeds:
            features, weights = list(self._weights), list(self._weights.values())
            for feature in self._random.choices(features, weights, k=count - from_seeds):
                self._weights[feature] *= 0.985
                entries.append(self._holders[feature])
        return entries

    def _features(self, pair: Pair) -> Iterator[tuple[Hashable, float]]:
        """Yield the features of a program's runs, each with its weight."""
        has_disagreed = pair.base.computed != pair.new.computed
        for side, (run, places) in enumerate(zip(pair, self._places, strict=True)):
            seen = [(probe, min(count, 3)) for probe, count in run.counts.items()]
            for probe, what in (*seen, *sorted(run.sorts)):
                distance = places.distances[probe]
                if distance > 0 and not side:
                    continue  # The sides are alike there.
                weight = _WEIGHTS.get(distance, _FAR)
                yield (side, probe, what), weight
                if has_disagreed and distance < 0:
                    yield (side, probe, what, True), weight * _COMPUTED_OTHERWISE
        if pair.new.steps:
            nearest = min(self._places[1].distances[probe] for probe in pair.new.counts or [0])
            for kind in pair.new.kinds.values():
                if kind.endswith("()"):
                    yield (kind, nearest, has_disagreed), _WEIGHTS.get(nearest, _FAR) / 2


def _entry(program: Program, pair: Pair, calls: int) -> Entry:
    """Return the entry for a program, less any statements that were misuse."""
    new: Run = pair.new
    busy = frozenset(one for one, is_busy in zip(program, new.busy, strict=False) if is_busy)
    outcomes = zip(program, pair.base.outcomes, strict=False)
    sound = tuple(statement for statement, outcome in outcomes if not is_misuse(outcome))
    compared = list(dict.fromkeys([*new.compared, *pair.base.compared]))
    parts = [(part, text) for part, text in new.views.items() if part[0] == "v" and "(" not in part]
    return Entry(sound, new.kinds, busy, compared, parts, calls)
