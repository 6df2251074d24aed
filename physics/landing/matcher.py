"""How well each intent accounts for a text, and how well is well enough.

A text is written as a weighted sum of its nearest examples, by kernel ridge regression. An
intent's *support* is the sum of its examples' weights: near 1 amid those examples, split where two
intents meet, and near 0 far from all. So one number both chooses and abstains.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from physics.landing.encoder import LENGTH, Embedding
from physics.landing.spelling import Real, Spelling, Whole

NEIGHBOURS = 80
"""Examples further off get almost no weight, and the work grows with the cube of this."""

RIDGE = 0.15
"""Keeps examples that are nearly the same from getting large weights of opposite signs."""

SPELLING_SHARE = 0.25
"""Beside an encoder, spelling still tells apart names and terms that the encoder never met."""

MOST_HELD_OUT = 600
"""Examples that are tried against the rest. A quartile of this many is steady."""

SHARE_OF_USUAL = 0.38
"""A text lands with this share of the support that three in four held-out examples reach.
Callers stray further than examples do, and lower quantiles are noise when examples are few."""

CHANCE = 0.04
"""The support that an unrelated text often gets. The bar is never lower."""

UNCALIBRATED = 0.2
"""The bar while no intent has two examples, so that none can be held out."""


@dataclass(frozen=True)
class Matcher:
    labels: Whole
    """For each example, the number of its intent."""
    spelling: Spelling
    embeddings: Real | None
    bar: float
    """The least support with which a text lands."""

    @classmethod
    def fit(
        cls,
        examples: Sequence[str],
        labels: Sequence[int],
        embeddings: Sequence[Embedding] | None,
        testable: Sequence[int],
    ) -> Self:
        """`testable` are the examples that can be held out, one at a time, to set the bar."""
        numbers = np.array(labels, np.int32)
        matrix = None if embeddings is None else np.array(embeddings, np.float32)
        matcher = cls(numbers, Spelling.of(examples, numbers), matrix, UNCALIBRATED)
        if not testable:
            return matcher
        count = min(len(testable), MOST_HELD_OUT)
        held_out = [testable[step * len(testable) // count] for step in range(count)]
        reached = [
            matcher.support(examples[n], embeddings[n] if embeddings else None, without=n).max()
            for n in held_out
        ]
        return replace(matcher, bar=max(CHANCE, SHARE_OF_USUAL * float(np.quantile(reached, 0.25))))

    def support(
        self, text: str, embedding: Embedding | None, *, without: int | None = None
    ) -> NDArray[np.floating]:
        """That of each intent, from all the examples, or all but one."""
        # `vecdot` stays on one thread, where `@` would start all cores for a millisecond's work.
        likeness = self.spelling.to_each(text)
        if self.embeddings is not None and embedding is not None:
            likeness = _blend(likeness, np.vecdot(self.embeddings, embedding.astype(np.float32)))
        if without is not None:
            likeness[without] = -np.inf
        near = _greatest(likeness, min(NEIGHBOURS, len(likeness) - (without is not None)))
        among: NDArray[np.floating] = self.spelling.among(near)
        if self.embeddings is not None:
            among = _blend(among, np.vecdot(self.embeddings[near, None], self.embeddings[near]))
        system = among**2 + RIDGE * np.eye(len(near))
        weights = np.linalg.solve(system, likeness[near].clip(min=0) ** 2)
        return np.bincount(self.labels[near], weights, self.spelling.intents).astype(float)


def _blend(spelling: NDArray[np.floating], products: Real) -> NDArray[np.floating]:
    return np.asarray(SPELLING_SHARE * spelling + (1 - SPELLING_SHARE) / LENGTH**2 * products)


def _greatest(values: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """Their positions. Ties go to the first, and not as the processor's own sort would have it."""
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]
