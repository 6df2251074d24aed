"""Embeddings of examples and of residue, and fitted matchers, in the index."""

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
"""Enough for the head, the working bundle and a branch or two. A large one takes 40 MB."""

EMBEDDED_AT_ONCE = 500
"""An interrupted first run keeps its work, up to the last so many examples."""


def embeddings_of(
    examples: Sequence[str],
    encoder: Encoder,
    index: Index | None,
    progress: Progress = None,
) -> list[Embedding]:
    """Only examples that this encoder has not met are encoded."""
    keys = {text: hash_value("embedding", [encoder.identity, text]) for text in examples}
    kept = index.embeddings(list(keys.values())) if index else {}
    new = [text for text, key in keys.items() if key not in kept]
    for start in range(0, len(new), EMBEDDED_AT_ONCE):
        if progress:
            progress(start, len(new))
        some = new[start : start + EMBEDDED_AT_ONCE]
        encoded = zip(some, encoder.embed_all(some), strict=True)
        made = {keys[text]: embedding.tobytes() for text, embedding in encoded}
        kept.update(made)
        if index:
            index.keep_embeddings(made)
    if progress and new:
        progress(len(new), len(new))
    return [np.frombuffer(kept[keys[text]], np.int16) for text in examples]


def keep(key: str, matcher: Matcher, bar: float, index: Index) -> None:
    spelling, file = matcher.spelling, BytesIO()
    np.savez(
        file,
        matcher.labels,
        np.array(bar),
        matcher.masses,
        np.array([] if matcher.embeddings is None else matcher.embeddings, np.int16),
        spelling.features,
        spelling.rarity,
        *vars(spelling.by_example).values(),
        *vars(spelling.by_feature).values(),
    )
    index.keep_matcher(key, file.getvalue(), most=MATCHERS_KEPT)


def kept(key: str, index: Index) -> tuple[Matcher, float] | None:
    if (data := index.matcher(key)) is None:
        return None
    labels, bar, masses, embeddings, features, rarity, *rows = np.load(BytesIO(data)).values()
    spelling = Spelling(int(labels.max()) + 1, features, rarity, Rows(*rows[:3]), Rows(*rows[3:]))
    matrix = embeddings.astype(np.float32) if embeddings.size else None
    return Matcher(labels, spelling, matrix, masses), float(bar)
