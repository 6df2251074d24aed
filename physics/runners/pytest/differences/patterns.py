"""Texts that match the regular expressions near a change, above all on only one of its sides."""

import re
import string
from collections.abc import Sequence
from contextlib import suppress

from physics.runners.pytest.differences.values import Values, as_text

MOST_PATTERNS, VARIATIONS = 6, 60
"""Texts are drawn for so many patterns. Each one of a changed pattern is varied so many times."""

Pattern = tuple[str | bytes, int]
"""This is a pattern's text and its flags."""


def matching_texts(
    base: Sequence[Pattern], new: Sequence[Pattern], values: Values, examples: int
) -> list[str]:
    """Return up to `examples` texts for each pattern, and those that tell two versions apart."""
    removed = _compiled([one for one in base if one not in new])
    added = _compiled([one for one in new if one not in base])
    changed = [one for pair in zip(removed, added, strict=False) for one in pair]
    patterns = list(dict.fromkeys([*changed, *removed, *added, *_compiled(new)]))[:MOST_PATTERNS]
    drawn = {one: _draw(one, examples if one in changed else examples // 3) for one in patterns}
    telling: dict[str, None] = {}
    for before, after in zip(removed[:MOST_PATTERNS], added, strict=False):
        texts = [*drawn.get(before, ()), *drawn.get(after, ()), *values.seen[:100]]
        texts += [values.vary_text(text) for text in texts for _ in range(VARIATIONS)]
        short = (text for text in texts if len(text) < 60)  # A pattern may be very slow on more.
        telling.update(
            (text, None) for text in short if _found(before, text) != _found(after, text)
        )
    plain = [text for texts in drawn.values() for text in texts]
    return plain + sorted(telling, key=len)[:300] * (1 + 2 * len(plain) // (len(telling) + 1))


def _compiled(patterns: Sequence[Pattern]) -> list[re.Pattern[str]]:
    """Return those of the patterns that compile, with a pattern of bytes made one of text."""
    found = []
    for text, flags in patterns:
        with suppress(re.error, ValueError, OverflowError, Warning):
            found.append(re.compile(as_text(text), flags & ~re.LOCALE))
    return found


def _found(pattern: re.Pattern[str], text: str) -> object:
    """Return all that a pattern finds in a text."""
    return [(match.span(), match.groups()) for match in pattern.finditer(text)]


def _draw(pattern: re.Pattern[str], count: int) -> list[str]:
    """Return some texts that a pattern matches, which are the same every time."""
    from hypothesis import HealthCheck, Phase, given, settings, strategies
    from hypothesis.errors import HypothesisException

    texts: list[str] = []
    alphabet = string.printable + "é\u0663" + re.sub(r"[\0-\x7f]", "", pattern.pattern)

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategies.from_regex(pattern, fullmatch=True, alphabet=alphabet))
    def keep(text: str) -> None:
        """Keep one text."""
        texts.append(text)

    with suppress(HypothesisException, NotImplementedError):
        keep()
    return texts
