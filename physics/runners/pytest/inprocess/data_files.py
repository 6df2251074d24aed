"""Guesses which data files a test reads, from the strings in the code that it reaches."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256

from .modules import Sources
from .reachable import ReachableCode

_LISTING = {"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk", "copytree"}
LONGEST_PATH = 300


class DataFiles:
    """An index of the tests' data files, by the words that a test could name them with.

    A file counts if it and its folder are both named. A folder that is named alone counts whole. A
    file that is added for a new test therefore changes no test that names its own files.
    """

    def __init__(self, sources: Sources, code: set[str]) -> None:
        """Index the test files, except those in `code`, which hold tests or hooks."""
        self._sources = sources
        self._by_word: dict[str, list[str]] = {}
        self._by_folder: dict[str, dict[str, list[str]]] = {}
        self._with_tests = {os.path.dirname(path) for path in code}
        for path in sources.test_paths - code:
            *folders, name = path.split("/")
            is_module = name.endswith(".py")
            for word in {name} if is_module else {name, name.partition(".")[0] or name}:
                self._by_word.setdefault(word, []).append(path)
            for depth, word in enumerate(folders, 1):
                folder = "/".join(folders[:depth])
                if not (is_module and folder in self._with_tests):
                    self._by_folder.setdefault(word, {}).setdefault(folder, []).append(path)
        self._fact = cache(self._fact_about)
        self._examined: set[str] = set()
        self._words: dict[str, list[str]] = {}
        """Those of the examined strings that have words of the index are here."""

    def facts(
        self, reached: ReachableCode, own_names: set[str], snapshots: Iterable[str] = ()
    ) -> set[tuple[object, ...]]:
        """Return the name and digest of each data file that the reached code may read.

        Files named after `own_names` count too, since snapshot plugins name their files after the
        test or its module. The paths in `snapshots` always count.
        """
        if not self._by_word:
            return set(map(self._fact, snapshots))
        words = self._words_in(reached.strings)
        folders = {f: files for word in words for f, files in self._by_folder.get(word, {}).items()}
        near = tuple(f"{folder}/" for folder in folders)
        paths = {
            path
            for word in words
            for path in self._by_word.get(word, ())
            if path.startswith(near) or os.path.dirname(path) in reached.folders
        }
        is_listed = bool(_LISTING & reached.attributes or _LISTING & reached.names)
        for folder, files in sorted(folders.items(), reverse=True):
            if is_listed or (paths.isdisjoint(files) and folder not in self._with_tests):
                paths.update(files)
        paths.update(path for name in own_names for path in self._by_word.get(name, ()))
        return set(map(self._fact, paths.union(snapshots)))

    def _words_in(self, strings: set[str]) -> set[str]:
        """Return the words in some strings that name a data file or its folder."""
        for text in strings - self._examined:
            parts = _parts(text) if len(text) <= LONGEST_PATH else ()
            if words := [one for one in parts if one in self._by_word or one in self._by_folder]:
                self._words[text] = words
            self._examined.add(text)
        return {word for text in self._words.keys() & strings for word in self._words[text]}

    def _fact_about(self, path: str) -> tuple[object, ...]:
        """Return a file's name with the digest of its contents, or a link's with its target."""
        if os.path.islink(place := f"{self._sources.root}/{path}"):
            return os.path.basename(path), "link", os.readlink(place)
        with open(place, "rb") as file:
            # git may have converted the line endings.
            content = file.read().replace(b"\r\n", b"\n")
        return os.path.basename(path), sha256(content).hexdigest()

    def of_file(self, path: str) -> tuple[object, ...]:
        """Return the digest of a file's contents, or a link's target, without the file's name."""
        return self._fact(path)[1:]


def _parts(text: str) -> Iterator[str]:
    """Yield each part of a path, and also its stem, since `case.in` often leads to `case.out`."""
    for part in re.split(r"[/\\]", text):
        yield from {part, part.partition(".")[0]}
