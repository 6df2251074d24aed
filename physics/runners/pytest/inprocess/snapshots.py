"""Matches snapshot files to tests, where a plugin names the files after a test or a case."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from physics.runners.pytest.messages import CollectedTest


def _plain(name: str) -> str:
    """Return the words of a name joined by underscores, since plugins replace punctuation."""
    return "_".join(re.findall(r"[^\W_]+", name))


def _stem(path: str) -> str:
    """Return a file's name up to its first dot."""
    return os.path.basename(path).partition(".")[0]


class Snapshots:
    """An index of snapshot files by the module, function and case that own them.

    A file for one case belongs to that case alone, so that adding a case changes no other.
    """

    def __init__(self, paths: Collection[str], tests: Sequence[CollectedTest]) -> None:
        """Index the files among `paths` that are named after one of the tests or its module."""
        self._files: dict[tuple[str, str, str], list[str]] = {}
        self._definitions: dict[str, dict[str, set[str]]] = {}
        """This maps each function's plain name to the files that define it, and their cases."""
        for test in tests:
            if test.get("function") and test["file"]:
                definitions = self._definitions.setdefault(_plain(test["function"]), {})
                definitions.setdefault(test["file"], set()).add(_plain(test.get("case", "")))
        # A doctest or a test among the source has no snapshots that are named for its module.
        files = {file for definitions in self._definitions.values() for file in definitions}
        self._modules = {file for file in files if "test" in _stem(file).lower()}
        self._stems = set(map(_stem, self._modules))
        for path in paths:
            if not path.endswith((".py", ".pyc")):
                for owner in self._owners(path):
                    self._files.setdefault(owner, []).append(path)

    def of(self, test: CollectedTest, *, by_place: bool) -> list[str]:
        """Return the paths of a test's snapshots, or with `by_place` those of all its cases."""
        file = test["file"] or ""
        function = _plain(test.get("function") or "")
        cases = [_plain(test.get("case", ""))]
        if by_place:
            cases = list(self._definitions.get(function, {}).get(file, ()))
        keys = [(file, "", ""), *((file, function, case) for case in ["", *cases])]
        return [path for key in keys for path in self._files.get(key, ())] if function else []

    def _owners(self, path: str) -> list[tuple[str, str, str]]:
        """Return each module, function and case that owns a file. An empty name stands for all."""
        bare = os.path.splitext(path)[0]
        parts = list(re.finditer(r"[^/.]+", bare))
        stems = self._stems.intersection(part[0] for part in parts)
        for part in parts[::-1]:
            if part[0] in stems:
                continue
            words = _plain(part[0]).split("_")
            for length in range(len(words), 0, -1):
                function = "_".join(words[:length])
                definitions = self._definitions.get(function, {})
                case = _plain(bare[part.start() :])[len(function) + 1 :]
                if files := [file for file in definitions if not stems or _stem(file) in stems]:
                    return [
                        (file, function, _case_among(case, definitions[file])) for file in files
                    ]
        names = stems.intersection([*path.split("/")[:-1], _stem(path)])
        beside = (file for file in self._modules if _stem(file) in names) if names else ()
        return [(file, "", "") for file in beside if path.startswith(os.path.dirname(file))]


def _case_among(words: str, cases: Collection[str]) -> str:
    """Return the longest of `cases` that the underscored `words` start with, or "" for none.

    A plugin may add a number, or a file's own name, to the name of a case.
    """
    while words and words not in cases:
        words = words.rpartition("_")[0]
    return words
