"""Each test's name and identity: its own tokens, and all that it reaches among the tests' files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from physics.core.ids import hash_bytes
from physics.core.test_results import OWN_DIGITS
from physics.runners.shared.jobs import Reported
from physics.runners.shared.outline import Item, Outline, Test, Tokens, clean
from physics.runners.syntax import Code, Language, language_among

OTHER_DIGITS = 32

_words_in = re.compile(rb"[\w$-]+").findall


class Named(NamedTuple):
    name: str
    reported: Reported
    written: Sequence[Test]
    case: str


class Snapshot:
    """A project's files, parsed as they are asked for."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        derive: Collection[str],
        languages: Sequence[Language],
        is_vendored: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self.files, self.derive, self._languages = files, derive, languages
        self.outline, self._is_vendored = cache(self._outline), is_vendored

    def _outline(self, path: str) -> Outline | None:
        language = language_among(self._languages, path)
        if language is None or path not in self.files or self._is_vendored(path):
            return None
        code = Code(path, self.files[path], language)
        is_all_tests = code.found.get("test") and not code.found.get("testing")
        return Outline(code, is_source=not (path in self.derive or is_all_tests))

    def named(self, tests: Iterable[Reported]) -> list[Named]:
        """In the order in which they are written, whichever ran first."""
        found, seen = [], Counter[str]()
        for test in tests:
            titles, outline = list(map(clean, test.titles)), self.outline(test.path)
            written = outline.behind(titles) if outline and not test.text else []
            own = max((each.titles for each in written), key=_how_plain, default=tuple(titles))
            same = next((n for n, title in enumerate(own) if title != titles[n]), len(own))
            function, case = "::".join([test.path, *own]), "/".join(titles[same:])
            seen[f"{function}[{case}"] += 1
            number = seen[f"{function}[{case}"]
            case = f"{case} #{number}".lstrip() if number > 1 else case
            found.append(Named(f"{function}[{case}]" if case else function, test, written, case))
        return sorted(found, key=_place)


def _how_plain(titles: Sequence[str]) -> int:
    return len(re.sub(r"\$\{.*?\}", "", "".join(titles)))


def _place(test: Named) -> tuple[str, int, str]:
    start = test.written[0].node.start_byte if test.written else 0
    return test.reported.path, start, test.name


