"""Whether a change may reach, through shared state, tests that did not run beside it.

Tests may be spared only if those that run neither use state that the suite leaves, nor leave
other state than they did. Otherwise the whole suite runs, as it is written.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from physics.project.cache.entries import Memory, file_of
from physics.project.cache.merging import Joined
from physics.runners.dependencies import (
    ANYTHING,
    UNSEEN,
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
)


@dataclass(frozen=True)
class Spreading:
    memory: Memory
    dependency_analysis: DependencyAnalysis
    edited: ProjectEdit
    spared: Collection[str]

    def is_foreseen(self) -> bool:
        """Tell whether the tests that are to run are already known to use shared state."""
        memory, bits = self.memory, 0
        names = [name for name in memory.tests if name not in self.spared]
        for name in names:
            bits |= memory.tests[name].touched
        return bool(names) and self._names_a_place(memory.things_in(bits), names, memory.left)

    def has_shown(
        self,
        runs: Sequence[Joined],
        altered: ChangedDependencies,
        as_before: Callable[[], Sequence[Joined]],
    ) -> bool:
        """Tell the same from their runs. `as_before` makes those runs of the remembered files."""
        loaded = {thing for run in runs for thing in run.everywhere}
        effects = (t for t in loaded - self.memory.everywhere if t.endswith("<effects>"))
        if any(file_of(thing) not in self.edited.before for thing in effects):
            return True
        names = [name for run in runs for name in run.tests]
        left = self._shared({place for run in runs for place in run.left}, names)
        if not left.isdisjoint([ANYTHING, UNSEEN]):
            return True
        ran = {thing for run in runs for its in run.tests.values() for thing in its.things}
        ran |= {thing for thing in altered.names if thing in self.edited.test_paths}
        if names and self._names_a_place(ran, names, self.memory.left):
            return True
        # A few tests that run by themselves fill caches that others would have filled.
        # That is not the change's doing if they leave just the same on the earlier source.
        return bool(left) and [run.values for run in as_before()] != [run.values for run in runs]

    def _names_a_place(self, things: Iterable[str], names: Sequence[str], left: set[str]) -> bool:
        places = self._shared(left, names)
        words = {word for place in places for word in re.findall(r"\w+", place.partition(":")[2])}
        code = {*things, *map(file_of, names)}
        return not places.isdisjoint([ANYTHING, UNSEEN]) or (
            bool(words) and self.dependency_analysis.mentions_any(code, words, self.edited)
        )

    def _shared(self, places: set[str], names: Sequence[str]) -> set[str]:
        """Leave out the places in a file of tests, unless only some of that file's tests run."""
        files = (path for path in self.edited.with_tests if path in self.edited.test_paths)
        stems = {PurePosixPath(path).stem for path in files}
        split = {*map(file_of, names)} & {*map(file_of, self.spared)}
        private = stems - {PurePosixPath(path).stem for path in split}
        modules = {place: re.split("[:/]", place)[0].rpartition(".")[2] for place in places}
        return {place for place in places if modules[place] not in private}
