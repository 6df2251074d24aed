"""Files of which the record holds only the hash. Git, or the working tree, has their content."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from physics.core.errors import Damage, Refusal
from physics.core.ids import hash_bytes
from physics.core.storage import ledger_files
from physics.core.storage.git import git, in_repository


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


COMMAND = "purge"
_HEADER_BYTES = 200


@dataclass
class Purges:
    removed: dict[str, set[str]] = field(default_factory=dict)
    """By the id of each version that is gone, the paths in a tree that it was purged from."""
    rewritten: dict[str, set[str]] = field(default_factory=dict)
    """By the path of each stored file that quoted one, the ids of what it may hold instead."""
    traces: dict[str, str] = field(default_factory=dict)
    """By the id that a rewritten trace would now have, the id that it goes by."""

    @classmethod
    def of(cls, root: Path) -> Self:
        """These are read before the rest of the ledger, which may not be whole without them."""
        purges = cls()
        for path in sorted(root.glob("ledger/*.jsonl")):
            with suppress(OSError, Damage), path.open("rb") as file:
                if f'"command": "{COMMAND}"'.encode() in file.read(_HEADER_BYTES):
                    file.seek(0, os.SEEK_SET)
                    for entry in ledger_files.read(path.stem, file.read()).entries:
                        purges._add(entry.fields.get("purged"))
        return purges

    def _add(self, purged: object) -> None:
        if isinstance(purged, dict):
            for row in purged["removed"]:
                self.removed.setdefault(row["id"], set()).add(row["path"])
            for row in purged["rewritten"]:
                self.rewritten.setdefault(row["path"], set()).add(row["id"])
            self.traces |= {row["now"]: row["id"] for row in purged["traces"]}
