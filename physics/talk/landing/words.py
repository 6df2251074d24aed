"""A text as words, whatever its case, punctuation and Unicode form."""

import re
import unicodedata
from collections.abc import Iterable

FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could d did do does doing don for from get had has have having he hello her here hey hi him his
    how i if in into is it its just know let like ll m may me might more much must my need of on or
    our please re s shall she should so some t tell than thank thanks that the their them then there
    these they this those to too us ve very want was we were what when where which while who why
    will with would you your""".split()
)
"""English words that any request may hold. A few examples are too few to learn that from."""

_find_words = re.compile(r"\w+").findall
_replace_digits = re.compile(r"\d+").sub


def words_of(text: str) -> list[str]:
    return _find_words(_folded(text))


def wording_of(text: str) -> str:
    """The same for texts that differ only in case and punctuation. One with no words is itself."""
    return " ".join(words_of(text)) or text.strip()


def shapes_of(text: str) -> list[str]:
    """Its words with every number alike, since which number was said is a matter for slots."""
    return _find_words(_replace_digits("0", _folded(text)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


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
