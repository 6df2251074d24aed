"""What a runner knows of the syntax of tests, so that an earlier version can still be used."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

Read: TypeAlias = Callable[[str], bytes | None]
"""Gives a project's file, or None if it has no such path."""

CHECK = "check"


def is_a_check(name: str) -> bool:
    """Whether a claim is a step of a test script that judges the tree's style, types or coverage.

    Earlier tests on today's source are no tree of the project's, so its result there says nothing.
    """
    return f"/package.json::{CHECK}::" in f"/{name}"


class Written(NamedTuple):
    """A test, and the file that it is in."""

    name: str
    file: bytes


class Restored(NamedTuple):
    """What makes today's source fit for earlier tests."""

    files: dict[str, bytes | None]
    """None for one that must be absent."""
    places: dict[str, tuple[str, int]]
    """Where to find each test that has moved with its code."""


class Versions:
    """These defaults are safe for any tool. They only ask for a person more often."""

    are_built_afresh = False
    """Each planted bug costs a build and a start of the tool, so fewer are planted."""

    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        """The command, and any more files, that give tests the settings which they had then."""
        return entry, {}

    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        """Of the source's `changed` files: those that hold these tests, or steer the tool."""
        return Restored({}, {})

    def without_new_plugins(
        self, entry: str, changed: Collection[str], then: Read, now: Read
    ) -> str:
        """The command, less the plugins that installing the project has brought since."""
        return entry

    def is_code(self, path: str) -> bool:
        """Whether a file can change what is imported or installed, by lying where it does."""
        return False

    def missing_packages(self, explanation: str) -> set[str]:
        """Those for want of which a test failed."""
        return set()

    def lenient(self, path: str, file: bytes) -> bytes:
        """A file of tests that loads without what the source has since dropped."""
        return file

    def text(self, test: Written) -> str:
        """For people to read."""
        return ""

    def implications(
        self, new: Collection[Written], old: Collection[Written]
    ) -> dict[str, Written]:
        """By name, each new test whose own statements say all that those of an old one do."""
        return {}

    def with_statements_of(self, file: bytes, old: Mapping[str, Written]) -> bytes:
        """A file in which the named tests have the statements of old ones."""
        return file