class Identities:
    """`beside` gives the items of other files that a file's tests can name with no import."""

    def __init__(
        self,
        snapshot: Snapshot,
        tests: Sequence[Named],
        settings: Mapping[str, bytes],
        beside: Callable[[Snapshot, str], Iterable[Item]],
    ) -> None:
        self._snapshot, self._tests, self._settings = snapshot, tests, settings
        self._beside = cache(lambda path: list(beside(snapshot, path)))
        self._of_file = cache(self._digest_and_words)
        self._of_tokens = cache(_digest_and_words)
        self._reach, self._unnamed = cache(self._reach_of), cache(self._unnamed_for)

    def of(self, test: Named, case: str | None = None) -> str:
        """Its place is in it, since the same words mean other code in another folder or module."""
        own, facts, _ = self._reach(*self._key(test))
        path, case = test.reported.path, test.case if case is None else case
        place = os.path.dirname(path) if path in self._snapshot.derive else path
        whole = _digest([own, facts, place, self._unnamed(os.path.dirname(path)), case])
        return own[:OWN_DIGITS] + whole[:OTHER_DIGITS]

    def all(self) -> Iterator[str]:
        """Two tests that say the same are two claims, so that neither goes unnoticed."""
        seen = Counter[str]()
        for test in self._tests:
            seen[identity := self.of(test)] += 1
            yield self.of(test, f"{test.case} {seen[identity]}") if seen[identity] > 1 else identity

    @cached_property
    def shared(self) -> dict[str, str]:
        """The settings, and what they name."""
        words = {word for data in self._settings.values() for word in _names_in(data)}
        found = {path: self._of_file(path)[0] for path in self._files_named(words)}
        found |= {path: hash_bytes("settings", data) for path, data in self._settings.items()}
        return {path: digest[:16] for path, digest in sorted(found.items())}

    def _unnamed_for(self, folder: str) -> str:
        """A file that no test names may be found in some other way, by any test near it."""
        above = {*PurePosixPath(folder, "_").parents}
        near = (path for path, home in self._loose.items() if home in above)
        return _digest([*sorted(self.shared.values()), *sorted(self._of_file(p)[0] for p in near)])

    @cached_property
    def _loose(self) -> dict[str, PurePosixPath]:
        """Those files, each with the nearest folder above it that has tests.

        Not those that have tests of their own, or of which tests reach single items.
        """
        taken = {path for test in self._tests for path in self._reach(*self._key(test))[2]}
        taken.update(path for each in self._reported for path in self._stored_for(each))
        offered = {item for path in self._reported for item in self._beside(path)}
        for outline in filter(None, map(self._snapshot.outline, self._others)):
            if outline.tests or offered.issuperset(outline.items_of(outline.code.root)):
                taken.update([outline.code.path, *self._stored_for(outline.code.path)])
        return {
            path: next(
                filter(self._homes.__contains__, PurePosixPath(path).parents), PurePosixPath()
            )
            for path in self._others - taken
        }

    @cached_property
    def _reported(self) -> set[str]:
        return {test.reported.path for test in self._tests}

    @cached_property
    def _homes(self) -> set[PurePosixPath]:
        return {above for path in self._reported for above in PurePosixPath(path).parents}

    @cached_property
    def _others(self) -> set[str]:
        return set(self._snapshot.derive) - self._reported - self._settings.keys()

    def _stored_for(self, path: str) -> list[str]:
        """Where tools keep the snapshots of a file's tests."""
        folder, name = PurePosixPath(path).parent, PurePosixPath(path).name
        places = (folder / f"__snapshots__/{name}.snap", folder / f"{name}.snapshot")
        return [str(place) for place in places if str(place) in self._snapshot.derive]

    @cached_property
    def _by_word(self) -> dict[bytes, set[str]]:
        """A file answers to its name. So does a folder with no tests, for all that it has."""
        found: dict[bytes, set[str]] = {}
        for path in map(PurePosixPath, self._others):
            for part in (path, *(above for above in path.parents if above not in self._homes)):
                found.setdefault(_word_for(part), set()).add(str(path))
        return found

    def _files_named(self, words: set[bytes]) -> set[str]:
        found: set[str] = set()
        while words:
            new = {path for word in words for path in self._by_word.get(word, ())} - found
            found |= new
            words = {word for path in new for word in self._of_file(path)[1]}
        return found

    def _digest_and_words(self, path: str) -> tuple[str, frozenset[bytes]]:
        data = self._snapshot.files[path]
        if outline := self._snapshot.outline(path):
            return _digest_and_words(outline.tokens((0, len(data))))
        return hash_bytes("object", data), frozenset()

    def _key(self, test: Named) -> tuple[str, tuple[Test, ...], str]:
        titles = "" if test.written else test.reported.text or "::".join(test.reported.titles)
        return test.reported.path, tuple(test.written), titles

    def _reach_of(self, path: str, tests: Sequence[Test], text: str) -> tuple[str, str, set[str]]:
        """A digest of its own tokens, one of what it reaches, and the files that it names."""
        outline, snapshot = self._snapshot.outline(path), self._snapshot
        items, facts, words = [*self._beside(path)], set[str](), set[bytes]()
        own: list[Tokens] = [(text.encode(errors="replace"),)]
        if outline and tests:
            own = [outline.own(test) for test in tests]
            items += [item for test in tests for item in outline.round(test)]
        elif path in snapshot.derive:
            facts.add(self._of_file(path)[0])
            items.append(Item(tuple(sorted(_names_in(snapshot.files[path]))), None))
        elif outline and "\n" not in text:
            items += outline.round(None)
        waiting = [*own, *(item.tokens for item in items if item.defines is None)]
        while waiting:
            for digest, its in map(self._of_tokens, waiting):
                facts.add(digest)
                words |= its
            waiting = [item.tokens for item in items if item.defines and item.defines & words]
            items = [item for item in items if item.defines and not item.defines & words]
        files = self._files_named(words)
        if any(b"snapshot" in word.lower() for word in words):
            files.update(self._stored_for(path))
        words.update(word for each in files for word in self._of_file(each)[1])
        facts.update(self._of_file(each)[0] for each in files)
        by_name = {each for each in files if _word_for(PurePosixPath(each)) in words}
        return _digest([self._of_tokens(each)[0] for each in own]), _digest(sorted(facts)), by_name


def _word_for(path: PurePosixPath) -> bytes:
    return path.name.lstrip(".").partition(".")[0].encode(errors="replace")


def _digest_and_words(tokens: Tokens) -> tuple[str, frozenset[bytes]]:
    data = b"\0".join(tokens)
    return hash_bytes("tokens", data), _names_in(data)


def _names_in(data: bytes) -> frozenset[bytes]:
    """Of things, and of files, which may have hyphens."""
    words = _words_in(data)
    return frozenset([*words, *(part for word in words for part in word.split(b"-"))])


def _digest(parts: Iterable[str]) -> str:
    return hash_bytes("identity", "\0".join(parts).encode(errors="replace"))
