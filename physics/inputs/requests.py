"""What a caller asks to have hatched."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TypeAlias

from physics.core.candidate import Kill
from physics.core.documents.text import read_input
from physics.core.errors import Command, Refusal
from physics.inputs.changes import BundleDiff, Edits, Folder, Patch

StrPath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Change:
    """What to hatch. With no `folder`, `patch` or `files`, it is the working bundle."""

    message: str = ""
    _: KW_ONLY
    parent: str | None = None
    """The default is the head."""
    folder: StrPath | None = None
    patch: StrPath | None = None
    """A file that holds a unified diff on the parent."""
    files: Mapping[str, str | bytes | None] | None = None
    """New text for some of the parent's files, by path; None removes one."""
    kill: Mapping[str, str] | None = None
    """The reason why each of some labels, or globs, may die."""
    revive: Sequence[str] = ()
    """For a click: killed tests of an adopted project, or globs, to let in again."""
    allow: str = ""
    """For a click: the digest of the deltas of `can-fail` and `plays-fair` that it accepts."""

    def kills(self) -> list[Kill]:
        kills = [Kill(pattern, why.strip()) for pattern, why in (self.kill or {}).items()]
        if silent := next((kill for kill in kills if not kill.why), None):
            raise Refusal(f"The death of {silent.pattern} needs a reason.", 'Add --why "…".')
        return kills

    def bundle_diff(self, parent: str | None, of_a_project: bool) -> BundleDiff | None:
        given = [way for way in (self.folder, self.patch, self.files) if way is not None]
        if len(given) > 1:
            raise Refusal("A candidate comes from one folder or one patch.", "Leave one out.")
        if self.folder is not None:
            return Folder(Path(self.folder), str(Path(self.folder)))
        if given and parent is None:
            raise Refusal("There is no sha to change yet.", "Make the first: ", Command("click"))
        if self.patch is not None:
            return Patch(read_input(Path(self.patch)), of_a_project)
        return None if self.files is None else Edits(self.files)
