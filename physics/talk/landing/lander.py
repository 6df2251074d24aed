"""Turn a whole text into instances: the intents that its passages mean, with their slots filled."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.metadata import version
from itertools import starmap
from pathlib import Path

from physics.core.bundle import Names
from physics.core.ids import hash_bytes, hash_value
from physics.core.options import Progress
from physics.core.results import Instance, Landing
from physics.core.storage.index import Index
from physics.execution.extras import require_extra
from physics.talk.landing.passages import Span, requests_in
from physics.talk.landing.words import EnglishDetector

MOST_CHARACTERS = 10_000
"""Slots are looked for this far into a passage."""

MOST_GROUPED = 10_000
"""This many texts are grouped by meaning, which takes about 1 GB. The rest are grouped by words."""


class Lander:
    """The classifier and slot filler for one set of names.

    An answer depends on the text and `key` alone.
    """

    def __init__(self, names: Names, index: Index | None, progress: Progress = None) -> None:
        """Choose an encoder, which may be downloaded, and fit or load a matcher for the intents.

        With no intents, neither is done, and no text will land.
        """
        self.names = names
        self._intents = names.intents
        self._chooser = None
        self._encoder = None
        method = ""
        if names.intents:  # Without intents, nothing heavy is imported and nothing is downloaded.
            from physics.talk.landing.chooser import Chooser
            from physics.talk.landing.finding import chosen_encoder

            self._encoder = encoder = chosen_encoder(names.encoder)
            method = hash_value(
                "method", [_source_hashes(), version("numpy"), encoder and encoder.identity]
            )
            self._chooser = Chooser(names.intents, encoder, method, index, progress)
        has_slots = any(intent.get("slots") for intent in names.intents.values())
        if has_slots:
            require_extra("slots", "An intent with slots", "regex", "text_to_num")
        readers = [version("regex"), version("text2num")] if has_slots else []
        self.key = hash_value("lander", [names.intents, method, readers])
        """This covers the intents, the encoder's bytes, this package's code and its libraries."""
        self.read = lru_cache(1)(self._read)
        """This lands one text, and caches the last result.

        A caller whose text did not land asks next for the nearest names.
        """

    def land_all(self, texts: Sequence[str]) -> list[tuple[Instance, ...]]:
        """Return the intents that each text means, with their slots. One that means none has ()."""
        return [self.read(text).landed for text in texts]

    @property
    def groups_by_meaning(self) -> bool:
        """Return whether this lander has an encoder, which `group` needs."""
        return self._encoder is not None

    def group(
        self, texts: Sequence[str], index: Index | None, progress: Progress = None
    ) -> list[list[int]]:
        """Group the positions of texts that mean the same.

        Texts past the first `MOST_GROUPED` are grouped by their words. The lander must have an
        encoder.
        """
        require_extra("land", "Grouping texts by meaning", "scipy")
        from physics.talk.landing.cache import embeddings_of
        from physics.talk.landing.clusters import clusters
        from physics.talk.landing.grouping import group

        assert self._chooser and self._encoder, "`groups_by_meaning` is asked first"
        embeddings = embeddings_of(texts[:MOST_GROUPED], self._encoder, index, progress)
        rest = [[MOST_GROUPED + n for n in members] for members in group(texts[MOST_GROUPED:])]
        return clusters(embeddings, self._chooser.grouping_threshold) + rest

    def _read(self, text: str) -> Landing:
        """Return the intents that a text means, or else the nearest ones, and record nothing."""
        if self._chooser is None:
            return Landing((), None)
        instance = cache(partial(self._instance, text))
        found, nearest = requests_in(text, self._chooser.choose, lambda *at: instance(*at).slots)
        return Landing(tuple(starmap(instance, found)), None, nearest)

    def _instance(self, text: str, name: str, span: Span) -> Instance:
        """Return an intent's instance for one span of a text, with its slots filled.

        Typed slots are read as English, so they are flagged if the passage is in another language.
        """
        if not (slots := self._intents[name].get("slots")):
            return Instance(name, span=span)
        from physics.talk.landing.slots import fill

        start, end = span
        passage = text[start:end][:MOST_CHARACTERS]
        filled = fill(slots, passage)
        values = {slot: mention.value for slot, mention in filled.items()}
        spans = {slot: (start + found.start, start + found.end) for slot, found in filled.items()}
        typed = sorted(slot for slot, about in slots.items() if about.get("type"))
        read = " ".join(text[slice(*spans[slot])] for slot in typed if slot in spans)
        is_foreign = typed and not self._english.is_english(passage, read)
        return Instance(name, values, span, spans, tuple(typed) if is_foreign else ())

    @cached_property
    def _english(self) -> EnglishDetector:
        """Return a detector of English that knows the words of this bundle's examples."""
        return EnglishDetector(intent.get("examples", ()) for intent in self._intents.values())


def _source_hashes() -> list[str]:
    """Return the hash of each source file of the landing package."""
    return [hash_bytes("code", p.read_bytes()) for p in sorted(Path(__file__).parent.glob("*.py"))]
