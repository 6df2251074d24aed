"""Find dates in a text. What the caller left open is never filled in from a clock or a locale."""

import re
from datetime import date

from physics.talk.landing.mentions import Mention
from physics.talk.landing.numbers import numbers_in

_MONTHS = """january february march april may june july august september october november
    december""".split()
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:sept|{'|'.join(m[:3] for m in _MONTHS)})\b\.??)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:\.?,? (?P<year>(?:19|20)\d\d))?"
_CALENDAR_FORMS = (
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
    rf"{_DAY} (?:of )?{_MONTH}(?! (?:i|we|be|not|have)\b){_YEAR}",
    rf"{_MONTH} (?:the )?{_DAY}{_YEAR}",
)
_DAYS_FROM_TODAY = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
}
_WEEKDAY = r"(?:(?:last|this|next) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_UNIT = re.compile(r"\s+(?:days?|(?P<weeks>weeks?))\b(?P<ago>\s+ago\b)?", re.IGNORECASE)
_LEAP_YEAR = 2000
"""A date with no year is checked in this year, so that 29 February passes."""


def dates_in(text: str, order: str | None) -> list[Mention]:
    """Return the dates in a text, in order. `order` says whether the day or the month comes first.

    A value looks like `2024-03-05`, `--03-05`, `today`, `today+2`, `today-7`, `friday` or `next
    friday`. A date that is impossible, or could be read in two ways, has the value None.
    """
    found = [
        Mention(*match.span(), _calendar_date(match.groupdict(), order))
        for form in _CALENDAR_FORMS
        for match in _find(form, text)
    ]
    for phrase, days in _DAYS_FROM_TODAY.items():
        found += [Mention(*match.span(), _from_today(days)) for match in _find(phrase, text)]
    for match in _find(_WEEKDAY, text):
        if not any(0 < later.start - match.end() <= len(", the ") for later in found):
            found.append(Mention(*match.span(), " ".join(match[0].lower().split())))
    kept: list[Mention] = []
    for mention in found + _relative_dates(text):
        if not mention.overlaps(kept):
            kept.append(mention)
    return sorted(kept)


def _find(form: str, text: str) -> list[re.Match[str]]:
    """Return the matches of a date pattern that are not part of a longer word or number."""
    source = r"(?<![\w/])(?<!\d[-.])(?:" + form.replace(" ", r"\s+") + r")(?!\w|[-/.:]\d)"
    return list(re.finditer(source, text, re.IGNORECASE | re.ASCII))


def _calendar_date(parts: dict[str, str], order: str | None) -> str | None:
    """Return a date's matched parts as `2024-03-05`, or as `--03-05` if it has no year.

    Return None if the date is impossible or ambiguous.
    """
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        by_order = {"month-first": (first, second), "day-first": (second, first)}
        days = {by_order[order]} if order else set(by_order.values())
    else:
        month = parts["month"].lower()
        abbreviations = [name[:3] for name in _MONTHS]
        number = int(month) if month.isdigit() else abbreviations.index(month[:3]) + 1
        days = {(number, int(parts["day"]))}
    year = parts["year"]
    possible = [day for day in days if _exists(int(year or _LEAP_YEAR), *day)]
    if len(possible) != 1 or (year and len(year) != len("2000")):
        return None
    return "{}-{:02}-{:02}".format(year or "-", *possible[0])


def _exists(year: int, month: int, day: int) -> bool:
    """Return whether the calendar has this day."""
    try:
        date(year, month, day)
    except ValueError:
        return False
    return True


def _relative_dates(text: str) -> list[Mention]:
    """Return the dates that are counted from today, such as `in 3 days` and `two weeks ago`."""
    found = []
    for number in numbers_in(text, "."):
        unit = _UNIT.match(text, number.end)
        if unit and isinstance(number.value, int):
            days = number.value * (7 if unit["weeks"] else 1)
            if unit["ago"]:
                found.append(Mention(number.start, unit.end(), _from_today(-days)))
            elif ahead := re.search(r"(?i)\bin\s+$", text[: number.start]):
                found.append(Mention(ahead.start(), unit.end(), _from_today(days)))
    return found


def _from_today(days: int) -> str:
    """Format an offset in days as `today`, `today+2` or `today-7`."""
    return f"today{days:+}" if days else "today"
