"""Compare texts by spelling: the cosine of their words, pairs of words and parts of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from physics.talk.landing.words import FUNCTION_WORDS, shapes_of

PART_LETTERS = (3, 4)
"""Parts of these lengths survive a different ending or a typo."""

MOST_WORDS = 200
"""Only this many words are compared, so that a pasted log costs no more than a request."""

MOST_LETTERS = 200
"""Parts are taken from only this many letters at the start of a word."""

Integers = NDArray[np.int32]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Rows:
    """A sparse matrix. Row `r` is the entries from `starts[r]` up to `starts[r + 1]`."""

    starts: Integers
    columns: Integers
    weights: Floats

    @classmethod
    def of(cls, rows: Integers, columns: Integers, weights: Floats, height: int) -> Self:
        """Build a sparse matrix from the row, column and weight of each entry."""
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(height + 1)).astype(np.int32)
        return cls(starts, columns[order], weights[order])

    def entries(self, rows: NDArray[np.integer]) -> tuple[NDArray[np.intp], Integers, Floats]:
        """Return three arrays for the entries of these rows: index in `rows`, column, weight."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        which = np.repeat(np.arange(len(rows)), lengths)
        shifts = self.starts[rows + 1] - lengths.cumsum()
        places = np.arange(len(which)) + np.repeat(shifts, lengths)
        return which, self.columns[places], self.weights[places]


@dataclass(frozen=True)
class Spelling:
    """The examples as unit vectors. A feature weighs more the fewer intents have it."""

    intents: int
    features: NDArray[np.uint32]
    """These are the hashes of the features, in ascending order."""
    rarity: Floats
    by_example: Rows
    by_feature: Rows

    @classmethod
    def of(cls, examples: Sequence[str], labels: Integers) -> Self:
        """Build the vectors of examples, given the number of each one's intent."""
        intents = int(labels.max()) + 1
        found = [_features(example, intents) for example in examples]
        rows = np.repeat(np.arange(len(found), dtype=np.int32), [len(vector) for vector in found])
        hashes = np.fromiter((key for vector in found for key in vector), np.uint32)
        weights = np.fromiter(
            (weight for vector in found for weight in vector.values()), np.float32
        )
        features, columns = np.unique(hashes, return_inverse=True)
        holders = np.bincount(np.unique(columns * intents + labels[rows]) // intents)
        rarity = _rarity(holders, intents)
        weights *= rarity[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        by_example = Rows.of(rows, columns.astype(np.int32), weights, len(found))
        by_feature = Rows.of(columns.astype(np.int32), rows, weights, len(features))
        return cls(intents, features, rarity, by_example, by_feature)

    def similarity_to_each(self, text: str) -> NDArray[np.floating]:
        """Return a text's similarity to every example.

        Features that no example has lower them all.
        """
        found = _features(text, self.intents)
        hashes = np.fromiter(found, np.uint32)
        columns = np.searchsorted(self.features, hashes).clip(max=len(self.features) - 1)
        is_known = self.features[columns] == hashes
        rarity = np.where(is_known, self.rarity[columns], _rarity(np.ones(1), self.intents))
        weights = np.fromiter(found.values(), np.float32) * rarity
        weights /= np.linalg.norm(weights)
        which, examples, example_weights = self.by_feature.entries(columns[is_known])
        products = weights[is_known][which] * example_weights
        return np.bincount(examples, products, len(self.by_example.starts) - 1).astype(float)

    def among(self, examples: NDArray[np.integer]) -> Floats:
        """Return the matrix of similarities among these examples."""
        which, columns, weights = self.by_example.entries(examples)
        is_shared = np.bincount(columns)[columns] > 1
        shared, places = np.unique(columns[is_shared], return_inverse=True)
        vectors = np.zeros((len(examples), len(shared)), np.float32)
        vectors[which[is_shared], places] = weights[is_shared]
        likeness = products_among(vectors)
        np.fill_diagonal(likeness, 1)
        return likeness

    def masses(self, labels: Integers) -> NDArray[np.floating]:
        """Sum the similarity over all pairs of examples: for each intent, and last for all."""
        which, columns, weights = self.by_example.entries(np.arange(len(labels)))
        cells, places = np.unique(
            columns.astype(np.int64) * self.intents + labels[which], return_inverse=True
        )
        by_intent = np.bincount(cells % self.intents, np.bincount(places, weights) ** 2)
        return np.append(by_intent, (np.bincount(columns, weights) ** 2).sum()).astype(float)


def products_among(vectors: Floats) -> Floats:
    """Return the dot product of every pair of vectors.

    `@` starts every core, and on a busy machine then waits for them, so it is used only for many
    vectors.
    """
    is_small = len(vectors) < 100
    return np.asarray(np.vecdot(vectors[:, None], vectors) if is_small else vectors @ vectors.T)


def _rarity(holders: NDArray[np.number], intents: int) -> Floats:
    """Return the weight of each feature, which is higher the fewer of the intents hold it."""
    return np.asarray(1 + np.log((1 + intents) / (1 + holders)), np.float32)


def _features(text: str, intents: int) -> dict[int, float]:
    """Return the weight of each hashed word, pair of words and part of a word in a text.

    Function words count for under half with one intent, and nearly in full with many, when rarity
    can tell them apart.
    """
    function_weight = (intents + 4) / (intents + 10)
    words = shapes_of(text)[:MOST_WORDS] or [""]
    weights = {word: function_weight if word in FUNCTION_WORDS else 1.0 for word in words}
    found = {f"+{a} {b}": max(weights[a], weights[b]) for a, b in pairwise(words)}
    for word in sorted(weights, key=weights.__getitem__):
        padded = f" {word[:MOST_LETTERS]} "
        parts = (padded[i : i + n] for n in PART_LETTERS for i in range(len(padded) - n + 1))
        found.update(dict.fromkeys((f"={word}", *parts), weights[word]))
    return {crc32(feature.encode()): weight for feature, weight in found.items()}
