"""Small pieces of wording that messages share."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a wrong word to the right one, or to the choices."""
    from difflib import get_close_matches

    choices = sorted(choices)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The choices are: {cut(', '.join(choices), 300)}." if choices else ""
