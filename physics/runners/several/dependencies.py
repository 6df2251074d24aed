"""Which tests a change affects in a project with several runners."""

import shlex
from collections.abc import Collection

from physics.runners.dependencies import ChangedDependencies, DependencyAnalysis, ProjectEdit
from physics.runners.several import parts_in


class SeveralDependencies(DependencyAnalysis):
    """Asks the analysis of each command's runner, and joins their answers."""

    shares_a_process = True
    traces_while_recording = False

    def changed_dependencies(self, edited: ProjectEdit) -> ChangedDependencies | None:
        """Return all that a change affects for any command.

        If a runner cannot tell, all the test files of its command are affected.
        """
        parts = parts_in(edited.entry)
        whole = ChangedDependencies()
        for part in parts:
            own = {path for path in edited.with_tests if part.has(path, parts)}
            part_edited = edited._replace(with_tests=own, entry=shlex.join(part.words))
            analysis = part.runner.dependency_analysis
            changed = analysis.changed_dependencies(part_edited) if analysis else None
            changed = changed or ChangedDependencies(paths=own, must_list=True)
            whole.names |= changed.names
            whole.paths |= changed.paths
            whole.moved |= changed.moved
            whole.reading_lines |= changed.reading_lines
            whole.must_list |= changed.must_list or bool(own & changed.paths)
        return whole

    def mentions(
        self, path: str, words: Collection[str], edited: ProjectEdit
    ) -> dict[str, list[str]]:
        """Return the mentions of some words that any runner finds in a file."""
        found = (one.mentions(path, words, edited) for one in _in_process_analyses(edited))
        return next(filter(None, found), {})


def _in_process_analyses(edited: ProjectEdit) -> list[DependencyAnalysis]:
    """Return the analyses of the entry's runners whose tests share a process."""
    analyses = (part.runner.dependency_analysis for part in parts_in(edited.entry))
    return [analysis for analysis in analyses if analysis and analysis.shares_a_process]
