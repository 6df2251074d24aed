"""What tests touch, and which of those things a change alters.

A dependency is named by a file's path, by a folder's path and a slash, or by a path and `::part`.
The name `*` stands for anything. `runners/requests.py` says how a runner is asked to record them.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

ANYTHING, UNSEEN = "*", "?"


class Edited(NamedTuple):
    """A project, and how it was."""

    files: Mapping[str, bytes]
    """As they are. Each is read when it is first asked for."""
    before: Mapping[str, bytes | None]
    """Those that have changed; None for one that is new."""
    derive: Collection[str]
    with_tests: Collection[str]
    entry: str


@dataclass
class ChangedDependencies:
    things: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """Files in which any test, or any part, may now act otherwise."""
    must_list: bool = False
    """The suite may have other tests, or other identities."""

    def has(self, thing: str) -> bool:
        path, colons, part = thing.partition("::")
        return thing in self.things or (path in self.paths and bool(colons) and part[:1] != "<")


class DependencyAnalysis:
    shares_a_process = False
    """If so, tests can meet what others leave, and the runner obeys all that `touch` asks."""
    watches_in_passing = False
    """If so, it takes the probes `watch` and `sense` together with `touch`."""

    def unit_of(self, path: str) -> str:
        """For a tool that cannot run single tests: those of files with one unit run together."""
        return path

    def altered(self, edited: Edited) -> ChangedDependencies | None:
        """None if it may be anything."""
        raise NotImplementedError

    def naming(self, things: Iterable[str], words: Collection[str], edited: Edited) -> bool:
        """Whether the code of any of these has, or had, one of the words."""
        return False


def spread(
    paths: Iterable[str],
    files: Mapping[str, bytes],
    naming: Callable[[Collection[str]], re.Pattern[bytes]],
    inside: Callable[[str, str], bool] = lambda path, other: False,
) -> set[str]:
    """Some files, those that name one, those that name one of those, and so on.

    `naming` gives a pattern for the text of a file that may load any of some files. `inside` says
    whether one file loads another with no word of it.
    """
    reached = new = set(paths)
    while new:
        names = naming(new).search
        rest = (path for path in files if path not in reached)
        new = {p for p in rest if any(inside(p, other) for other in new) or names(files[p])}
        reached = reached | new
    return reached


def any_of(words: Iterable[str]) -> bytes:
    """A pattern."""
    return b"|".join(re.escape(word.encode(errors="replace")) for word in sorted(set(words)))
