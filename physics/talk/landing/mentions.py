"""Mentions, which are values with their places in a text, and a finder for listed values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from physics.core.encoding import Json

_INSIDE_A_WORD = r"[-'\u2019\u2010\u2011]"
"""An apostrophe or a hyphen with a letter on each side does not end a word."""


@dataclass(frozen=True, order=True)
class Mention:
    """A value that a text states, with its span. The value is None if it could not be read."""

    start: int
    end: int
    value: Json = field(compare=False)

    def overlaps(self, others: Iterable["Mention"]) -> bool:
        """Return whether this mention shares a character with any of the others."""
        return any(self.start < other.end and other.start < self.end for other in others)


class Phrases:
    """A finder of values by name or alias, as whole words in any case, the longest first."""

    def __init__(self, *listings: Mapping[str, Sequence[str]], beside_digits: bool = False) -> None:
        """Take mappings from values to aliases. If two give the same phrase, the later one wins."""
        self._meanings = {
            _folded(phrase): value
            for listing in listings
            for value, aliases in listing.items()
            for phrase in (value, *aliases)
        }
        written = {p for listing in listings for v, more in listing.items() for p in (v, *more)}
        letter = r"[^\W\d]" if beside_digits else r"\w"
        ordered = sorted(written, key=lambda phrase: (-len(phrase), phrase))
        self._source = "(?i)" + "|".join(_as_whole_words(p.strip(), letter) for p in ordered)

    def find(self, text: str) -> list[Mention]:
        """Return a mention for each listed phrase in a text, in order."""
        matches = ((match, _folded(match[0])) for match in re.finditer(self._source, text))
        return [Mention(*m.span(), self._meanings[p]) for m, p in matches if p in self._meanings]


def _folded(phrase: str) -> str:
    """Return a phrase case-folded, with single spaces between its words."""
    return " ".join(phrase.casefold().split())


def _as_whole_words(phrase: str, letter: str) -> str:
    """Return a pattern that matches a phrase with any spacing, but not inside a longer word."""
    before = f"(?<!{letter})(?<!{letter}{_INSIDE_A_WORD})" if phrase[0].isalnum() else ""
    after = f"(?!{_INSIDE_A_WORD}?{letter})" if phrase[-1].isalnum() else ""
    return before + r"\s+".join(map(re.escape, phrase.split())) + after
