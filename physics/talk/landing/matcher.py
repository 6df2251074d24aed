"""Score how well each intent accounts for a text, and calibrate the score at which it lands.

A text is written as a weighted sum of its nearest examples, by kernel ridge regression. The weights
of an intent's examples add up to nearly 1 amid them, are split where two intents meet, and are near
0 far from all. But a near miss has no rival to split them with. So an intent's *support* is that
sum times the text's cosine to the intent's mean, which is lower at its edge.

A text lands if its best support reaches a *threshold*. That is calibrated by scoring each example
twice: without itself, as a text that should land, and without its intent, as one that should not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from physics.talk.landing.encoder import LENGTH, Embedding
from physics.talk.landing.spelling import Floats, Integers, Spelling, products_among

NEIGHBOURS = 80
"""Examples further off get little weight, and the work grows with the cube of this."""

NEIGHBOURS_OF_A_CLOSE_CALL = 300

RIDGE = 0.1
"""This keeps examples that are nearly the same from getting large weights of opposite signs."""

SPELLING_SHARE = 0.3
"""Even with an encoder, spelling tells apart names and jargon that the encoder never met."""

SPELLING_SHARE_OF_A_MEAN = 0.15

MOST_TRIED = 500
"""Calibration uses at most this many examples, spread evenly over the intents."""

SHARE_OF_USUAL = 0.25
"""The threshold is at least this share of the support that three in four examples reach.

That refuses what is far from all intents, even if there is only one, and so none to leave out.
"""

MOST_GIVEN_UP = 1 / 30
"""The threshold never refuses more than this share of the examples that land well."""

BLUR = 0.04
"""Each example counts as a smooth step this wide, so that no single one decides the threshold."""

CHANCE = 0.005
"""An unrelated text often gets this much support, so the threshold is never lower."""

UNCALIBRATED = 0.06
"""This is the threshold while no intent has two examples, so that none can be left out."""

Numbers: TypeAlias = NDArray[np.floating]


class Similarity(NamedTuple):
    """Cosine similarities in spelling, and in meaning if there is an encoder."""

    spelling: Numbers
    meaning: Numbers | None

    def kernel(self) -> Numbers:
        """Return the regression's kernel, a blend of the cosines that favours what is near."""
        if self.meaning is None:
            return self.spelling**2
        return SPELLING_SHARE * self.spelling + (1 - SPELLING_SHARE) * self.meaning**2

    def linear(self) -> Numbers:
        """Return a linear blend of the cosines.

        It is itself a cosine, so its sum over an intent's examples gives the cosine to their mean.
        """
        if self.meaning is None:
            return self.spelling
        share = SPELLING_SHARE_OF_A_MEAN
        return share * self.spelling + (1 - share) * self.meaning


