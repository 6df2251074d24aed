"""The interface by which a runner says which test dependencies a change affects.

A dependency is named by a file's path, by a folder's path and a slash, or by a path and `::part`.
The name `*` stands for anything. `runners/requests.py` says how a runner is asked to record them.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

ANYTHING = "*"
"""A test with this dependency may depend on any file. A leak in this place may be anywhere."""

ADDED = "+"
"""The digest of a leak starts with this if its place did not exist before."""

OPAQUE = "?"
"""It ends with this if the leaked value cannot be compared with another."""


class ProjectEdit(NamedTuple):
    """A project's current files, with the earlier contents of those that have changed."""

    files: Mapping[str, bytes]
    """These are the current contents. Each file is read when it is first asked for."""
    before: Mapping[str, bytes | None]
    """These are the earlier contents of the changed files. A new file has None."""
    test_paths: Collection[str]
    """These are the paths of the tests, their helpers and their data."""
    with_tests: Collection[str]
    """These are the paths of the files in which tests were found."""
    entry: str
    """This is the command that runs the tests."""
    tests: Collection[str] = ()
    """These are the names of the tests that were found."""


@dataclass
class ChangedDependencies:
    """The test dependencies that a change to the project may have affected."""

    names: set[str] = field(default_factory=set)
    """These are the names of the changed dependencies."""
    paths: set[str] = field(default_factory=set)
    """Any test or any function in these files may now behave differently."""
    moved: set[str] = field(default_factory=set)
    """The functions of these files may be on other lines."""
    reading_lines: set[str] = field(default_factory=set)
    """The tests in these files may notice that, if they run such a function."""
    must_list: bool = False
    """If true, the tests must be listed again, since their names or identities may differ."""

    def has(self, dependency: str) -> bool:
        """Return whether a dependency has changed, itself or as a function of a changed file.

        A part in angle brackets, such as `path::<module>`, counts only if it is itself among
        `names`.
        """
        path, colons, part = dependency.partition("::")
        return dependency in self.names or (path in self.paths and bool(colons) and part[:1] != "<")


class DependencyAnalysis:
    """A runner's way to work out which test dependencies a change affects."""

    shares_a_process = False
    """If true, a test can see state that another leaked, and the runner obeys every field of a
    `DependencyRecording` request."""
    traces_while_recording = True
    """If true, one run can trace lines and detect test awareness while it records dependencies."""

    def unit_of(self, path: str) -> str:
        """Return the name of the group of test files that must run together with this one.

        By default each file is a group of its own, named by its path.
        """
        return path

    def changed_dependencies(self, edited: ProjectEdit) -> ChangedDependencies | None:
        """Return the dependencies that an edit has changed, or None if it may affect any test."""
        raise NotImplementedError

    def mentions(
        self, path: str, words: Collection[str], edited: ProjectEdit
    ) -> dict[str, list[str]]:
        """Return the dependencies in a file whose code has some of these words, with those words.

        A word that the code assigns to as an attribute is also given with `=` after it.
        """
        return {}


def with_dependents(
    paths: Iterable[str],
    files: Mapping[str, bytes],
    loader_pattern: Callable[[Collection[str]], re.Pattern[bytes]],
    loads_implicitly: Callable[[str, str], bool] = lambda path, other: False,
) -> set[str]:
    """Return these paths and every file that may load one of them, directly or through others.

    `loader_pattern` takes some paths, and returns a pattern for the text of a file that may load
    one. `loads_implicitly` says whether one file loads another without naming it.
    """
    found = newest = set(paths)
    while newest:
        mentions_one = loader_pattern(newest).search
        newest = {
            path
            for path in files
            if path not in found
            and (
                any(loads_implicitly(path, other) for other in newest) or mentions_one(files[path])
            )
        }
        found = found | newest
    return found


def any_of(words: Iterable[str]) -> bytes:
    """Return a regular expression that matches any one of these words literally."""
    return b"|".join(re.escape(word.encode(errors="replace")) for word in sorted(set(words)))
