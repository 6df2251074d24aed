"""Keeping what an untracked file says out of the record, where a failing test prints it."""

import re
from collections.abc import Callable, Iterator

from physics.data.bundle import Bundle
from physics.sandbox.secrets import looks_secret
from physics.storage.store import Store

MOST_BYTES, MOST_FILES = 256 << 10, 200
"""A larger file is data, and no list of credentials. So are more files, unless a name says so."""

SHORTEST = 6
PART = 10
"""A runner may cut the middle out of a long value, so each end is looked for by itself."""

_values_in = re.compile(r"""(?:[=:]|^)[ \t]*["']?([^\s"'=]+)["']?[,;]?[ \t]*(?=#|$)""").findall
_keys_in = re.compile(r"(?<![\w+/-])(?=[\w+/-]*\d)(?=[\w+/-]*[A-Za-z])[\w+/-]{20,}").findall


def credentials_in(text: str, *, is_private: bool) -> Iterator[str]:
    """Yield each value that looks like one, and its two ends. In a private file all values do."""
    for line in text.splitlines():
        values = _values_in(line) if is_private or looks_secret(line) else []
        for value in (each for each in (*values, *_keys_in(line)) if len(each) >= SHORTEST):
            yield from (value, value[:PART], value[-PART:])


def hiding(bundle: Bundle, store: Store) -> Callable[[str], str]:
    """Return a function that replaces whatever looks like a credential of a withheld file."""
    marks, is_crowded = dict[str, str](), len(store.private) > MOST_FILES
    for path, file in (bundle.body | bundle.derive).items():
        if file.id in store.private and len(data := store.lent[file.id]) <= MOST_BYTES:
            is_private = "/." in f"/{path}" or looks_secret(path)
            if is_crowded and not is_private:
                continue
            found = credentials_in(data.decode(errors="replace"), is_private=bool(is_private))
            marks |= dict.fromkeys(found, f"[from {path}]")
    if not marks:
        return lambda text: text
    choices = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    find = re.compile(rf"(?<![\w+-])[\w+-]*?({choices})[\w+-]*")
    return lambda text: find.sub(lambda match: marks[match[1]], text)
