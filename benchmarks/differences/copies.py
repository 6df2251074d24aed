"""Throwaway copies of a clone, each with one case as its last commit."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.differences.cases import Case, Project
from benchmarks.gates import commit
from physics.core.storage.git import git
from physics.runners.mutants import apply_edits

_FILES_THAT_NAME_THE_CLONE = (
    "bin/*",
    "lib/*/site-packages/*.pth",
    "lib/*/site-packages/*.egg-link",
    "lib/*/site-packages/_*editable*.py",
    "lib/*/site-packages/*.dist-info/direct_url.json",
)
"""In an environment, these are the scripts and the files of an editable install."""


@dataclass(frozen=True)
class Copy:
    """A copy of a clone and its `.venv`, with the commits before and after a change."""

    folder: Path
    base: str
    changed: str

    def check_out(self, revision: str) -> None:
        """Put the files as a commit has them, and remove those that a run left behind."""
        git(self.folder, "checkout", "--quiet", "--force", "--detach", revision)
        git(self.folder, "clean", "-fdq")
        # Python would take a file with the same size and the same second for an unchanged one.
        for cached in list(self.folder.rglob("__pycache__")):
            if not cached.is_relative_to(self.folder / ".venv"):
                shutil.rmtree(cached)


@contextmanager
def copy_with(case: Case, project: Project, clones: Path) -> Iterator[Copy]:
    """Yield a copy of a project's clone in which a case is checked out. The clone is only read."""
    clone = (clones / project.name).resolve()
    with TemporaryDirectory(prefix="differences-") as scratch:
        folder = Path(scratch).resolve() / project.name
        shutil.copytree(clone, folder, symlinks=True)
        _point_environment_at_copy(clone, folder)
        git(folder, "checkout", "--quiet", "--force", "--detach", case.commit or project.commit)
        if case.edits:
            paths = sorted({edit.path for edit in case.edits})
            for path in paths:
                file, edits = folder / path, [edit for edit in case.edits if edit.path == path]
                old = file.read_bytes() if file.exists() else b""
                file.write_bytes(apply_edits(old, edits))
            commit(folder, "Tidy up", *paths)
        copy = Copy(folder, *git(folder, "rev-parse", "HEAD~", "HEAD").split())
        copy.check_out(copy.changed)
        yield copy


def _point_environment_at_copy(clone: Path, copy: Path) -> None:
    """Make a copied `.venv` import the copy's source, and not the clone's."""
    for pattern in _FILES_THAT_NAME_THE_CLONE:
        for file in (copy / ".venv").glob(pattern):
            if file.is_symlink() or not file.is_file():
                continue
            data = file.read_bytes()
            if b"\0" not in data:
                file.write_bytes(data.replace(os.fsencode(clone), os.fsencode(copy)))
