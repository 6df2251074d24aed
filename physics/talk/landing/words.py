"""Split a text into words whatever its case and Unicode form, and tell whether it is English."""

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
"""Any English request may hold these words, which a handful of examples could not reveal."""

ENGLISH_SHARE = 1 / 3
"""A text is English if this share of its words is known.

About half of English is function words, and other languages share only a few of their spellings.
"""

_find_words = re.compile(r"\w+").findall
_replace_digits = re.compile(r"\d+").sub


def words_of(text: str) -> list[str]:
    """Return a text's words, case-folded and without punctuation."""
    return _find_words(_folded(text))


def wording_of(text: str) -> str:
    """Return a key that ignores case and punctuation. A text with no words is its own key."""
    return " ".join(words_of(text)) or text.strip()


def shapes_of(text: str) -> list[str]:
    """Return a text's words with every number as 0, since its value matters only to slots."""
    return _find_words(_replace_digits("0", _folded(text)))


def _folded(text: str) -> str:
    """Return a text in Unicode's NFKC form, case-folded."""
    return unicodedata.normalize("NFKC", text).casefold()


class EnglishDetector:
    """A detector of English that knows function words, and a bundle's English examples."""

    def __init__(self, examples: Iterable[Iterable[str]]) -> None:
        """Learn the words of each intent whose examples, taken together, seem to be English.

        `examples` has a list for each intent, since one example is too short to judge.
        """
        self._known = set(FUNCTION_WORDS)
        for words in (_alphabetic_words(" ".join(texts)) for texts in examples):
            if _has_enough_known(words, FUNCTION_WORDS):
                self._known.update(words)

    def is_english(self, passage: str, read: str = "") -> bool:
        """Return whether a passage seems to be English.

        `read` is the part that slots read as English.
        """
        words = _alphabetic_words(passage)
        return _has_enough_known(
            words, self._known.intersection(words).union(_alphabetic_words(read))
        )


def _alphabetic_words(text: str) -> list[str]:
    """Return the alphabetic words of a text, without single letters, which suggest no language."""
    return [word for word in words_of(text) if len(word) > 1 and word.isalpha()]


def _has_enough_known(words: list[str], known: set[str] | frozenset[str]) -> bool:
    """Return whether at least `ENGLISH_SHARE` of the words are known, or there are no words."""
    return sum(word in known for word in words) >= ENGLISH_SHARE * len(words)
