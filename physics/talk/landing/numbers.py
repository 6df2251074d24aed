"""Find numbers and amounts of money in a text. Their format is never taken from the locale."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from text_to_num import Token, find_numbers

from physics.core.encoding import Json
from physics.talk.landing.mentions import Mention, Phrases

MOST_DIGITS = 30
"""A longer run of digits is a code, and not a quantity. A slot's `pattern` can take it."""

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

_SIGN = "¤"
"""This stands in for each character of a currency while the numbers around it are read."""

_POWERS = {"k": 3, "hundred": 2, "thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_POWERS_OF_MONEY = {**_POWERS, "grand": 3, "m": 6, "mn": 6, "mil": 6, "b": 9, "tn": 12}
_LARGE = r"(?:hundred|thousand|[a-z]+illion|dozen|lakh|crore)"
_SCALE = rf"(?:{_LARGE}s?|grand|k|[mbt]l?n|mil|mio)\b"
_PART = r"(?:half|halves|(?:quarter|third|(?:four|fif|six|seven|eigh|nin|ten|hundred)th)s?)\b"
_DASH = r"[-~\u2010-\u2014\u2212]"
_GROUPING = r"['\u2019\u00a0\u2009\u202f]"
_IN_DIGITS = re.compile(
    r"(?<![\w.,:/])(?<!\w-)(?P<digits>[-\u2212]?[.,]?[0-9]++"
    rf"(?:[.,'\u2019][0-9]+|{_GROUPING}[0-9]{{3}}\b)*+)(?!(?:st|nd|rd|th)\b)"
    rf"(?P<suffix>[\s-]*{_SCALE}|\s+[mb]\b|[a-z]\w*)?+(?![:/-][0-9])",
    re.IGNORECASE,
)
_MODIFIER_BEFORE = re.compile(
    rf"(?:\b(?:minus|negative)\s+{_SIGN}*|\b{_PART}\s+(?:of\s+)?an?\s+|[0-9][\^\u2044]"
    rf"|(?<!\S)[\u2013\u2014]|(?<=[0-9]){_DASH}{_SIGN}+)\Z",
    re.IGNORECASE,
)
_MODIFIER_AFTER = re.compile(
    rf"(?:[\s-]*(?:{_SCALE}|{_PART}|[¼-¾\u2150-\u215e])|[²³_]\w*|\s+[0-9]+/[0-9]+\b(?!/)"
    rf"|[\s{_SIGN}]+and\s+(?:an?|\w+)[\s-]+{_PART}|\s+point\s+[0-9]+|[\^\u2044][0-9]+)+",
    re.IGNORECASE,
)
_RANGE = re.compile(rf"(?: ?{_SIGN}+)? *(?:{_DASH}|/) *(?:{_SIGN}+ ?)?")
_CENTS = re.compile(r"\s*(?:cents?|pence|penny|p|c|¢)(?!\w)", re.IGNORECASE)
_ENDS_IN_A_DETERMINER = re.compile(
    r"\b(?:an?|the|this|that|which|no|any|another|every|each)\s+(?:\w+\s+)?$", re.IGNORECASE
)
_LOOK_BACK = 40
"""Words that change a number's meaning are looked for this many characters before it."""


def numbers_in(text: str, decimal: str, *, money: bool = False) -> list[Mention]:
    """Return the numbers in a text, in digits or English words. `decimal` is the decimal mark.

    A number that can be read only in part, such as `half a million`, has the value None.
    """
    digits = list(_in_digits(text, decimal, money))
    ends = {number.end for number in digits}
    pieces = [*digits, *(number for number in _in_words(text) if number.end not in ends)]
    found: list[Mention] = []
    for piece in sorted(_include_modifiers(text, number) for number in pieces):
        if found and _belong_together(text, found[-1], piece):
            found[-1] = Mention(found[-1].start, max(found[-1].end, piece.end), None)
        else:
            found.append(piece)
    return found


def amounts_in(text: str, decimal: str, currencies: Mapping[str, Sequence[str]]) -> list[Mention]:
    """Return the numbers that have a currency on either side, as amounts of money.

    `currencies` adds to the known ones, and overrides them. An amount that can be read only in part
    has the value None.
    """
    signs = Phrases(CURRENCIES, currencies, beside_digits=True).find(text)
    blanked = list(text)
    for sign in signs:
        blanked[sign.start : sign.end] = _SIGN * (sign.end - sign.start)
    numbers = numbers_in("".join(blanked), decimal, money=True)
    found: list[Mention] = []
    for sign in signs:
        # In "2 $5 stamps" both numbers touch the sign. The closer one is the amount.
        following = bisect(numbers, sign)
        either = numbers[max(0, following - 1) : following + 1]
        gaps = ((text[min(n.end, sign.end) : max(n.start, sign.start)], n) for n in either)
        beside = [(gap, n) for gap, n in gaps if not gap.strip() and not n.overlaps(found[-1:])]
        if beside and not sign.overlaps(found[-1:]):
            _, number = min(beside)
            start, end = min(number.start, sign.start), max(number.end, sign.end)
            is_negative = bool(re.fullmatch(r"[\s(]?[-\u2212]", text[max(0, start - 2) : start]))
            after = bisect(numbers, number)
            whole = Mention(start, end, number.value)
            end, size = _with_cents(text, whole, numbers[after : after + 1])
            value = None
            if size is not None:
                value = {"amount": -size if is_negative else size, "currency": sign.value}
            found.append(Mention(start - 1 if is_negative else start, end, value))
    return found


def _with_cents(text: str, whole: Mention, later: Sequence[Mention]) -> tuple[int, Json]:
    """Return where an amount ends and its size, with any cents that follow it.

    The size is None if that is unclear: the 50 of "20 euros 50" may or may not be cents.
    """
    for part in later:
        gap = text[whole.end : part.start]
        unit = _CENTS.match(text, part.end)
        if unit and re.fullmatch(r"(?i),?\s*(?:and\s+)?", gap):
            if isinstance(whole.value, int) and whole.value >= 0 and part.value in range(100):
                return unit.end(), (whole.value * 100 + part.value) / 100
            return unit.end(), None
        counts_something = re.match(
            r"\s*(?!(?:and|for|to|on|in|please)\b)[\w€£$]", text[part.end :]
        )
        if not gap or (gap == " " and not counts_something):
            return part.end, None
    return whole.end, whole.value


def _include_modifiers(text: str, piece: Mention) -> Mention:
    """Extend a number over adjacent words that change its value, which then becomes None."""
    before = _MODIFIER_BEFORE.search(text, max(0, piece.start - _LOOK_BACK), piece.start)
    after = _MODIFIER_AFTER.match(text, piece.end)
    start = before.start() if before else piece.start
    end = after.end() if after else piece.end
    return Mention(start, end, None if before or after else piece.value)


def _belong_together(text: str, first: Mention, second: Mention) -> bool:
    """Return whether two neighbouring numbers are parts of one expression, such as a range."""
    left, right = text[first.start : first.end].lower(), text[second.start : second.end].lower()
    gap = text[first.end : second.start].lower()
    separator = gap + "-" if right.startswith("-") else gap
    if not gap or _RANGE.fullmatch(separator):
        return True
    if re.search(rf"{_SCALE}$", left):
        return bool(re.fullmatch(r",?\s+(?:and\s+)?", gap))
    if re.fullmatch(r"[^\S\n]+", gap):
        return left[-1].isdigit() == right[0].isdigit()
    # The scale of "2 to 3 million" is also that of the 2.
    is_scaled = re.search(rf"(?:{_SCALE}|[0-9][mb])$", right)
    is_small = None not in (first.value, second.value) and first.value * 100 <= second.value
    return bool(is_scaled and is_small and re.fullmatch(rf"\s+(?:to|or|and)\s+{_SIGN}*", gap))


def _in_digits(text: str, decimal: str, money: bool) -> Iterator[Mention]:
    """Yield the numbers that are written in digits, scaled by a suffix such as `k` or `million`."""
    grouping = "," if decimal == "." else "."
    well_formed = rf"-?(\d*|[1-9]\d?\d?([{grouping}]\d\d\d)+)([{decimal}]\d+)?"
    powers = {"": 0, **(_POWERS_OF_MONEY if money else _POWERS)}
    for match in _IN_DIGITS.finditer(text):
        digits = re.sub(_GROUPING, grouping, match["digits"].replace("\u2212", "-"))
        suffix, end = (match["suffix"] or "").lower(), match.end()
        power = powers.get(suffix.lstrip().lstrip("-"))
        if not money and re.fullmatch(rf"(?!{_SCALE}|[mb]$)[a-z]+|\s+m", suffix):
            power, end = 0, match.end("digits")  # The suffix is a unit, as in "12kg".
        value: float | None = None
        if power is not None and len(digits) <= MOST_DIGITS and re.fullmatch(well_formed, digits):
            digits = digits.replace(grouping, "").replace(decimal, ".")
            scale = 10**power
            value = int(digits) * scale if "." not in digits else float(Decimal(digits) * scale)
        yield Mention(match.start(), end, value)


class _Word(Token):  # type: ignore[misc]
    """A token of the text, in the form that `text_to_num` reads."""

    def __init__(self, match: re.Match[str]) -> None:
        """Wrap a match of one word or punctuation mark."""
        self.match = match

    def text(self) -> str:
        """Return the word, or a comma for one that is not ASCII or is the letter O.

        The library would read that letter as zero, which is right only in dictation.
        """
        word = self.match[0]
        return word if word.isascii() and word.lower() != "o" else ","


def _in_words(text: str) -> Iterator[Mention]:
    """Yield the cardinal numbers that are written in English words.

    A vague one has the value None.
    """
    words = [_Word(match) for match in re.finditer(r"\w+(?:-\w+)*|\S", text)]
    for number in find_numbers(words, "en", 0):
        start, end = words[number.start].match.start(), words[number.end - 1].match.end()
        phrase = text[start:end].lower()
        before = text[max(0, start - _LOOK_BACK) : start].lower()
        if number.is_ordinal or (phrase == "one" and _ENDS_IN_A_DETERMINER.search(before)):
            continue
        # "A hundred" is a number. "A few hundred", "hundreds" and the end of "point five" are not.
        is_uncounted = re.match(_LARGE, phrase) and not re.search(r"(?:^|\ba)\s*$", before)
        is_vague = is_uncounted or phrase.endswith("s") or re.search(r"\bpoint\s+$", before)
        value = int(number.text) if number.text.isdigit() else number.value
        yield Mention(start, end, None if is_vague else value)
