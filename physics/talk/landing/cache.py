"""Cache the embeddings of texts, and fitted matchers, in the index."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np

from physics.core.ids import hash_value
from physics.core.options import Progress
from physics.core.storage.index import Index
from physics.talk.landing.encoder import Embedding, Encoder
from physics.talk.landing.matcher import Matcher
from physics.talk.landing.spelling import Rows, Spelling

MATCHERS_KEPT = 4
"""This is enough for the head, the working bundle and a branch or two. A large one takes 40 MB."""

EMBEDDED_AT_ONCE = 500
"""Embeddings are stored in batches of this size, so an interrupted run loses little work."""


def embeddings_of(
    examples: Sequence[str],
    encoder: Encoder,
    index: Index | None,
    progress: Progress = None,
) -> list[Embedding]:
    """Return the embedding of each text, encoding only those that the index does not have.

    The new embeddings are stored in the index.
    """
    keys = {text: hash_value("embedding", [encoder.identity, text]) for text in examples}
    known = index.embeddings(list(keys.values())) if index else {}
    new = [text for text, key in keys.items() if key not in known]
    for start in range(0, len(new), EMBEDDED_AT_ONCE):
        if progress:
            progress(start, len(new))
        batch = new[start : start + EMBEDDED_AT_ONCE]
        encoded = zip(batch, encoder.embed_all(batch), strict=True)
        computed = {keys[text]: embedding.tobytes() for text, embedding in encoded}
        known.update(computed)
        if index:
            index.keep_embeddings(computed)
    if progress and new:
        progress(len(new), len(new))
    return [np.frombuffer(known[keys[text]], np.int16) for text in examples]


def store_matcher(key: str, matcher: Matcher, threshold: float, index: Index) -> None:
    """Store a fitted matcher and its threshold in the index."""
    spelling = matcher.spelling
    file = BytesIO()
    np.savez(
        file,
        matcher.labels,
        np.array(threshold),
        matcher.masses,
        np.array([] if matcher.embeddings is None else matcher.embeddings, np.int16),
        spelling.features,
        spelling.rarity,
        *vars(spelling.by_example).values(),
        *vars(spelling.by_feature).values(),
    )
    index.keep_matcher(key, file.getvalue(), most=MATCHERS_KEPT)


def load_matcher(key: str, index: Index) -> tuple[Matcher, float] | None:
    """Return the matcher and threshold that the index has under a key, or None."""
    if (data := index.matcher(key)) is None:
        return None
    labels, threshold, masses, embeddings, features, rarity, *rows = np.load(BytesIO(data)).values()
    spelling = Spelling(int(labels.max()) + 1, features, rarity, Rows(*rows[:3]), Rows(*rows[3:]))
    matrix = embeddings.astype(np.float32) if embeddings.size else None
    return Matcher(labels, spelling, matrix, masses), float(threshold)
