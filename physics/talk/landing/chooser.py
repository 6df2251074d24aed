"""Choose the intent that one passage means."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.core.options import Progress
from physics.core.storage.index import Index
from physics.talk.landing import cache
from physics.talk.landing.encoder import Encoder
from physics.talk.landing.matcher import NEIGHBOURS_OF_A_CLOSE_CALL, Matcher, calibrate_threshold
from physics.talk.landing.words import wording_of, words_of

NEAREST = 3
"""This many names are suggested for a text that did not land."""

CLOSE_SHARE = 0.4
"""If a rival has this share of the best intent's support, the choice is made from more examples."""

RIVAL_SHARE = 0.03
"""A second intent with this share of the first one's support may be meant by part of the text."""

KIN_SHARE = 2 / 3
"""This sets the similarity at which texts are grouped.

It is a fraction of the way from the usual similarity between intents to the usual similarity within
one.
"""


@dataclass(frozen=True)
class Meaning:
    """The intents that a passage means, or else the nearest ones, with the best support."""

    meant: tuple[str, ...] = ()
    nearest: tuple[str, ...] = ()
    support: float = 0
    is_clear: bool = False
    """If true, an intent is meant and no other comes near, so there is no more to find."""


class Chooser:
    """A classifier for a bundle's intents.

    Creating it fits a matcher, or loads one from the index.
    """

    def __init__(
        self,
        intents: Mapping[str, Json],
        encoder: Encoder | None,
        method: str,
        index: Index | None,
        progress: Progress = None,
    ) -> None:
        """Load a matcher for these intents from the index, or else fit one and store it there.

        `method` is a hash of the code and the encoder, and is part of the matcher's key.
        """
        self._names = sorted(intents)
        self._examples = [sorted(set(intents[name].get("examples", ()))) for name in self._names]
        self._hints = [_hints(name, intents[name]) for name in self._names]
        self._encoder = encoder
        key = hash_value("matcher", [method, self._examples, self._hints])
        fitted = cache.load_matcher(key, index) if index else None
        if fitted is None:
            fitted = self._fit(index, progress)
            if index:
                cache.store_matcher(key, *fitted, index)
        self._matcher, self._threshold = fitted

    def choose(self, passage: str) -> Meaning:
        """Return the intent that a passage means, or the nearest ones if none has enough support.

        A passage that is worded like an example always means every intent that lists it.
        """
        if intents := self._intents_by_wording.get(wording_of(passage)):
            return Meaning(tuple(intents), support=inf, is_clear=True)
        if not words_of(passage):
            return Meaning()
        embedding = self._encoder.embed(passage) if self._encoder else None
        likeness = self._matcher.similarity(passage, embedding)
        support = self._matcher.support(likeness)
        ranked = np.argsort(-support, kind="stable")[:NEAREST]
        best = float(support[ranked[0]])
        rival = float(support[ranked[1:]].max(initial=0))
        if best < self._threshold:
            return Meaning(nearest=tuple(self._names[n] for n in ranked), support=best)
        if rival > CLOSE_SHARE * best:
            support = self._matcher.support(likeness, NEIGHBOURS_OF_A_CLOSE_CALL)
        name = self._names[support.argmax()]
        return Meaning((name,), support=best, is_clear=rival < RIVAL_SHARE * best)

    @property
    def grouping_threshold(self) -> float:
        """Return the similarity at which two texts could be of one intent, by the examples."""
        between, within = self._matcher.mean_similarities()
        has_pairs = any(len(examples) > 1 for examples in self._examples)
        return between + KIN_SHARE * (within - between) if has_pairs else 0.5

    @cached_property
    def _intents_by_wording(self) -> dict[str, list[str]]:
        """Map the wording of each example to the intents that list it."""
        found = defaultdict(list)
        for name, examples in zip(self._names, self._examples, strict=True):
            for words in set(map(wording_of, examples)):
                found[words].append(name)
        return found

    def _fit(self, index: Index | None, progress: Progress) -> tuple[Matcher, float]:
        """Fit a matcher to the examples and hints, and return it with its threshold of support."""
        texts: list[str] = []
        labels: list[int] = []
        testable: list[int] = []
        for label, (examples, hints) in enumerate(zip(self._examples, self._hints, strict=True)):
            if len(examples) > 1:
                testable += range(len(texts), len(texts) + len(examples))
            texts += [*examples, *hints]
            labels += [label] * (len(examples) + len(hints))
        embeddings = (
            cache.embeddings_of(texts, self._encoder, index, progress) if self._encoder else None
        )
        matcher = Matcher.fit(texts, labels, embeddings)
        return matcher, calibrate_threshold(matcher, texts, testable)


def _hints(name: str, intent: Json) -> list[str]:
    """Return an intent's name as words, and its `says`.

    These guide matching, but are no examples.
    """
    as_words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name)
    return [as_words, *filter(None, [intent.get("says")])]
