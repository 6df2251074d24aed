"""Landers: what the `land` organ asks which intent a text means."""

import re
import unicodedata
from collections.abc import Sequence

from physics.model.bundle import Names
from physics.model.ids import hash_value
from physics.model.results import Instance
from physics.storage.index import Index


class Lander:
    """Lands texts on one vocabulary. An answer depends on the text and on `key` alone."""

    def __init__(self, names: Names) -> None:
        self.key = hash_value("lander", names.intents)
        self._intents = names.intents

    def land_all(self, texts: Sequence[str]) -> list[tuple[Instance, ...]]:
        """The instances of each text; none if it is unlanded."""
        return [
            tuple(
                Instance(name)
                for name, intent in sorted(self._intents.items())
                if words and words in map(_words, intent.get("examples", ()))
            )
            for words in map(_words, texts)
        ]


def lander_for(names: Names, *, index: Index | None) -> Lander:
    """The lander for these names. `index` only saves time, and never changes an answer."""
    return Lander(names)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
