"""An adopted project's files as a bundle: read where they lie, and written back there."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from physics.data.bounds import LIMITS
from physics.data.bundle import Project
from physics.data.errors import Refusal
from physics.data.ids import hash_bytes
from physics.inputs.folders import Content, Snapshot, read_paths
from physics.inputs.text import as_text, read_input
from physics.storage.git import git, in_repository
from physics.storage.index import Index
from physics.storage.layout import ASIDE, is_litter
from physics.storage.temporary import temporary_folder

SETTINGS = f"{ASIDE}/bundle.yaml"
_BUILT_AT_THE_TOP = ("build", "dist", ASIDE)


def is_project(folder: Path) -> bool:
    return (folder / SETTINGS).is_file()


def project_of(folder: Path, settings: bytes | None = None) -> Project:
    return _parsed(settings or read_input(folder / SETTINGS))[0]


def _parsed(settings: bytes) -> tuple[Project, list[str]]:
    """With patterns for the other files that its bounds may read."""
    from physics.bounds.pins import wanted_by
    from physics.inputs.schema import BundlePage
    from physics.inputs.validate import validated
    from physics.inputs.yaml12 import read_one

    page = validated(BundlePage, read_one(as_text(settings, SETTINGS), SETTINGS, LIMITS), SETTINGS)
    if page.project is None:
        raise Refusal(f"{SETTINGS} has no `project`.", f"Restore it: git checkout -- {SETTINGS}")
    return page.project.parsed(), wanted_by((each.run, each.derive) for each in page.bounds)


def _recalled(settings: bytes, index: Index | None) -> tuple[Project, list[str]]:
    """Parsing is slow to start."""
    key = hash_bytes("project's files", settings)
    if index and (kept := index.recall(key)):
        return Project(**kept[0]), kept[1]
    project, more = _parsed(settings)
    if index:
        index.remember(key, [asdict(project), more])
    return project, more


def read_project(
    folder: Path, settings: bytes | None = None, index: Index | None = None
) -> Snapshot:
    """Each file is under `derive/` or `body/` by the first of the two whose patterns match it."""
    from pathspec import GitIgnoreSpec

    project, more = _recalled(settings := settings or read_input(folder / SETTINGS), index)
    try:
        derive, body = map(GitIgnoreSpec.from_lines, (project.derive, [*more, *project.body]))
    except ValueError as error:
        raise Refusal(f"{SETTINGS}: {error}.", "Write each pattern as in .gitignore.") from None
    listed = ProjectFiles(folder.resolve())
    paths = [path for path in listed.paths if derive.match_file(path) or body.match_file(path)]
    files = read_paths(listed.folder, paths, ".", listed.is_closed)
    return {"bundle.yaml": Content(settings)} | {
        f"{'derive' if derive.match_file(path) else 'body'}/{path}": content
        for path, content in files.items()
    }


def as_it_lies(snapshot: Snapshot) -> Snapshot:
    """The same files, by their paths in the project."""
    return {path.partition("/")[2] or SETTINGS: content for path, content in snapshot.items()}


class ProjectFiles:
    """All but what git ignores, environments, what builds leave, and hidden folders at the top."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ignored: set[str] = set()
        """The untracked paths that git ignores. That of a folder ends in a slash."""
        self.is_in_git = os.path.lexists(folder / ".git") or (
            in_repository(folder)
            and not _ask_git(folder.parent, "check-ignore", f"./{folder.name}")
        )
        """Not if it lies in a folder that a repository above ignores whole."""
        self.paths = list(self._walk(""))

    def _walk(self, inside: str) -> Iterator[str]:
        here = self.folder / inside
        if os.path.lexists(here / ".git") if inside else self.is_in_git:  # a submodule has its own
            self.ignored.update(inside + path for path in _ignored(here))
        for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
            path = inside + entry.name
            if is_litter(entry.name) or not self.ignored.isdisjoint([path, f"{path}/"]):
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield path
            elif not (path in _BUILT_AT_THE_TOP or path.startswith(".") or _is_foreign(entry)):
                yield from self._walk(f"{path}/")

    def is_closed(self, place: Path) -> bool:
        """Whether a link to this place would store what git ignores, or git's own files."""
        path = place.relative_to(self.folder)
        spellings = [str(path), *(f"{each}/" for each in (path, *path.parents))]
        return ".git" in path.parts or not self.ignored.isdisjoint(spellings)

    def yet_to_be_ignored(self) -> list[str]:
        """Outside git: what the project's .gitignore files will hide, once it is a repository."""
        if self.is_in_git or not any(path.endswith(".gitignore") for path in self.paths):
            return []
        with temporary_folder() as empty:
            _ask_git(empty, "init", "--quiet")
            return _ignored(self.folder, f"--git-dir={empty}/.git", "--work-tree=.")


def _ignored(folder: Path, *where: str) -> list[str]:
    listed = _ask_git(folder, *where, "ls-files", "-zoi", "--exclude-standard", "--directory")
    return listed.split("\0")[:-1]


def _ask_git(folder: Path, *arguments: str) -> str:
    try:
        return git(folder, *arguments, or_none=True)
    except Refusal as failure:
        cause = f"Git cannot say which files of {folder} it ignores:\n{failure.cause}"
        raise Refusal(cause, "Mend that. A file that is stored is stored for ever.") from None


def _is_foreign(folder: os.DirEntry[str]) -> bool:
    is_named = folder.name == "node_modules" or folder.name.endswith(".egg-info")
    return is_named or is_environment(folder)


def is_environment(folder: os.PathLike[str]) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))
