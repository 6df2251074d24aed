"""land: map a caller's text onto the vocabulary."""

import re
import unicodedata

from physics.model.bundle import Names
from physics.model.results import Instance

UNLANDED: tuple[Instance, ...] = ()
"""An outcome, not an error: the text means nothing that has a name yet."""


def land(text: str, names: Names) -> tuple[Instance, ...]:
    """The intents that have this text among their examples, whatever its case and punctuation."""
    words = _words(text)
    return UNLANDED + tuple(
        Instance(name)
        for name, intent in sorted(names.intents.items())
        if words and words in map(_words, intent.get("examples", ()))
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
