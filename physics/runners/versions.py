"""The interface by which a runner makes an earlier version of a test run on the current source."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

Read: TypeAlias = Callable[[str], bytes | None]
"""Such a function returns the contents of a project's file, or None if there is no such file."""

CHECK = "check"


def is_a_check(name: str) -> bool:
    """Return whether a test's name is that of a style, type or coverage step in a test script.

    Such a step judges the whole tree. Earlier tests mixed with the current source are a tree that
    the project never had, so the step's result there means nothing.
    """
    return f"/package.json::{CHECK}::" in f"/{name}"


class VersionedTest(NamedTuple):
    """One version of a test: its name, and the contents of the file that defines it."""

    name: str
    file: bytes


class Restored(NamedTuple):
    """The changes to the current source that let earlier tests run on it."""

    files: dict[str, bytes | None]
    """These files replace the current ones. None stands for a file that must be absent."""
    places: dict[str, tuple[str, int]]
    """Each test that has moved with its code is found here by its new function and position."""


class ProjectFiles(NamedTuple):
    """One snapshot of a project, for comparing its tests with those of another."""

    entry: str
    files: Mapping[str, bytes]
    """This has the source and the tests. A file is read when it is first used."""
    digests: Mapping[str, str]
    test_paths: Collection[str]
    names: Collection[str]
    """These are the names of the tests. A later snapshot may give only the new ones."""


class Undone(NamedTuple):
    """The test files that take back some changes which leave every earlier test as strong."""

    files: dict[str, bytes | None]
    """These files replace the current ones. None stands for a file that must be absent."""
    functions: dict[str, str]
    """This maps each test function that the files add to the current one that it stands for."""


class Versions:
    """A runner's knowledge of how to run and compare earlier versions of tests.

    The defaults are safe for any tool, and only make physics ask for a person more often. In every
    method, `then` reads the project as it was, and `now` reads it as it is.
    """

    builds_each_mutant = False
    """If true, each mutant costs a build and a start of the tool, so fewer mutants are made."""

    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        """Return the command and any extra files that give earlier tests their earlier settings."""
        return entry, {}

    def restore(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        """Return the earlier form of the changed files that hold or configure these tests."""
        return Restored({}, {})

    def without_new_plugins(
        self, entry: str, changed: Collection[str], then: Read, now: Read
    ) -> str:
        """Return the command with options that turn off the plugins which the project has added."""
        return entry

    def is_code(self, path: str) -> bool:
        """Return whether a file can change what is imported or installed, just by its location."""
        return False

    def missing_packages(self, explanation: str) -> set[str]:
        """Return the names of the packages that a failure message says are not installed."""
        return set()

    def make_lenient(self, path: str, file: bytes) -> bytes:
        """Return a test file in a form that still loads if the source has dropped some names."""
        return file

    def is_a_type_error(self, name: str, explanation: str) -> bool:
        """Return whether a test failed a check of its types, which `make_lenient` may turn off."""
        return False

    def text(self, test: VersionedTest) -> str:
        """Return the source of a test for people to read, or nothing if it cannot be found."""
        return ""

    def implications(
        self, new: Collection[VersionedTest], old: Collection[VersionedTest]
    ) -> dict[str, VersionedTest]:
        """Map the name of each new test to an old test whose every statement it still has."""
        return {}

    def has_same_statements(self, new: VersionedTest, old: VersionedTest) -> bool:
        """Return whether a test has an old one's statements, but for what a move or a row changes.

        This looks at nothing around the two tests, and so proves nothing by itself.
        """
        return False

    def undo_changes(
        self, pairs: Collection[tuple[str, str]], then: ProjectFiles, now: ProjectFiles
    ) -> Undone:
        """Return test files without the harmless changes that gave some tests new identities.

        Each pair has a test's earlier name and a name that it may have now. A runner that has
        `Runner.same_tests` needs none of this.
        """
        return Undone({}, {})

    def with_statements_of(self, file: bytes, old: Mapping[str, VersionedTest]) -> bytes:
        """Return a test file in which each named test has the body of the given old test."""
        return file
