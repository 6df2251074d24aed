"""What a change alters for several runners: all that it does for any of them."""

import shlex
from collections.abc import Collection, Iterable

from physics.runners.dependencies import ChangedDependencies, DependencyAnalysis, Edited
from physics.runners.several import parts_in


class SeveralFootprints(DependencyAnalysis):
    shares_a_process = True

    def altered(self, edited: Edited) -> ChangedDependencies | None:
        parts, whole = parts_in(edited.entry), ChangedDependencies()
        for part in parts:
            own = {path for path in edited.with_tests if part.has(path, parts)}
            its = edited._replace(with_tests=own, entry=shlex.join(part.words))
            dependency_analysis = part.runner.dependency_analysis
            altered = dependency_analysis.altered(its) if dependency_analysis else None
            altered = altered or ChangedDependencies(set(), own, True)
            whole.things |= altered.things
            whole.paths |= altered.paths
            whole.must_list |= altered.must_list or bool(own & altered.paths)
        return whole

    def naming(self, things: Iterable[str], words: Collection[str], edited: Edited) -> bool:
        return any(each.naming(things, words, edited) for each in _sharing(edited))


def _sharing(edited: Edited) -> list[DependencyAnalysis]:
    every = (part.runner.dependency_analysis for part in parts_in(edited.entry))
    return [each for each in every if each and each.shares_a_process]
