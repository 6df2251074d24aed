"""Remembering the differences that were shown lately, so that `physics pin` can find them.

A review records nothing, and neither does a press add to residue. So these are kept in the user's
cache, outside the folder in which confined tests may write.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from physics.core.differences import Difference
from physics.core.encoding import decode, encode
from physics.core.errors import Refusal
from physics.core.test_results import PASSED
from physics.execution.build_cache import build_cache_for, differences_path

if TYPE_CHECKING:
    from physics.project.comparison.change import Change

MOST_REMEMBERED = 200


class Shown(NamedTuple):
    """A difference, with what is needed to write it as one of the project's tests."""

    difference: Difference
    runner: str
    test_files: Sequence[str]
    """These files hold tests that the project runs."""


def files_of(tests: Iterable[str], test_paths: Collection[str]) -> list[str]:
    """Return the files that hold these tests, less the source files that hold doctests."""
    return sorted({name.partition("::")[0] for name in tests}.intersection(test_paths))


def remember(differences: Sequence[Difference], change: "Change") -> None:
    """Keep some differences of a change, and forget the oldest ones.

    A cache that cannot be written is no reason to fail a review, so that is ignored.
    """
    home = change.executor.session.project_root
    if not (differences and home):
        return
    files = files_of(change.results.having(PASSED), change.new.derive)
    with suppress(OSError, Refusal):
        build_cache_for(str(home))  # The folder below is removed together with this one.
        folder = differences_path(str(home))
        folder.mkdir(mode=0o700, exist_ok=True)
        for difference in differences:
            data = encode([difference.to_fields(), change.new.carrier, files])
            (folder / difference.id).write_bytes(data)
        for file in sorted(folder.iterdir(), key=os.path.getmtime)[:-MOST_REMEMBERED]:
            file.unlink()


def recall(prefix: str, home: Path) -> dict[str, Shown]:
    """Return the project's remembered differences whose ids start with a prefix, by id."""
    found = {}
    for file in differences_path(str(home)).glob("*"):
        if file.name.startswith(prefix):
            with suppress(OSError, ValueError, TypeError, KeyError):  # It may be half written.
                fields, runner, test_files = decode(file.read_bytes())
                found[file.name] = Shown(Difference.from_fields(fields), runner, test_files)
    return found
