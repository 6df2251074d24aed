"""Telling from a failure's message that a test was given a name which it should not have."""

import re
from collections.abc import Iterable

from physics.core.renames import Rename

_says_a_name_is_missing = re.compile(
    r"(Attribute|Name|Import|ModuleNotFound|Reference)Error|unexpected keyword|is not a \w+$"
    r"|[Cc]annot find|does not (exist|provide)|undefined:|no (field|method|function|variant)"
    r"|unknown field|unresolved|failed to resolve"
).search


def misses_a_new_name(failure: str, renames: Iterable[Rename]) -> bool:
    """Return whether some line of a failure says that one of the new names is not there."""
    new_words = {word for one in renames for word in _words_in(one.new.name or one.new.module)}
    lines = filter(_says_a_name_is_missing, failure.splitlines())
    return any(not new_words.isdisjoint(_words_in(line)) for line in lines)


def _words_in(text: str) -> list[str]:
    """Return the words of a text, without any that ends a path as its suffix."""
    return re.findall(r"[\w$]+", re.sub(r"\.(py|go|rs|[cm]?[jt]sx?)\b", "", text))
