"""Skipping some of the tests that share a process, without changing what any test meets there.

The tests that run must find the state that they would in a whole run, so those that leak it run
too. The tests that are skipped must not have found other state, so the change must leak as before.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from itertools import count, filterfalse
from pathlib import PurePosixPath

from physics.project.cache.entries import CachedSuite, MergedRun, file_of
from physics.project.cache.leaks import KnownLeaks, Stretch, words_of
from physics.runners.dependencies import (
    ADDED,
    ANYTHING,
    OPAQUE,
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
)


class SharedState:
    """The state that a cached suite's tests share, as an edit may affect it."""

    def __init__(
        self,
        cached: CachedSuite,
        analysis: DependencyAnalysis,
        edit: ProjectEdit,
        changed: ChangedDependencies,
    ) -> None:
        """Take a cached suite, an edit since then, and the dependencies that it has changed."""
        self._cached = cached
        self._known = cached.leaks
        self._analysis = analysis
        self._edit = edit
        self._changed = changed
        self._places = cached.leaks.by_place()

    def with_companions(self, names: Iterable[str], run: MergedRun | None = None) -> set[str]:
        """Return some affected tests, and all those that must run with them.

        Those are the rest of their stretches, the rest of a file that keeps its order, and the
        stretches that leak what they may use. `run` has what the tests have just been seen to use.
        """
        cached, stretch_of = self._cached, self._known.stretch_of
        affected = chosen = newest = set(names)
        if self._leaks_unseen(affected):
            return chosen.union(cached.results.tests)
        while newest:
            stretches = {stretch_of[name] for name in newest if name in stretch_of}
            stretches |= self._leaking_for(newest, run, with_caches=newest is affected)
            more = self._known.tests_in(stretches)
            if files := cached.ordered_files.intersection(map(file_of, newest)):
                more.update(name for name in cached.results.tests if file_of(name) in files)
            newest = more - chosen
            chosen = chosen | newest
        return chosen

    def _leaks_unseen(self, names: set[str]) -> bool:
        """Return whether some tests leak what cannot be compared, so that any other may notice."""
        stretches = {self._known.stretch_of.get(name) for name in names}
        opaque = [
            place
            for place, changes in self._places.items()
            if any(one.endswith(OPAQUE) and n in stretches for n, one in changes.items())
        ]
        private = self._private_modules(names) if opaque else set()
        is_anywhere = bool(names) and ANYTHING in self._places
        return is_anywhere or any(_module_of(place) not in private for place in opaque)

    def places_of(self, names: Iterable[str]) -> set[str]:
        """Return the places in which the stretches of some tests leak state."""
        stretches = {self._known.stretch_of.get(name) for name in names}
        return {place for place, changes in self._places.items() if stretches & changes.keys()}

    def needs_written_order(self, names: Iterable[str]) -> bool:
        """Return whether any of some tests leaks state that the project's code could name."""
        return any(words_of(place) or place == ANYTHING for place in self.places_of(names))

    def _leaking_for(
        self, names: Collection[str], run: MergedRun | None, *, with_caches: bool
    ) -> set[int]:
        """Return the stretches that leak state in a place that the code of some tests mentions.

        An attribute that is added once may be a cache. It never counts for a test that assigns it,
        and so can fill it, and for other tests only `with_caches`.
        """
        kinds = defaultdict[tuple[tuple[str, ...], bool], set[int]](set)
        for place, changes in self._places.items():
            if (words := words_of(place)) and (with_caches or not _is_added_once(changes)):
                kinds[words, _is_added_once(changes)].update(changes)
        users = {(file_of(name), self._bits_of(name, run)) for name in names} if kinds else ()
        bits_by_word, files_by_word = self._mentioners()
        found: set[int] = set()
        for (words, is_added), stretches in kinds.items():
            mentioning = 0
            for word in words:
                mentioning |= bits_by_word[word]
            assigning = bits_by_word[f"{words[-1]}="] if is_added else 0
            files = {path for word in words for path in files_by_word[word]}
            is_in_a_helper = not files.issubset(self._edit.with_tests)
            if any(
                (is_in_a_helper or path in files or bits & mentioning) and not bits & assigning
                for path, bits in users
            ):
                found |= stretches
        return found

    def _bits_of(self, name: str, run: MergedRun | None) -> int:
        """Return the dependencies of a test, as far as they are known."""
        cached = self._cached
        if run and name in run.tests:
            return sum(cached.bits_of(set(run.tests[name].dependencies)))
        return cached.tests[name].dependencies if name in cached.tests else 0

    def _mentioners(self) -> tuple[dict[str, int], dict[str, set[str]]]:
        """Return, for each word, the functions that mention it as bits, and the test files."""
        numbers = self._cached.dependency_numbers
        bits, files = defaultdict[str, int](int), defaultdict[str, set[str]](set)
        for path, found in (*self._known.mentions.items(), *self._new_mentions.items()):
            for dependency, words in found.items():
                for word in words:
                    if dependency == path:
                        files[word].add(path)
                    elif dependency in numbers:
                        bits[word] |= 1 << numbers[dependency]
        return bits, files

    @cached_property
    def _new_mentions(self) -> dict[str, dict[str, list[str]]]:
        """Return the mentions in the files that the edit has changed."""
        edit = self._edit
        return mentions_in(edit.before, self._known.words(), self._analysis, edit)

    def has_changed(
        self, run: MergedRun, run_on_cached_files: Callable[[], MergedRun | None]
    ) -> bool:
        """Return whether the edit may have changed the state that the skipped tests would find.

        `run_on_cached_files` makes the same run on the files as they were before the edit. It is
        called if the tests leak otherwise than they did in a whole run, since a few tests that run
        by themselves fill caches that others would have filled.
        """
        # If an unchanged module now loads before any test, its side effects can reach them all.
        loaded = run.global_dependencies - self._cached.global_dependencies
        if any(
            name.endswith("<effects>") and file_of(name) not in self._edit.before for name in loaded
        ):
            return True
        if any(ANYTHING in stretch.leaks for stretch in run.stretches):
            return True
        is_excused, affected = self._excuses(run), self.affected_in(run)
        suspects = [
            (stretch, places)
            for stretch in run.stretches
            if not affected.isdisjoint(stretch.tests)
            and (places := [*filterfalse(is_excused, self._unlike_a_whole_run(stretch))])
        ]
        if not suspects:
            return False
        are_known = all(stretch.tests[0] in self._known.stretch_of for stretch, _ in suspects)
        if not (are_known and (before := run_on_cached_files())):
            return True
        earlier = {name: stretch for stretch in before.stretches for name in stretch.tests}
        return any(
            self._blames_the_edit(place, stretch, earlier.get(stretch.tests[0]))
            for stretch, places in suspects
            for place in places
        )

    def _unlike_a_whole_run(self, stretch: Stretch) -> set[str]:
        """Return the places in which a stretch may have leaked otherwise than in a whole run."""
        opaque = {row for row in stretch.leaks.items() if row[1].endswith(OPAQUE)}
        differing = stretch.leaks.items() ^ self._cached_leaks_of(stretch).items()
        return {place for place, _ in differing | opaque}

    def _blames_the_edit(self, place: str, stretch: Stretch, earlier: Stretch | None) -> bool:
        """Return whether a stretch leaked otherwise in a place than it did before the edit.

        A value in another package is let be if it is never the same, as a random one is.
        """
        if earlier is None:
            return True
        now, then = stretch.leaks.get(place, ""), earlier.leaks.get(place, "")
        known = self._cached_leaks_of(stretch).get(place, "")
        is_random = len({now, then, known} - {""}) == 3
        is_foreign = not (words_of(place) or place.startswith(("file/", "process/")))
        return (now != then or now.endswith(OPAQUE)) and not (is_random and is_foreign)

    def affected_in(self, run: MergedRun) -> set[str]:
        """Return the tests of a run that are new or edited, or that use what has changed."""
        cached, changed = self._cached, self._changed
        bits = cached.changed_bits(changed)
        names = set(filter(changed.has, {n for t in run.tests.values() for n in t.dependencies}))
        return {
            name
            for name, test in run.tests.items()
            if name not in cached.tests
            or file_of(name) in changed.paths
            or cached.tests[name].dependencies & bits
            or not names.isdisjoint(test.dependencies)
        }

    def _cached_leaks_of(self, stretch: Stretch) -> Mapping[str, str]:
        """Return what a stretch leaks in a whole run."""
        return self._known.by_stretch.get(self._known.stretch_of.get(stretch.tests[0], -1), {})

    def _excuses(self, run: MergedRun) -> Callable[[str], bool]:
        """Return a test of whether it does not matter which stretch of a run changed a place.

        That is so for a place in a file whose tests all ran. It is also so for a cache that is
        filled once, as in a whole run and with the same value.
        """
        seen = KnownLeaks.of(run.stretches).by_place()
        private = self._private_modules(run.tests)

        def is_excused(place: str) -> bool:
            """Return whether the changes to one place do not matter."""
            known = self._places.get(place, {})
            is_a_cache = _is_added_once(known) if words_of(place) else len(known) == 1
            is_as_known = [*seen.get(place, {}).values()] == [*known.values()]
            is_as_known &= not any(digest.endswith(OPAQUE) for digest in known.values())
            return (is_a_cache and is_as_known) or _module_of(place) in private

        return is_excused

    def _private_modules(self, names: Collection[str]) -> set[str]:
        """Return the names of the modules of tests that have no tests but these."""
        skipped = {file_of(name) for name in self._cached.tests if name not in names}
        files = set(map(file_of, names)).intersection(self._edit.test_paths)
        return {PurePosixPath(path).stem for path in files} - {
            PurePosixPath(path).stem for path in skipped
        }

    def updated(self, run: MergedRun) -> KnownLeaks:
        """Return the known leaks, brought up to date with a green run that skipped some tests.

        New tests get stretches. Only the leaks within a file of tests can have changed.
        """
        known, private = self._known, self._private_modules(run.tests)
        stretch_of = {name: n for name, n in known.stretch_of.items() if name in run.results.tests}
        by_stretch = dict(known.by_stretch)
        numbers = count(max(known.stretch_of.values(), default=0) + 1)
        for tests, leaks in run.stretches:
            number = stretch_of[tests[0]] if tests[0] in stretch_of else next(numbers)
            stretch_of |= dict.fromkeys(tests, number)
            if own := {place: leaks[place] for place in leaks if _module_of(place) in private}:
                by_stretch[number] = by_stretch.get(number, {}) | own
        return KnownLeaks(stretch_of, by_stretch)

    def mentions_of(self, words: Collection[str]) -> dict[str, dict[str, list[str]]] | None:
        """Return the mentions of some words in today's files, if the cached ones cover them."""
        if not self._known.words().issuperset(words):
            return None
        kept = self._known.mentions.items()
        return {
            path: one for path, one in kept if path not in self._edit.before
        } | self._new_mentions


def mentions_in(
    paths: Iterable[str], words: Collection[str], analysis: DependencyAnalysis, edit: ProjectEdit
) -> dict[str, dict[str, list[str]]]:
    """Return what mentions some words in each of some files, leaving out those with no mention."""
    present = (path for path in paths if words and path in edit.files)
    return {path: found for path in present if (found := analysis.mentions(path, words, edit))}


def _is_added_once(changes: Mapping[int, str]) -> bool:
    """Return whether all that happens to a place is that one stretch adds it."""
    return len(changes) == 1 and all(digest.startswith(ADDED) for digest in changes.values())


def _module_of(place: str) -> str:
    """Return the last part of the name of the module that holds a place."""
    return re.split("[:/]", place)[0].rpartition(".")[2]
