"""Files of which the record holds only the hash. Git, or the working tree, has their content."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from physics.data.errors import Damage, Refusal
from physics.data.ids import hash_bytes
from physics.storage.git import git, in_repository


class Withheld(NamedTuple):
    path: str
    """Its path in the project."""
    blob: str
    """The id that git has for it, or will have once it is committed. It is empty if purged."""


class Unavailable(Damage):
    """The file is missing as the record says that it may be, so `check` has no repair for it."""

    def __init__(self, path: str) -> None:
        cause = f"The record has only the hash of that version of {path}, and git lacks it too."
        Refusal.__init__(self, cause, "Put that version back, or use the files as they are now.")
        self.path, self.problem = path, "is known only by its hash"


def fetch(identity: str, file: Withheld, project: Path) -> bytes:
    for data in _versions(file, project):
        if hash_bytes("object", data) == identity:
            return data
    raise Unavailable(file.path)


def _versions(file: Withheld, project: Path) -> Iterator[bytes]:
    """The path and the id come from files that anyone can write."""
    place = (project / file.path).resolve()
    if not place.is_relative_to(project):
        return
    if place.is_file():
        yield place.read_bytes()
    if not re.fullmatch("[0-9a-f]{40,64}", file.blob):
        return
    nearest = next(folder for folder in place.parents if folder.is_dir())  # it may be a submodule
    for how in (["blob"], ["--filters", f"--path={file.path}"]) if in_repository(nearest) else ():
        with suppress(Refusal):
            yield os.fsencode(git(nearest, "cat-file", *how, file.blob))
