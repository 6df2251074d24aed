"""Moves the files that a test has made into a program's own temporary folder, `tmp`."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

MOST_FILES, LARGEST_FILE = 8, 3000
"""A program writes at most so many of a folder's files, and none with more bytes."""

_RANDOM_NAME = re.compile(r"(?<![a-z0-9])(tmp|(?<=[._-]))(?=\w*\d|(?<=tmp))[a-z0-9_]{8}(?![^./])")


class TemporaryPaths:
    """Gives each of a test's own paths a name that is the same in every run."""

    def __init__(self, root: str, tracked: Collection[str]) -> None:
        """Take the project's folder, and the paths in it that no test has made."""
        self._root = root
        self._tracked = {path.partition("/")[0] for path in tracked}
        folders = f"{re.escape(tempfile.gettempdir())}(/pytest-of-[^/]+/pytest-\\d+/[^/]+|(?=/))"
        self._start = re.compile(f"{re.escape(root)}(?P<project>/|$)|{folders}/?").match
        self._names: dict[str, str] = {}

    def forget_names(self) -> None:
        """Start numbering the random names afresh, for another test."""
        self._names.clear()

    def name_of(self, text: str) -> str | None:
        """Return a path's name under `tmp`, or None if the text is not a path of a test's own."""
        if not (start := self._start(text)) or "\n" in text:
            return None
        rest = text[start.end() :]
        if start["project"] is not None and not rest:
            return None
        if start["project"] and (
            rest.partition("/")[0] in self._tracked or not os.path.exists(text)
        ):
            return None
        return _RANDOM_NAME.sub(self._steady_name, rest)

    def makers(self, text: str) -> Iterator[str]:
        """Yield the statements that make a path, and the files under it, as they are now."""
        with suppress(OSError, ValueError):
            path = Path(text)
            inside = sorted(path.rglob("*"))[:MOST_FILES] if path.is_dir() else []
            for one in (path.parent, path, *inside):
                if name := self.name_of(str(one)):
                    yield from _maker(one, f"(tmp / {name!r})")

    def _steady_name(self, random: re.Match[str]) -> str:
        """Return the name that stands for one that `tempfile` chose."""
        return self._names.setdefault(random[0], f"temp{len(self._names) + 1}")


def _maker(path: Path, target: str) -> Iterator[str]:
    """Yield the statement that makes a copy of a folder or a small file at `target`, if any."""
    if path.is_dir():
        yield f"{target}.mkdir(parents=True, exist_ok=True)"
    elif path.is_file() and path.stat().st_size <= LARGEST_FILE:
        data = path.read_bytes()
        is_text = data.isascii() and b"\0" not in data
        yield (
            f"{target}.write_text({data.decode()!r})"
            if is_text
            else f"{target}.write_bytes({data!r})"
        )
