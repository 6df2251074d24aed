"""Files of which the record holds only the hash: those that were withheld, and those purged.

A withheld file was never stored. Git, or the working tree, has its content. A purged file was
stored and then removed, and the stored files that quoted it were rewritten.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from physics.core.errors import Damage, Refusal
from physics.core.ids import hash_bytes
from physics.core.storage.git import git, in_repository

COMMAND = "purge"
"""The header of a ledger file that records a purge names this command."""


class Withheld(NamedTuple):
    """Where to look for a file whose content is not in the stores."""

    path: str
    """This is the file's path in the project."""
    blob: str
    """Git has this id for the file, or will once it is committed. It is empty if purged."""


class Unavailable(Damage):
    """A withheld file cannot be found. The record allows that, so `check` has no repair for it."""

    def __init__(self, path: str) -> None:
        """Take the file's path in the project, and word the cause and the remedy."""
        cause = f"The record has only the hash of that version of {path}, and git lacks it too."
        Refusal.__init__(self, cause, "Put that version back, or use the files as they are now.")
        self.path, self.problem = path, "is known only by its hash"


def fetch(identity: str, file: Withheld, project: Path) -> bytes:
    """Return a withheld file's bytes from the project or from git, or raise `Unavailable`."""
    for data in _versions(file, project):
        if hash_bytes("object", data) == identity:
            return data
    raise Unavailable(file.path)


def _versions(file: Withheld, project: Path) -> Iterator[bytes]:
    """Yield what the file may hold: its bytes on disk, then git's blob, raw and filtered.

    The path and the id are checked first, since they come from files that anyone can write.
    """
    place = (project / file.path).resolve()
    if not place.is_relative_to(project):
        return
    if place.is_file():
        yield place.read_bytes()
    if not re.fullmatch("[0-9a-f]{40,64}", file.blob):
        return
    # Git is asked in the nearest folder, because the file may be in a submodule.
    nearest = next(folder for folder in place.parents if folder.is_dir())
    if not in_repository(nearest):
        return
    for options in (["blob"], ["--filters", f"--path={file.path}"]):
        with suppress(Refusal):
            yield os.fsencode(git(nearest, "cat-file", *options, file.blob))


@dataclass
class Purges:
    """What all the purges in a ledger have removed and rewritten."""

    removed: dict[str, set[str]] = field(default_factory=dict)
    """This maps the id of each removed version to the paths that it was purged from."""
    rewritten: dict[str, set[str]] = field(default_factory=dict)
    """This maps each stored file that quoted such a version to the ids of its rewritten bytes."""
    traces: dict[str, str] = field(default_factory=dict)
    """This maps the hash of each rewritten trace to the id that it still goes by."""

    def add(self, purged: object) -> None:
        """Note what one entry's `purged` field removed and rewrote. Ignore a field that is None."""
        if isinstance(purged, dict):
            for row in purged["removed"]:
                self.removed.setdefault(row["id"], set()).add(row["path"])
            for row in purged["rewritten"]:
                self.rewritten.setdefault(row["path"], set()).add(row["id"])
            self.traces |= {row["now"]: row["id"] for row in purged["traces"]}
