"""Make the scratch copies in which a loop's agents work."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from physics.core.bundle import Files
from physics.core.state import Entry
from physics.core.storage.store import Store
from physics.inputs.changes import Folder
from physics.inputs.folders import Snapshot, snapshot_from, write_folder
from physics.inputs.projects.snapshot import SETTINGS


class Copies:
    """Makes plain copies of a sha, for a workspace outside git.

    `Branch` overrides the methods that do nothing here, to keep a git branch as well.
    """

    name: str | None = None
    tip: str | None = None
    base: str | None = None
    """This is the commit that the working tree is on."""

    def __init__(self, working: Folder) -> None:
        """Prepare to make copies of the working bundle's shas."""
        self.working = working
        self._is_a_project = working.is_a_project
        self._inside = Path()
        self._files: Files = {}
        """These are the bundle's files in the tip."""
        self.private_files: Snapshot = {}
        """The tests need these files, but no commit may hold them. Every round gets them unchanged.
        """

    def find_private_files(self, start: Entry, store: Store) -> None:
        """Do nothing. A `Branch` finds the untracked data and submodules that it may not commit."""

    def require_unchanged_submodules(self, folder: Path) -> None:
        """Do nothing. A `Branch` refuses a copy's edit of a submodule, which it would lose."""

    def _is_a_link(self, path: str) -> bool:
        """Return False. A `Branch` says whether a file is a copy of what a link in git leads to."""
        return False

    def copy(self, files: Files, to: Path, store: Store) -> Folder:
        """Write a copy with these files of the bundle into `to`, and return the bundle's folder."""
        (folder := to / self._inside).mkdir(parents=True, exist_ok=True)
        self._write_changes(files, folder, store)
        return Folder(folder, self.working.name, store.index)

    def _write_changes(self, files: Files, folder: Path, store: Store) -> list[str]:
        """Turn the tip's bundle in `folder` into `files`, and return the paths that changed."""
        old = self._by_path_on_disk(self._files)
        new = self._by_path_on_disk(files)
        for path in old.keys() - new.keys():
            (folder / path).unlink(missing_ok=True)
        changed = {path: file for path, file in new.items() if old.get(path) != file}
        write_folder(folder, snapshot_from(changed, store))
        return [*changed, *(old.keys() - new.keys())]

    def _by_path_on_disk(self, files: Files) -> Files:
        """Key a stored tree by its paths on disk, leaving out files that stand for links."""
        on_disk = {self._path_on_disk(path): file for path, file in files.items()}
        return {path: file for path, file in on_disk.items() if not self._is_a_link(path)}

    def _path_on_disk(self, path: str) -> str:
        """Return where a path of a stored tree is in the working folder."""
        return (path.partition("/")[2] or SETTINGS) if self._is_a_project else path

    def exclude(self, paths: Iterable[Path], top: Path) -> None:
        """Do nothing. A `Branch` makes git ignore these paths, to keep them out of the bundle."""

    @property
    def read_only_folders(self) -> list[Path]:
        """Return the folders that no agent may write."""
        return [self.working.path]

    def stage_changes(self, top: Path, commit: str | None) -> list[str]:
        """Return no paths. A `Branch` stages a copy's new files, and returns all that changed."""
        return []

    def patch_outside_bundle(
        self, changed: list[str], left: Snapshot, given: Files, top: Path, commit: str | None
    ) -> bytes:
        """Return no patch. A `Branch` returns a copy's changes outside the bundle and record."""
        return b""

    def can_apply(self, patch: bytes) -> bool:
        """Return True. A `Branch` says whether a patch of other files applies to its tip."""
        return True

    def commit_patch(
        self, patch: bytes, message: str, start: Entry, head: Entry, store: Store
    ) -> None:
        """Do nothing. A `Branch` commits a patch that came with no change to the bundle."""

    def commit_clicks(
        self, start: Entry, clicks: Iterable[Entry], patches: Mapping[str, bytes], store: Store
    ) -> None:
        """Do nothing. A `Branch` commits each click after its tip's, with that sha's patch."""

    def require_branch_record(self, store: Store) -> None:
        """Do nothing. A `Branch` refuses a rejected loop's branch, whose record is gone."""

    def resume_from(self, sha: str) -> bool:
        """Return True. A `Branch` starts from the branch that ends in this sha, if there is one."""
        return True

    def merge_command(self) -> str:
        """Return "". A `Branch` returns the shell command that merges the loop's work."""
        return ""

    def commit_record(self, store: Store) -> None:
        """Do nothing. A `Branch` amends its last commit so that it holds the whole record."""
