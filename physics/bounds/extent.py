"""The files that a bound measures, if it was born while a project was only what its patterns named.

Such a bound would blame the next change for all that lies in the files that it never saw. So it
goes on measuring the same files, and a bound that is born today measures them all.
"""

from collections.abc import Iterable

from physics.bounds.pins import matcher, wanted_by
from physics.data.bundle import Bundle, Files

WHOLE = "whole"
"""The key that marks a term whose bound measures every file of its project."""

_LEFT_OUT = ("/.*/", "/build/", "/dist/", "node_modules/", "*.egg-info/")


def by_patterns(files: Files, bundles: Iterable[Bundle]) -> Files:
    """Return those of the files that any of these bundles names by a pattern."""
    named: set[str] = set()
    for bundle in bundles:
        if bundle.project is None:
            return files
        wanted = wanted_by((bound.run, bound.pins) for bound in bundle.bounds)
        for patterns in (bundle.project.derive, [*wanted, *bundle.project.body]):
            named.update(matcher(*patterns).match_files(files))
    named.difference_update(matcher(*_LEFT_OUT).match_files(files))
    return {path: file for path, file in files.items() if path in named}
