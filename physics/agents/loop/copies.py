"""The scratch copies that a loop's seats work in."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from physics.core.bundle import Bundle, Files
from physics.core.state import Entry
from physics.core.storage.store import Store
from physics.inputs.changes import Folder
from physics.inputs.folders import Snapshot, snapshot_from, write_folder
from physics.inputs.projects.snapshot import SETTINGS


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


def own_files(command: str) -> dict[str, Path]:
    """Those that a command names from here."""
    with suppress(ValueError):
        return {
            word: Path(word).absolute() for word in shlex.split(command) if os.path.isfile(word)
        }
    return {}


def installed(bundle: Bundle, home: Path) -> dict[str, Path]:
    if bundle.project is None:
        return {}
    paths = ["node_modules", bundle.project.python.partition("/bin/")[0], *bundle.needs.reads]
    return {path: home / path for path in paths if path and (home / path).exists()}


def bring(places: dict[str, Path], folder: Path, top: Path) -> list[Path]:
    """Each path from the folder that the copy lacks, if it is under its top. Return those.

    A file is copied, so that no edit of it reaches the working tree. A folder is linked.
    """
    made: list[Path] = []
    for path in sorted(places, key=len):
        here = Path(os.path.normpath(folder / path))
        if here.is_relative_to(top) and not os.path.lexists(here) and not {*made} & {*here.parents}:
            here.parent.mkdir(parents=True, exist_ok=True)
            if here.name == "node_modules":
                _link_packages(places[path], here)
            elif places[path].is_dir():
                here.symlink_to(places[path])
            else:
                shutil.copy(places[path], here)
            made.append(here)
    return made


def _link_packages(installed: Path, folder: Path) -> None:
    """Tools write their caches in `node_modules`, and a seat cannot write the real one."""
    folder.mkdir()
    for package in installed.iterdir():
        if not package.name.startswith((".cache", ".vite", ".tmp")):
            (folder / package.name).symlink_to(package)


def variables(bundle: Bundle, folder: Path) -> dict[str, str]:
    """An editable install would have the seat's own test runs import the working tree."""
    sources = [str(each) for each in (folder / "src", folder) if bundle.project and each.is_dir()]
    path = os.pathsep.join(filter(None, [*sources, os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path} if sources else {}
