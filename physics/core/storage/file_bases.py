"""Choosing the stored file that a new version of a project's file is compressed against."""

import os
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import NamedTuple

from physics.core.bundle import Files

MOST_COMPARED = 20
"""A file at a new path is compared with this many earlier files, to find where it came from."""


class FileBase(NamedTuple):
    """A stored version of a file, with the length of its own chain of bases."""

    id: str
    depth: int
    data: bytes


class FileBases:
    """The files of the last recorded candidate, as bases for those of the next."""

    def __init__(
        self, earlier: Files, unchanged: Collection[str], load: Callable[[str], FileBase | None]
    ) -> None:
        """Take the earlier files by path, and the ids of the files that the new candidate has.

        `load` returns the version with an id, or None if that cannot be a base.
        """
        self._earlier = earlier
        self._load = lru_cache(MOST_COMPARED)(load)
        self._replaced: dict[str, list[str]] = {}
        """This lists the ids of the files that changed or went, by name and by suffix."""
        for path, file in earlier.items():
            if file.id not in unchanged:
                for key in _name_and_suffix(path):
                    self._replaced.setdefault(key, []).append(file.id)

    def base_for(self, path: str, data: bytes) -> FileBase | None:
        """Return the earlier file at this path or else, as after a move, the most similar one."""
        if path in self._earlier:
            return self._load(self._earlier[path].id)
        name, suffix = _name_and_suffix(path)
        ids = self._replaced.get(name) or self._replaced.get(suffix, [])
        lines = set(data.splitlines())
        bases = filter(None, map(self._load, ids[:MOST_COMPARED]))
        return max(bases, key=lambda base: len(lines & set(base.data.splitlines())), default=None)


def _name_and_suffix(path: str) -> tuple[str, str]:
    """Return a path's last part, and its suffix as a pattern such as `*.py`."""
    return os.path.basename(path), f"*{os.path.splitext(path)[1]}"
