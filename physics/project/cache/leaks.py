"""What the cache knows of the state that a suite's tests leak, and of the code that may use it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from physics.core.encoding import Json


class Stretch(NamedTuple):
    """Some tests that ran one after another, with no look for leaked state between them."""

    tests: Sequence[str]
    leaks: Mapping[str, str]
    """Each place whose state they changed has a digest of the change."""


@dataclass
class KnownLeaks:
    """The stretches of a suite, and what each leaks when all of them run in the written order."""

    stretch_of: dict[str, int] = field(default_factory=dict)
    """Each test has the number of its stretch."""
    by_stretch: dict[int, dict[str, str]] = field(default_factory=dict)
    """Only the stretches that leak are here."""
    mentions: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """Each file has what `DependencyAnalysis.mentions` gives for the places' words, if anything."""

    @classmethod
    def of(cls, stretches: Sequence[Stretch]) -> Self:
        """Return what a run of the whole suite in its written order shows, with no mentions yet."""
        numbered = list(enumerate(stretches))
        return cls(
            {name: number for number, stretch in numbered for name in stretch.tests},
            {number: dict(stretch.leaks) for number, stretch in numbered if stretch.leaks},
        )

    def words(self) -> set[str]:
        """Return the words by which code could name the places of the leaks."""
        places = {place for leaks in self.by_stretch.values() for place in leaks}
        return {word for place in places for word in words_of(place)}

    def by_place(self) -> dict[str, dict[int, str]]:
        """Return the stretches that change each place, with the digest of each one's change."""
        found = defaultdict[str, dict[int, str]](dict)
        for number, leaks in self.by_stretch.items():
            for place, digest in leaks.items():
                found[place][number] = digest
        return dict(found)

    def tests_in(self, numbers: Iterable[int]) -> set[str]:
        """Return the tests of some stretches."""
        wanted = set(numbers)
        return {name for name, number in self.stretch_of.items() if number in wanted}

    def to_json(self) -> Json:
        """Return the form in which the index keeps this."""
        return [self.stretch_of, list(map(list, self.by_stretch.items())), self.mentions]

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Read back what `to_json` returned."""
        stretch_of, by_stretch, mentions = value
        return cls(stretch_of, dict(by_stretch), mentions)


def words_of(place: str) -> tuple[str, ...]:
    """Return the words by which code could name a place. One outside the project has none."""
    return tuple(re.findall(r"\w+", place.partition(":")[2]))
