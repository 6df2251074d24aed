"""Sort texts into groups that mean the same, by their embeddings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from physics.talk.landing.encoder import LENGTH, Embedding


def clusters(embeddings: Sequence[Embedding], least: float) -> list[list[int]]:
    """Group the positions of embeddings, with the most central member of each group first.

    Two groups merge while the mean cosine between their members is at least `least`.
    """
    if len(embeddings) < 2:
        return [[0]] * len(embeddings)
    vectors = np.array(embeddings, np.float32)
    distances = (1 - squareform(vectors @ vectors.T, checks=False) / LENGTH**2).clip(min=0)
    groups = defaultdict(list)
    labels = fcluster(linkage(distances, "average"), 1 - least, "distance")
    for position, group in enumerate(labels):
        groups[group].append(position)
    return [_central_first(members, vectors[members].astype(float)) for members in groups.values()]


def _central_first(members: list[int], vectors: np.ndarray) -> list[int]:
    """Return the members sorted by how close each one's vector is to their mean, closest first."""
    return [members[n] for n in np.argsort(-vectors @ vectors.sum(axis=0), kind="stable")]
