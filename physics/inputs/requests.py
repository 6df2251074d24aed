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
    """The change is made to this sha. The default is the head."""
    folder: StrPath | None = None
    patch: StrPath | None = None
    """This file holds a unified diff against the parent."""
    files: Mapping[str, str | bytes | None] | None = None
    """This gives new text for some of the parent's files, by path. None removes a file."""
    kill: Mapping[str, str] | None = None
    """This maps each label or glob that may die to the reason why."""
    revive: Sequence[str] = ()
    """A click lets these killed tests of an adopted project in again. Globs are allowed."""
    allow: str = ""
    """A click accepts the `can-fail`, `plays-fair` and `--same` deltas that have this digest."""

    def kills(self) -> list[Kill]:
        """Return the declared deaths, and refuse one that has no reason."""
        kills = [Kill(pattern, why.strip()) for pattern, why in (self.kill or {}).items()]
        if silent := next((kill for kill in kills if not kill.why), None):
            raise Refusal(f"The death of {silent.pattern} needs a reason.", 'Add --why "…".')
        return kills

    def bundle_diff(self, parent: str | None, of_a_project: bool) -> BundleDiff | None:
        """Return the diff from `folder`, `patch` or `files`, or None for the working bundle.

        Refuse if several are given, or if a patch or edits have no `parent` to change.
        """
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