@dataclass(frozen=True)
class Matcher:
    """A kernel ridge regression over a bundle's examples, which scores each intent for a text."""

    labels: Integers
    """This has the number of each example's intent, in ascending order."""
    spelling: Spelling
    embeddings: Floats | None
    masses: Numbers
    """These sum the linear similarity over pairs of examples: for each intent, then for all."""

    @classmethod
    def fit(
        cls, examples: Sequence[str], labels: Sequence[int], embeddings: Sequence[Embedding] | None
    ) -> Self:
        """Build a matcher from examples, their intents' numbers, and their embeddings if any."""
        numbers = np.array(labels, np.int32)
        spelling = Spelling.of(examples, numbers)
        matrix = in_meaning = None
        if embeddings is not None:
            matrix = np.array(embeddings, np.float32)
            sums = np.add.reduceat(matrix, np.unique(numbers, return_index=True)[1], dtype=float)
            in_meaning = (np.vstack([sums, sums.sum(axis=0)]) ** 2).sum(axis=1) / LENGTH**2
        masses = Similarity(spelling.masses(numbers), in_meaning).linear()
        return cls(numbers, spelling, matrix, masses)

    def similarity(self, text: str, embedding: Embedding | None) -> Similarity:
        """Return a text's similarity to every example."""
        if self.embeddings is None or embedding is None:
            return Similarity(self.spelling.similarity_to_each(text), None)
        products = np.vecdot(self.embeddings, embedding.astype(np.float32))
        return Similarity(self.spelling.similarity_to_each(text), products / LENGTH**2)

    def support(
        self,
        likeness: Similarity,
        neighbours: int = NEIGHBOURS,
        *,
        without_example: int | None = None,
        without_intent: int | None = None,
    ) -> Numbers:
        """Return each intent's support for a text, given its similarity to the examples.

        To calibrate on a text that is itself an example, leave out that example or its whole
        intent.
        """
        intents = self.spelling.intents
        sums = np.bincount(self.labels, likeness.linear())
        masses = self.masses[:intents].copy()
        meaning = None if likeness.meaning is None else likeness.meaning.clip(min=0)
        kernel = Similarity(likeness.spelling, meaning).kernel()
        known = self.labels != without_intent
        if without_example is not None:
            own = self.labels[without_example]
            known[without_example] = False
            masses[own] -= 2 * sums[own] - 1  # Take away its row and its column, which meet at a 1.
            sums[own] -= 1
        near = np.flatnonzero(known)[_top_positions(kernel[known], neighbours)]
        system = self._among(near).kernel() + RIDGE * np.eye(len(near))
        weights = np.bincount(self.labels[near], np.linalg.solve(system, kernel[near]), intents)
        return np.asarray(weights.clip(min=0) * sums.clip(min=0) / np.sqrt(masses))

    def mean_similarities(self) -> tuple[float, float]:
        """Return the mean similarity of examples across intents, and within one intent."""
        counts = np.bincount(self.labels)
        together = self.masses[:-1].sum()
        pairs = (counts**2).sum()
        total = counts.sum()
        between = (self.masses[-1] - together) / max(1, total**2 - pairs)
        within = (together - total) / max(1, pairs - total)
        return float(between), float(within)

    def _among(self, examples: NDArray[np.integer]) -> Similarity:
        """Return the matrix of similarities among these examples."""
        if self.embeddings is None:
            return Similarity(self.spelling.among(examples), None)
        products = products_among(self.embeddings[examples])
        return Similarity(self.spelling.among(examples), products / LENGTH**2)


def _top_positions(values: Numbers, most: int) -> NDArray[np.intp]:
    """Return the positions of the greatest values. Ties go to the first, on every processor."""
    count = min(most, len(values))
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


def calibrate_threshold(
    matcher: Matcher, examples: Sequence[str], testable: Sequence[int]
) -> float:
    """Return the least support at which a text lands, calibrated by leaving examples out.

    `testable` lists the positions of the examples whose intent has another.
    """
    if not (count := min(len(testable), MOST_TRIED)):
        return UNCALIBRATED
    best_supports, correct, near_misses = [], [], []
    for n in (testable[step * len(testable) // count] for step in range(count)):
        embedding = None if matcher.embeddings is None else matcher.embeddings[n].astype(np.int16)
        likeness = matcher.similarity(examples[n], embedding)
        own = matcher.labels[n]
        support = matcher.support(likeness, without_example=n)
        best_supports.append(support.max())
        if support.argmax() == own:
            correct.append(support[own])
        if matcher.spelling.intents > 1:
            near_misses.append(matcher.support(likeness, without_intent=own).max())
    least = max(CHANCE, SHARE_OF_USUAL * float(np.quantile(best_supports, 0.25)))
    if not (correct and near_misses):
        return least
    most = float(np.quantile(correct, MOST_GIVEN_UP))
    if most <= least:
        return least
    # In a narrow domain, what nobody foresaw is mostly near misses. In a broad one it is far off.
    between, within = matcher.mean_similarities()
    worth = (between / within) ** 2 if min(between, within) > 0 else 0
    thresholds = np.linspace(least, most, 200)
    width = BLUR * np.sqrt(np.median(correct))
    lost = _count_below(thresholds, correct, width) / count
    caught = _count_below(thresholds, near_misses, width) / count
    return float(thresholds[np.argmin(lost - worth * caught)])


def _count_below(thresholds: Numbers, supports: Sequence[float], width: float) -> Numbers:
    """Count the supports under each threshold, with a smooth step.

    Supports crowd near 0, so their square roots, which are spread evenly, are compared.
    """
    gaps = np.sqrt(thresholds)[:, None] - np.sqrt(supports)
    return np.asarray((1 + np.tanh(gaps / (2 * width))).sum(axis=1) / 2)
