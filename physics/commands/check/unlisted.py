"""Code that git tracks, and that the project's patterns leave out.

A click does not see it, though it can take the place of a module that a click does see.
"""

from dataclasses import replace
from pathlib import Path

from physics.evaluators.suites.tests import Tests
from physics.inputs.text import read_input
from physics.runners.versions import versions_for
from physics.storage import layout
from physics.storage.git import git


def with_unlisted_code(tests: Tests, home: Path) -> Tests:
    """The same, for a candidate that has that code among its source."""
    bundle, home = tests.candidate.bundle, home.resolve()
    is_code = versions_for(bundle.carrier).is_code
    tracked = git(home, "ls-files", "-z", "--", ".", f":!{layout.ASIDE}").split("\0")
    unlisted = {
        path: tests.transient(read_input(place))
        for path in set(filter(is_code, tracked)).difference(bundle.body, bundle.derive)
        if not path.startswith(".")
        if (place := (home / path).resolve()).is_file() and place.is_relative_to(home)
    }
    if not unlisted:
        return tests
    whole = replace(bundle, body=bundle.body | unlisted)
    return replace(tests, candidate=replace(tests.candidate, bundle=whole))
