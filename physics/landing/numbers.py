"""Numbers and amounts of money in a text. How they are written is never taken from the locale."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from text_to_num import Token, find_numbers

from physics.landing.mentions import Mention, Phrases

MOST_DIGITS = 30
"""A longer run is a code, and not a quantity. A pattern can take it."""

CURRENCIES = {
    "$": ["dollar", "dollars", "bucks"],
    "¥": [],
    "USD": ["US$", "US dollars"],
    "EUR": ["€", "euro", "euros"],
    "GBP": ["£", "pound", "pounds", "quid"],
    "INR": ["₹"],
    "JPY": ["yen"],
    "CNY": ["yuan"],
    **{code: [] for code in "AUD BRL CAD CHF DKK HKD MXN NOK NZD PLN SEK SGD ZAR".split()},
}
"""A sign that several currencies share stays a sign, unless the slot says what it means."""

_SCALES = {"k": 10**3, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_IN_DIGITS = re.compile(
    r"(?<![\w.,:/])(?<!\w-)(?P<digits>[-\u2212]?[.,]?[0-9]++(?:[.,][0-9]+)*+)"
    r"(?P<scale>k\b| (?:hundred|thousand|million|billion)\b)?(?![:/-][0-9]|(?:st|nd|rd|th)\b)",
    re.IGNORECASE,
)
_POINTS_AT_A_THING = re.compile(
    r"\b(?:an?|the|this|that|which|no|any|another|every|each)\s+(?:\w+\s+)?$", re.IGNORECASE
)
_LOOK_BACK = 40
"""Characters before `one` in which to look for the words that make it a pronoun."""


def numbers_in(text: str, decimal: str) -> list[Mention]:
    """Numbers in digits or English words. `decimal` is the mark before a fraction."""
    found = list(_in_digits(text, decimal))
    return sorted([*found, *(each for each in _in_words(text) if not each.overlaps(found))])


def amounts_in(text: str, decimal: str, currencies: Mapping[str, Sequence[str]]) -> list[Mention]:
    """Numbers with a currency on either side. `currencies` adds to the known ones, and wins."""
    signs = Phrases(CURRENCIES, currencies, beside_digits=True).find(text)
    blanked = list(text)
    for sign in signs:
        blanked[sign.start : sign.end] = " " * (sign.end - sign.start)
    numbers = numbers_in("".join(blanked), decimal)
    found: list[Mention] = []
    for sign in signs:
        # In "2 $5 stamps" both numbers touch the sign. The closer one is the amount.
        following = bisect(numbers, sign)
        either = numbers[max(0, following - 1) : following + 1]
        gaps = ((text[min(n.end, sign.end) : max(n.start, sign.start)], n) for n in either)
        beside = [(gap, n) for gap, n in gaps if not gap.strip() and not n.overlaps(found[-1:])]
        if beside:
            _, number = min(beside)
            start, end = min(number.start, sign.start), max(number.end, sign.end)
            is_owed = text[start - 1 : start] == "-" and not text[: start - 1][-1:].strip()
            value = {"amount": -number.value if is_owed else number.value, "currency": sign.value}
            found.append(Mention(start - is_owed, end, value))
    return found


def _in_digits(text: str, decimal: str) -> Iterator[Mention]:
    grouping = "," if decimal == "." else "."
    well_formed = rf"-?(\d*|[1-9]\d?\d?([{grouping}]\d\d\d)+)([{decimal}]\d+)?"
    for match in _IN_DIGITS.finditer(text):
        digits = match["digits"].replace("\u2212", "-")
        if len(digits) <= MOST_DIGITS and re.fullmatch(well_formed, digits):
            digits = digits.replace(grouping, "").replace(decimal, ".")
            scale = _SCALES.get((match["scale"] or "").strip().casefold(), 1)
            value = int(digits) * scale if "." not in digits else float(Decimal(digits) * scale)
            yield Mention(*match.span(), value)


class _Word(Token):  # type: ignore[misc]
    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def text(self) -> str:
        """The library reads the letter O as zero, which is right only in dictation."""
        word = self.match[0]
        return word if word.isascii() and word.lower() != "o" else ","


def _in_words(text: str) -> Iterator[Mention]:
    words = [_Word(match) for match in re.finditer(r"\w+(?:-\w+)*|\S", text)]
    for number in find_numbers(words, "en", 0):
        start, end = words[number.start].match.start(), words[number.end - 1].match.end()
        is_pronoun = text[start:end].lower() == "one" and _POINTS_AT_A_THING.search(
            text, max(0, start - _LOOK_BACK), start
        )
        if not (number.is_ordinal or is_pronoun):
            yield Mention(start, end, int(number.text) if number.text.isdigit() else number.value)
