"""From a whole text to instances: which passages mean which intents, and with what in the slots."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

from physics.data.bundle import Names
from physics.data.ids import hash_bytes, hash_value
from physics.data.results import Instance, Landing
from physics.sandbox.extras import require_extra
from physics.storage.index import Index

MOST_SENTENCES = 8
"""A text of more is read only as a whole, which bounds the work on it."""

SENTENCE_SHARE = 0.5
"""A sentence with less than this share of the whole text's support is background, not a request."""

MOST_CHARACTERS = 10_000
"""Slots are looked for this far into a passage."""

Progress: TypeAlias = Callable[[int, int], None] | None
Span = tuple[int, int]
_SENTENCE_BREAK = re.compile(r"(?<=[!?;\n])\s+|\n|(?<=\w{4}\.)\s+(?!\d)|(?<=\.)\s+(?=[A-Z])")


class Lander:
    """Lands texts on one vocabulary. An answer depends on the text and on `key` alone."""

    def __init__(self, names: Names, index: Index | None, progress: Progress = None) -> None:
        self._intents = names.intents
        self._chooser, method = None, ""
        if names.intents:  # without any, nothing heavy is imported and nothing is downloaded
            from physics.landing.chooser import Chooser
            from physics.landing.finding import chosen_encoder

            encoder = chosen_encoder(names.encoder)
            method = hash_value("method", [_code(), version("numpy"), encoder and encoder.identity])
            self._chooser = Chooser(names.intents, encoder, method, index, progress)
        has_slots = any(intent.get("slots") for intent in names.intents.values())
        if has_slots:
            require_extra("slots", "An intent with slots", "regex", "text_to_num")
        readers = [version("regex"), version("text2num")] if has_slots else []
        self.key = hash_value("lander", [names.intents, method, readers])
        """Covers the intents, the encoder's bytes, this package's code and its libraries."""
        self.read = lru_cache(1)(
            self._read
        )  # whoever lands a text in vain asks next for the nearest

    def land_all(self, texts: Sequence[str]) -> list[tuple[Instance, ...]]:
        """The instances of each text; none if it is unlanded."""
        return [self.read(text).landed for text in texts]

    def _read(self, text: str) -> Landing:
        """The text's instances, or else the nearest names. Nothing is queued.

        Where sentences mean different intents, each is an instance. If only one intent is meant,
        by the whole or by a sentence, its slots are filled from the whole.
        """
        if self._chooser is None:
            return Landing((), None)
        whole = self._chooser.choose(text)
        parts: list[tuple[str, Span]] = []
        if not whole.is_clear and 1 < len(sentences := _sentences(text)) <= MOST_SENTENCES:
            for span in sentences:
                alone = self._chooser.choose(text[slice(*span)])
                if alone.support >= SENTENCE_SHARE * whole.support:
                    parts += [(name, span) for name in alone.meant]
        if len(names := {name for name, _ in parts}) < 2:
            parts = [(name, _trimmed(text, 0, len(text))) for name in whole.meant or names]
        landed = tuple(self._instance(text, name, span) for name, span in parts)
        return Landing(landed, None, () if landed else whole.nearest)

    def _instance(self, text: str, name: str, span: Span) -> Instance:
        if not (slots := self._intents[name].get("slots")):
            return Instance(name, span=span)
        from physics.landing.slots import fill

        start, end = span
        filled = fill(slots, text[start:end][:MOST_CHARACTERS])
        values = {slot: mention.value for slot, mention in filled.items()}
        spans = {slot: (start + each.start, start + each.end) for slot, each in filled.items()}
        return Instance(name, values, span, spans)


def _sentences(text: str) -> list[Span]:
    edges = [0, *(gap.end() for gap in _SENTENCE_BREAK.finditer(text)), len(text)]
    spans = (_trimmed(text, start, end) for start, end in pairwise(edges))
    return [(start, end) for start, end in spans if start < end]


def _trimmed(text: str, start: int, end: int) -> Span:
    passage = text[start:end]
    return end - len(passage.lstrip()), start + len(passage.rstrip())


def _code() -> list[str]:
    return [hash_bytes("code", p.read_bytes()) for p in sorted(Path(__file__).parent.glob("*.py"))]
