"""The scratch copies that a loop's seats work in."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from physics.data.bundle import Files
from physics.data.state import Entry
from physics.inputs.changes import Folder
from physics.inputs.folders import Snapshot, snapshot_from, write_folder
from physics.inputs.projects import SETTINGS
from physics.storage.store import Store


class Copies:
    """Of any sha, with nothing round it. That is all that there is outside git."""

    name: str | None = None
    tip: str | None = None
    base: str | None = None
    """The commit that the working tree is on."""

    def __init__(self, working: Folder) -> None:
        self.working, self._is_a_project = working, working.is_a_project
        self._inside = Path()
        self._files: Files = {}
        """The bundle's, in the tip."""
        self.apart: Snapshot = {}
        """Files that the tests need and no commit may hold. Every round has them as they began."""

    def set_apart(self, start: Entry, store: Store) -> None:
        """Find those files: the user's untracked data, and what is in submodules."""

    def require_whole_submodules(self, folder: Path) -> None:
        """Refuse a copy in which a submodule was edited, since the branch would lose the edit."""

    def _is_a_link(self, path: str) -> bool:
        """Return whether a file of the bundle is only a copy of what a link in git leads to."""
        return False

    def copy(self, files: Files, to: Path, store: Store) -> Folder:
        """Return the bundle's place in it."""
        (folder := to / self._inside).mkdir(parents=True, exist_ok=True)
        self._write_changes(files, folder, store)
        return Folder(folder, self.working.name, store.index)

    def _write_changes(self, files: Files, folder: Path, store: Store) -> list[str]:
        old, new = ({self._lying(p): f for p, f in its.items()} for its in (self._files, files))
        old, new = ({p: f for p, f in e.items() if not self._is_a_link(p)} for e in (old, new))
        for path in old.keys() - new.keys():
            (folder / path).unlink(missing_ok=True)
        changed = {path: file for path, file in new.items() if old.get(path) != file}
        write_folder(folder, snapshot_from(changed, store))
        return [*changed, *(old.keys() - new.keys())]

    def _lying(self, path: str) -> str:
        return (path.partition("/")[2] or SETTINGS) if self._is_a_project else path

    def exclude(self, paths: Iterable[Path], top: Path) -> None:
        """Keep these files of a copy out of its bundle, as git's ignored ones are."""

    @property
    def closed(self) -> list[Path]:
        """The folders that no seat may write."""
        return [self.working.path]

    def gather(self, top: Path, commit: str | None) -> list[str]:
        """Make the new files of a copy count. Return the paths that differ from its commit."""
        return []

    def patch_beside(
        self, changed: list[str], left: Snapshot, given: Files, top: Path, commit: str | None
    ) -> bytes:
        """Return a copy's changes to the files that a click does not store, but for the record."""
        return b""

    def can_take(self, patch: bytes) -> bool:
        """Return whether such a patch merges with the tip."""
        return True

    def take(self, patch: bytes, message: str, start: Entry, head: Entry, store: Store) -> None:
        """Make a commit of a patch that came with no change to the bundle."""

    def catch_up(
        self, start: Entry, clicks: Iterable[Entry], patches: Mapping[str, bytes], store: Store
    ) -> None:
        """Make a commit of each sha that comes after the tip's, with the patch for that sha."""

    def require_its_record(self, store: Store) -> None:
        """Commits on top of a rejected night would bring that night back with them."""

    def go_on_from(self, sha: str) -> bool:
        """Begin at the last commit of whichever branch ends in this sha, if one does."""
        return True

    def how_to_take(self) -> str:
        return ""

    def complete(self, store: Store) -> None:
        """Let the last commit hold all of the record."""
