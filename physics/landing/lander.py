"""From a whole text to instances: which passages mean which intents, and with what in the slots."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

from physics.model.bundle import Names
from physics.model.ids import hash_bytes, hash_value
from physics.model.results import Instance, Landing
from physics.storage.index import Index

MOST_SENTENCES = 8
"""A text of more is read only as a whole, which bounds the work on it."""

MOST_CHARACTERS = 10_000
"""Slots are looked for this far into a passage."""

Span = tuple[int, int]
_SENTENCE_BREAK = re.compile(r"(?<=[!?;\n])\s+|\n|(?<=\w{4}\.)\s+(?!\d)|(?<=\.)\s+(?=[A-Z])")


class Lander:
    """Lands texts on one vocabulary. An answer depends on the text and on `key` alone."""

    def __init__(self, names: Names, index: Index | None) -> None:
        self._intents = names.intents
        self._chooser, method = None, ""
        if names.intents:  # without any, nothing heavy is imported and nothing is downloaded
            from physics.landing.chooser import Chooser
            from physics.landing.encoder import chosen_encoder

            encoder = chosen_encoder()
            method = hash_value("method", [_code(), version("numpy"), encoder and encoder.identity])
            self._chooser = Chooser(names.intents, encoder, method, index)
        has_slots = any(intent.get("slots") for intent in names.intents.values())
        readers = [version("regex"), version("text2num")] if has_slots else []
        self.key = hash_value("lander", [names.intents, method, readers])
        """Covers the intents, the encoder's bytes, this package's code and its libraries."""

    def land_all(self, texts: Sequence[str]) -> list[tuple[Instance, ...]]:
        """The instances of each text; none if it is unlanded."""
        return [self.read(text).landed for text in texts]

    def read(self, text: str) -> Landing:
        """The text's instances, or else the nearest names. Nothing is queued.

        Its sentences land one by one if they mean different things, or the whole means nothing.
        """
        if self._chooser is None:
            return Landing((), None)
        whole = self._chooser.choose(text)
        passages = {name: _trimmed(text, 0, len(text)) for name in whole.meant}
        if not whole.is_example and 1 < len(sentences := _sentences(text)) <= MOST_SENTENCES:
            meant = [
                (name, span)
                for span in sentences
                for name in self._chooser.choose(text[slice(*span)]).meant
            ]
            if len(dict(meant)) > 1:
                return Landing(tuple(self._instance(text, *each) for each in meant), None)
            passages = passages or {name: _trimmed(text, 0, len(text)) for name, _ in meant}
        landed = tuple(self._instance(text, *each) for each in passages.items())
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
