"""Whether a change may reach, through shared state, tests that did not run beside it.

Tests may be spared only if those that run neither use state that the suite leaves, nor leave
other state than they did. Otherwise the whole suite runs, as it is written.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from physics.project.cache.entries import CachedSuite, file_of
from physics.project.cache.merging import MergedRun
from physics.runners.dependencies import (
    ANYTHING,
    UNSEEN,
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
)


@dataclass(frozen=True)
class SharedStateCheck:
    cached: CachedSuite
    dependency_analysis: DependencyAnalysis
    edit: ProjectEdit
    cached_tests: Collection[str]

    def is_known_to_share(self) -> bool:
        """Tell whether the tests that are to run are already known to use shared state."""
        memory, bits = self.cached, 0
        names = [name for name in memory.tests if name not in self.cached_tests]
        for name in names:
            bits |= memory.tests[name].dependencies
        return bool(names) and self._mentions_a_leak(
            memory.dependencies_in(bits), names, memory.leaks
        )

    def was_seen_to_share(
        self,
        runs: Sequence[MergedRun],
        altered: ChangedDependencies,
        as_before: Callable[[], Sequence[MergedRun]],
    ) -> bool:
        """Tell the same from their runs. `as_before` makes those runs of the remembered files."""
        loaded = {thing for run in runs for thing in run.global_dependencies}
        effects = (t for t in loaded - self.cached.global_dependencies if t.endswith("<effects>"))
        if any(file_of(thing) not in self.edit.before for thing in effects):
            return True
        names = [name for run in runs for name in run.tests]
        left = self._shared_leaks({place for run in runs for place in run.leaks}, names)
        if not left.isdisjoint([ANYTHING, UNSEEN]):
            return True
        ran = {thing for run in runs for its in run.tests.values() for thing in its.dependencies}
        ran |= {thing for thing in altered.names if thing in self.edit.test_paths}
        if names and self._mentions_a_leak(ran, names, self.cached.leaks):
            return True
        # A few tests that run by themselves fill caches that others would have filled.
        # That is not the change's doing if they leave just the same on the earlier source.
        return bool(left) and [run.leaked_values for run in as_before()] != [
            run.leaked_values for run in runs
        ]

    def _mentions_a_leak(self, things: Iterable[str], names: Sequence[str], left: set[str]) -> bool:
        places = self._shared_leaks(left, names)
        words = {word for place in places for word in re.findall(r"\w+", place.partition(":")[2])}
        code = {*things, *map(file_of, names)}
        return not places.isdisjoint([ANYTHING, UNSEEN]) or (
            bool(words) and self.dependency_analysis.mentions_any(code, words, self.edit)
        )

    def _shared_leaks(self, places: set[str], names: Sequence[str]) -> set[str]:
        """Leave out the places in a file of tests, unless only some of that file's tests run."""
        files = (path for path in self.edit.with_tests if path in self.edit.test_paths)
        stems = {PurePosixPath(path).stem for path in files}
        split = {*map(file_of, names)} & {*map(file_of, self.cached_tests)}
        private = stems - {PurePosixPath(path).stem for path in split}
        modules = {place: re.split("[:/]", place)[0].rpartition(".")[2] for place in places}
        return {place for place in places if modules[place] not in private}
