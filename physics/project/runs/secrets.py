"""Keeping the contents of untracked files out of the record, when a failing test prints them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from physics.core.bundle import Bundle
from physics.core.storage.store import Store
from physics.execution.secrets import looks_secret, passwords_in_urls

MOST_BYTES, MOST_FILES = 256 << 10, 200
"""A larger file is taken for data. So are more files than this, unless a name says otherwise."""

SHORTEST_CREDENTIAL = 6
"""A shorter value is not taken for a credential."""

PART = 10
"""A runner may cut the middle out of a long value, so each end is looked for by itself."""

_values_in = re.compile(r"""^(?:[^=:]*[=:])?[ \t]*["']?(\S.*?)["']?[,;]?[ \t]*(?: #.*)?$""").findall
_keys_in = re.compile(r"(?<![\w+/-])(?=[\w+/-]*\d)(?=[\w+/-]*[A-Za-z])[\w+/-]{20,}").findall


def credentials_in(text: str, *, is_all_secret: bool) -> Iterator[str]:
    """Yield each value in a text that looks like a credential, and its two ends.

    If it `is_all_secret`, as a private file is, every value counts as one.
    """
    for line in text.splitlines():
        values = _values_in(line) if is_all_secret or looks_secret(line) else []
        for value in (*values, *passwords_in_urls(line), *_keys_in(line)):
            if len(value) >= SHORTEST_CREDENTIAL:
                yield from (value, value[:PART], value[-PART:])


def is_private(path: str) -> bool:
    """Return whether a file's name suggests that it holds credentials."""
    return bool(re.search(r"(^|/)\.(?!git)\w|\.(env|pem|key)$", path) or looks_secret(path))


def redactor_for(bundle: Bundle, store: Store, home: Path | None) -> Callable[[str], str]:
    """Return a function that replaces whatever looks like a credential of an unstored file."""
    files = (bundle.body | bundle.derive).items()
    unstored = {path: store.in_memory[file.id] for path, file in files if file.id in store.private}
    for path in filter(is_private, bundle.needs.reads) if home else ():
        with (
            suppress(OSError),
            open(os.path.join(home or "", os.path.expanduser(path)), "rb") as file,
        ):
            unstored[path] = file.read(MOST_BYTES + 1)
    marks: dict[str, str] = {}
    for path, data in unstored.items():
        if len(data) <= MOST_BYTES and (is_private(path) or len(unstored) <= MOST_FILES):
            found = credentials_in(data.decode(errors="replace"), is_all_secret=is_private(path))
            marks |= dict.fromkeys(found, f"[from {path}]")
    if not marks:
        return lambda text: text
    choices = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    find = re.compile(rf"(?<![\w+-])[\w+-]*?({choices})[\w+-]*")
    return lambda text: find.sub(lambda match: marks[match[1]], text)
