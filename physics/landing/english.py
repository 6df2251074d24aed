"""Whether a passage is evidently in English, the one language whose numbers and dates are read."""

from collections.abc import Iterable

from physics.landing.words import FUNCTION_WORDS, words_of

SHARE = 1 / 3
"""About half of English is function words. Other languages share only a few of their spellings."""


class English:
    """It knows the function words, and those of the bundle's examples that are in English."""

    def __init__(self, examples: Iterable[Iterable[str]]) -> None:
        """There is a list of examples for each intent, since one example is too short to tell."""
        self._known = set(FUNCTION_WORDS)
        for words in (_words(" ".join(some)) for some in examples):
            if _mostly(words, FUNCTION_WORDS):
                self._known.update(words)

    def holds(self, passage: str, read: str = "") -> bool:
        """`read` is the part that slots have read as English."""
        words = _words(passage)
        return _mostly(words, self._known.intersection(words).union(_words(read)))


def _words(text: str) -> list[str]:
    """One letter, as in `A-7` or `a`, tells nothing."""
    return [word for word in words_of(text) if len(word) > 1 and word.isalpha()]


def _mostly(words: list[str], known: set[str] | frozenset[str]) -> bool:
    return sum(word in known for word in words) >= SHARE * len(words)
