"""What a runner is given, and what it returns, to write a difference as a test."""

from collections.abc import Sequence
from typing import NamedTuple

from physics.core.differences import Behaviour, Difference
from physics.runners.versions import Read


class PinRequest(NamedTuple):
    """A difference, the side of it that a test is to expect, and the project's current files."""

    difference: Difference
    expected: Behaviour
    other: Behaviour
    """The test must fail on this behaviour."""
    is_new: bool
    """This is true if `expected` is the change's behaviour, and not the base's."""
    mark: str
    """The test's name must end with this, which shows that the difference is pinned."""
    test_files: Sequence[str]
    """These files hold tests that the project runs."""
    paths: Sequence[str]
    """These are all the project's files."""
    read: Read


class WrittenTest(NamedTuple):
    """A test's name and file, with the file's bytes before and after the test is added."""

    name: str
    path: str
    before: bytes
    """This is empty for a new file, and equal to `after` if the test was there already."""
    after: bytes
