"""How well each intent accounts for a text.

A text is written as a weighted sum of its nearest examples, by kernel ridge regression. The weights
of an intent's examples add up to nearly 1 amid them, are split where two intents meet, and are near
0 far from all. But a near miss has no rival to split them with. So an intent's *support* is that
sum times the text's cosine to the intent's mean, which is lower at its edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from physics.talk.landing.encoder import LENGTH, Embedding
from physics.talk.landing.spelling import Real, Spelling, Whole, products_among

NEIGHBOURS = 80
"""Examples further off get little weight, and the work grows with the cube of this."""

NEIGHBOURS_OF_A_CLOSE_CALL = 300

RIDGE = 0.1
"""Keeps examples that are nearly the same from getting large weights of opposite signs."""

SPELLING_SHARE = 0.3
"""Beside an encoder, spelling still tells apart names and terms that the encoder never met."""

SPELLING_SHARE_OF_A_MEAN = 0.15

Numbers: TypeAlias = NDArray[np.floating]


class Likeness(NamedTuple):
    """Cosines in spelling, and in meaning if there is an encoder."""

    spelling: Numbers
    meaning: Numbers | None

    def sharp(self) -> Numbers:
        """The regression's kernel, in which only what is near counts."""
        if self.meaning is None:
            return self.spelling**2
        return SPELLING_SHARE * self.spelling + (1 - SPELLING_SHARE) * self.meaning**2

    def plain(self) -> Numbers:
        """Itself a cosine, so it adds up over an intent's examples to that with their mean."""
        if self.meaning is None:
            return self.spelling
        share = SPELLING_SHARE_OF_A_MEAN
        return share * self.spelling + (1 - share) * self.meaning


@dataclass(frozen=True)
class Matcher:
    labels: Whole
    """For each example, the number of its intent, in order."""
    spelling: Spelling
    embeddings: Real | None
    masses: Numbers
    """The plain likeness, summed over pairs of examples: of each intent, and last of them all."""

    @classmethod
    def fit(
        cls, examples: Sequence[str], labels: Sequence[int], embeddings: Sequence[Embedding] | None
    ) -> Self:
        numbers = np.array(labels, np.int32)
        spelling, matrix, in_meaning = Spelling.of(examples, numbers), None, None
        if embeddings is not None:
            matrix = np.array(embeddings, np.float32)
            sums = np.add.reduceat(matrix, np.unique(numbers, return_index=True)[1], dtype=float)
            in_meaning = (np.vstack([sums, sums.sum(axis=0)]) ** 2).sum(axis=1) / LENGTH**2
        masses = Likeness(spelling.masses(numbers), in_meaning).plain()
        return cls(numbers, spelling, matrix, masses)

    def likeness(self, text: str, embedding: Embedding | None) -> Likeness:
        """To every example."""
        if self.embeddings is None or embedding is None:
            return Likeness(self.spelling.to_each(text), None)
        products = np.vecdot(self.embeddings, embedding.astype(np.float32))
        return Likeness(self.spelling.to_each(text), products / LENGTH**2)

    def support(
        self,
        likeness: Likeness,
        neighbours: int = NEIGHBOURS,
        *,
        without_example: int | None = None,
        without_intent: int | None = None,
    ) -> Numbers:
        """That of each intent. The text may be an example, tried without itself or its intent."""
        intents = self.spelling.intents
        sums, masses = np.bincount(self.labels, likeness.plain()), self.masses[:intents].copy()
        meaning = None if likeness.meaning is None else likeness.meaning.clip(min=0)
        sharp, known = Likeness(likeness.spelling, meaning).sharp(), self.labels != without_intent
        if without_example is not None:
            own, known[without_example] = self.labels[without_example], False
            masses[own] -= 2 * sums[own] - 1  # its row and its column, which meet at a 1
            sums[own] -= 1
        near = np.flatnonzero(known)[_greatest(sharp[known], neighbours)]
        system = self._among(near).sharp() + RIDGE * np.eye(len(near))
        weights = np.bincount(self.labels[near], np.linalg.solve(system, sharp[near]), intents)
        return np.asarray(weights.clip(min=0) * sums.clip(min=0) / np.sqrt(masses))

    def usual_likeness(self) -> tuple[float, float]:
        """The mean between two examples of different intents, and between two of one intent."""
        counts = np.bincount(self.labels)
        together, pairs, total = self.masses[:-1].sum(), (counts**2).sum(), counts.sum()
        between = (self.masses[-1] - together) / max(1, total**2 - pairs)
        within = (together - total) / max(1, pairs - total)
        return float(between), float(within)

    def _among(self, examples: NDArray[np.integer]) -> Likeness:
        if self.embeddings is None:
            return Likeness(self.spelling.among(examples), None)
        products = products_among(self.embeddings[examples])
        return Likeness(self.spelling.among(examples), products / LENGTH**2)


def _greatest(values: Numbers, most: int) -> NDArray[np.intp]:
    """Their positions. Ties go to the first, and not as the processor's own sort would have it."""
    count = min(most, len(values))
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


MOST_TRIED = 500
"""Examples, spread evenly over the intents."""

SHARE_OF_USUAL = 0.25
"""The bar is at least this share of the support that three in four examples reach. That refuses
what is far from all intents, even if there is only one, and so none to leave out."""

MOST_GIVEN_UP = 1 / 30
"""The bar is not raised further than would refuse this share of the examples that land well."""

BLUR = 0.04
"""Each trial counts as a smooth step this wide, so that no single one decides the bar."""

CHANCE = 0.005
"""The support that an unrelated text often gets. The bar is never lower."""

UNCALIBRATED = 0.06
"""The bar while no intent has two examples, so that none can be tried."""


def bar_for(matcher: Matcher, examples: Sequence[str], testable: Sequence[int]) -> float:
    """`testable` are the positions of the examples whose intent has another."""
    if not (count := min(len(testable), MOST_TRIED)):
        return UNCALIBRATED
    reached, right, strayed = [], [], []
    for n in (testable[step * len(testable) // count] for step in range(count)):
        embedding = None if matcher.embeddings is None else matcher.embeddings[n].astype(np.int16)
        likeness, own = matcher.likeness(examples[n], embedding), matcher.labels[n]
        support = matcher.support(likeness, without_example=n)
        reached.append(support.max())
        if support.argmax() == own:
            right.append(support[own])
        if matcher.spelling.intents > 1:
            strayed.append(matcher.support(likeness, without_intent=own).max())
    least = max(CHANCE, SHARE_OF_USUAL * float(np.quantile(reached, 0.25)))
    if not (right and strayed) or (most := float(np.quantile(right, MOST_GIVEN_UP))) <= least:
        return least
    # In a narrow domain, what nobody foresaw is mostly near misses. In a broad one it is far off.
    between, within = matcher.usual_likeness()
    worth = (between / within) ** 2 if min(between, within) > 0 else 0
    bars, width = np.linspace(least, most, 200), BLUR * np.sqrt(np.median(right))
    lost, caught = (_below(bars, evaluations, width) / count for evaluations in (right, strayed))
    return float(bars[np.argmin(lost - worth * caught)])


def _below(bars: Numbers, supports: Sequence[float], width: float) -> Numbers:
    """How many are under each bar. Supports crowd near 0, and their roots are spread evenly."""
    gaps = np.sqrt(bars)[:, None] - np.sqrt(supports)
    return np.asarray((1 + np.tanh(gaps / (2 * width))).sum(axis=1) / 2)
