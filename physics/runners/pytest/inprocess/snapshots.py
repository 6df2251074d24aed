"""Which test each file belongs to, of those that a snapshot plugin names after a test or a case."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import Any


def _plain(name: str) -> str:
    """Plugins replace the signs of a name in several ways, so only its words are compared."""
    return "_".join(re.findall(r"[^\W_]+", name))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


class Snapshots:
    """A file for one case is that case's alone, so that adding a case changes no other."""

    def __init__(self, paths: Collection[str], tests: Sequence[Any]) -> None:
        self._files: dict[tuple[str, str, str], list[str]] = {}
        self._homes: dict[str, dict[str, set[str]]] = {}
        """For each function's plain name: the files that define it, with their plain cases."""
        for test in tests:
            if test.get("function") and test["file"]:
                homes = self._homes.setdefault(_plain(test["function"]), {})
                homes.setdefault(test["file"], set()).add(_plain(test.get("case", "")))
        # A doctest or a test among the source has no snapshots that are named for its module.
        files = {file for homes in self._homes.values() for file in homes}
        self._modules = {file for file in files if "test" in _stem(file).lower()}
        self._stems = set(map(_stem, self._modules))
        for path in paths:
            if not path.endswith((".py", ".pyc")):
                for owner in self._owners(path):
                    self._files.setdefault(owner, []).append(path)

    def of(self, test: Any, *, by_place: bool) -> list[str]:
        file, function = test["file"] or "", _plain(test.get("function") or "")
        cases = [_plain(test.get("case", ""))]
        if by_place:
            cases = list(self._homes.get(function, {}).get(file, ()))
        keys = [(file, "", ""), *((file, function, case) for case in ["", *cases])]
        return [path for key in keys for path in self._files.get(key, ())] if function else []

    def _owners(self, path: str) -> list[tuple[str, str, str]]:
        """Return each module, function and case that owns a file. An empty name stands for all."""
        bare = os.path.splitext(path)[0]
        parts = list(re.finditer(r"[^/.]+", bare))
        stems = self._stems.intersection(part[0] for part in parts)
        for part in parts[::-1]:
            words = _plain(part[0]).split("_")
            for length in range(len(words), 0, -1) if part[0] not in stems else ():
                homes = self._homes.get(function := "_".join(words[:length]), {})
                case = _plain(bare[part.start() :])[len(function) + 1 :]
                if files := [file for file in homes if not stems or _stem(file) in stems]:
                    return [(file, function, _case_among(case, homes[file])) for file in files]
        names = stems.intersection([*path.split("/")[:-1], _stem(path)])
        beside = (file for file in self._modules if _stem(file) in names) if names else ()
        return [(file, "", "") for file in beside if path.startswith(os.path.dirname(file))]


def _case_among(words: str, cases: Collection[str]) -> str:
    """Return the case that a name is for. A plugin may add a number to it, or a file's own name."""
    while words and words not in cases:
        words = words.rpartition("_")[0]
    return words
