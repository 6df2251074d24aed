"""The ways to say how a candidate differs from its parent, and the way to show it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Protocol

from physics.core.errors import Command, Refusal
from physics.core.storage.index import Index
from physics.inputs.folders import PARTS, Content, Snapshot, read_folder, write_folder
from physics.inputs.projects.snapshot import (
    SETTINGS,
    by_project_path,
    is_project,
    read_project,
    snapshot_of,
)

MAX_DIFFED_BYTES = 200_000
"""A larger file is only named in a diff: comparing it is slow, and nobody would read it."""

_HEADERS = re.compile(
    rb"^--- \"?([^\t\r\n\"]+).*\n\+\+\+ \"?([^\t\r\n\"]+)|^diff --git (\S+) (\S+)\r?$", re.MULTILINE
)


class BundleDiff(Protocol):
    """A change that turns a parent's files into a candidate's."""

    @property
    def name(self) -> str:
        """Return what messages call the resulting bundle's folder."""

    def applied_to(self, parent: Callable[[], Snapshot]) -> Snapshot:
        """Return the candidate's files. `parent` loads the parent's, if they are needed."""


@dataclass(frozen=True)
class Folder:
    """A whole bundle in a folder, which replaces the parent's files."""

    path: Path
    name: str
    index: Index | None = None

    @property
    def is_a_project(self) -> bool:
        """Return whether the folder is an adopted project."""
        return is_project(self.path)

    def applied_to(self, parent: Callable[[], Snapshot]) -> Snapshot:
        """Read the bundle or project from the folder, whatever the parent holds.

        Refuse a folder that is no project and has no `bundle.yaml`.
        """
        if self.is_a_project:
            return read_project(self.path, index=self.index)
        if not (self.path / "bundle.yaml").exists() and not (self.path / "bundle.yml").exists():
            raise Refusal(f"{self.name} holds no bundle.yaml.", "Name a bundle's own folder.")
        return read_folder(self.path, self.name)


@dataclass(frozen=True)
class Stored:
    """A whole bundle from the stores, which replaces the parent's files."""

    snapshot: Snapshot
    name: str = "bundle"

    def applied_to(self, parent: Callable[[], Snapshot]) -> Snapshot:
        """Return the stored files, whatever the parent holds."""
        return self.snapshot


@dataclass(frozen=True)
class Edits:
    """New text for some of the parent's files; None removes one."""

    files: Mapping[str, str | bytes | None]
    name: str = "bundle"

    def applied_to(self, parent: Callable[[], Snapshot]) -> Snapshot:
        """Return the parent's files with the edits made. Refuse a path outside the bundle."""
        snapshot = parent()
        for path, text in self.files.items():
            if _levels_above_bundle(path):
                raise Refusal(f"{path} is not a path in a bundle.", "Start it at body/ or derive/.")
            old = snapshot.pop(path, Content(b""))
            if text is not None:
                data = text.encode() if isinstance(text, str) else text
                snapshot[path] = Content(data, old.executable)
        return snapshot


@dataclass(frozen=True)
class Patch:
    """A unified diff. Its paths may start anywhere above the bundle, as `git diff` writes them."""

    data: bytes
    of_a_project: bool = False
    """If this is true, the paths may also be the project's own, after `a/` and `b/`."""
    name: str = "bundle"

    def applied_to(self, parent: Callable[[], Snapshot]) -> Snapshot:
        """Apply the patch to a temporary copy of the parent with git, and return the result.

        Refuse a patch that does not apply, or that is not a unified diff of one bundle.
        """
        from physics.core.storage.git import GitFailed, git
        from physics.core.storage.temporary import temporary_folder

        data = self.data.removeprefix(b"\xef\xbb\xbf")
        paths = {os.fsdecode(path) for match in _HEADERS.findall(data) for path in match if path}
        paths.discard("/dev/null")
        are_bundle_paths = all(set(path.split("/")[:2]) & set(PARTS) for path in paths)
        has_project_paths = self.of_a_project and not are_bundle_paths
        levels = {1} if has_project_paths else set(map(_levels_above_bundle, paths))
        if len(levels) != 1:
            cause = "The patch is not a unified diff of one bundle."
            raise Refusal(cause, "Make it with `git diff` or `diff -ru`, on the bundle alone.")
        with temporary_folder() as folder:
            before = by_project_path(parent()) if has_project_paths else parent()
            write_folder(folder, before)
            try:
                git(folder, "apply", f"-p{levels.pop()}", "-", stdin=data + b"\n", alone=True)
            except GitFailed as error:
                cause = f"The patch does not apply to the parent.\n{error.cause}"
                checkout = Command("checkout", ["SHA"])
                raise Refusal(cause, "Make it against the parent: ", checkout) from None
            return (
                _read_patched_project(before, folder)
                if has_project_paths
                else read_folder(folder, self.name)
            )


def _read_patched_project(before: Snapshot, folder: Path) -> Snapshot:
    """Read a project back from a patched copy. What its parent withheld stays withheld."""
    from physics.inputs.projects.trees import Tree, read_files

    paths = (str(place.relative_to(folder)) for place in folder.rglob("*"))
    files = {path: content for path, content in before.items() if content.missing}
    files |= read_files(folder, paths)
    for path in files.keys() & before:
        if before[path].blob:
            files[path] = replace(files[path], blob=before[path].blob)
    settings = files.pop(SETTINGS, before[SETTINGS]).data
    return snapshot_of(Tree(folder, files), settings)


def _levels_above_bundle(path: str) -> int:
    """Return how many leading parts of a path are above the bundle, as for `git apply -p`.

    Refuse a path that is absolute, has `..`, or names no part of a bundle.
    """
    parts = PurePosixPath(path).parts
    if path.startswith("/") or ".." in parts:
        raise Refusal(f"The path {path} leads out of the bundle.", "Use paths such as body/x.py.")
    for level, part in enumerate(parts):
        if part in PARTS:
            return level + 1 if path.startswith("./") else level
    raise Refusal(f"{path} is no part of a bundle.", f"A bundle holds: {', '.join(PARTS)}.")


def unified_diff(before: Snapshot, after: Snapshot) -> str:
    """Return a unified diff of two snapshots. Binary and very large files are only named."""
    from difflib import unified_diff

    lines: list[str] = []
    for path in sorted(before.keys() | after.keys()):
        old, new = (side[path].data if path in side else b"" for side in (before, after))
        if old == new:
            continue
        if b"\0" in old + new or max(len(old), len(new)) > MAX_DIFFED_BYTES:
            lines.append(f"Files a/{path} and b/{path} differ\n")
            continue
        sides = (re.findall(r".*\n|.+", data.decode(errors="replace")) for data in (old, new))
        source = f"a/{path}" if path in before else "/dev/null"
        target = f"b/{path}" if path in after else "/dev/null"
        for line in unified_diff(next(sides), next(sides), source, target):
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)
