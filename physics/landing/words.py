"""A text as words, whatever its case, punctuation and Unicode form."""

import re
import unicodedata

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
