"""A project's files as git has them: in the working tree, or in a commit."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from physics.core.errors import Refusal
from physics.core.storage import tracked
from physics.core.storage.git import GitFailed, git, in_repository
from physics.core.storage.layout import PROJECT_WORKSPACE, is_litter
from physics.core.storage.temporary import temporary_folder
from physics.inputs.folders import Content, Snapshot

MOST_GB, MOST_FILES = 4, 200_000
"""A project's size is limited because it is held in memory, and copied for each test run."""

_BUILT_AT_THE_TOP = ("build", "dist")


@dataclass
class Tree:
    """The files of a project, with what git knows about each."""

    folder: Path
    """The files are in this folder, except the `skipped` ones."""
    files: Snapshot = field(default_factory=dict)
    """These are the tracked files, by path. Outside git, they are all that it would track."""
    untracked: list[str] = field(default_factory=list)
    """Git neither tracks nor ignores these files. They have not been read."""
    ignored: set[str] = field(default_factory=set)
    """Git ignores these untracked paths. A folder's path ends in a slash."""
    skipped: set[str] = field(default_factory=set)
    """These files were taken from git, since it was told not to look at them on disk."""
    deleted: dict[str, tracked.Tracked] = field(default_factory=dict)
    """Git tracks these files outside any submodule, and they are not on disk."""
    is_in_git: bool = True
    submodules: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """The files of these submodules are not available."""
    stale: list[str] = field(default_factory=list)
    """These submodules have another commit checked out than the one that git tracks."""
    blob_like: str = ""
    """This is any one of git's ids. It shows which kind of hash the repository uses."""

    @property
    def paths(self) -> list[str]:
        """Return the paths of the tracked files, and of the untracked ones that are not ignored."""
        return [*self.files, *self.untracked]

    def is_ignored_or_git(self, place: Path) -> bool:
        """Return whether a path is one of git's own files, or one that git ignores."""
        path = place.relative_to(self.folder)
        spellings = [str(path), *(f"{folder}/" for folder in (path, *path.parents))]
        return ".git" in path.parts or not self.ignored.isdisjoint(spellings)

    def read_deleted(self, paths: Iterable[str]) -> Snapshot:
        """Return git's version of some of the tracked files that have been deleted."""
        wanted = {path: self.deleted[path] for path in paths}
        with temporary_folder() as scratch:
            return read_files(tracked.write_out(self.folder, wanted, scratch), wanted)

    def read(self, paths: Iterable[str]) -> Snapshot:
        """Read some of the untracked files, as git would store them."""
        files = read_files(self.folder, paths)
        return _with_lf_line_ends(files, self.folder) if self.is_in_git else files


def working_tree(folder: Path) -> Tree:
    """Read a project's tracked files from disk, and list the untracked ones.

    Outside git, read every file that git would track.
    """
    folder = folder.resolve()
    tree = Tree(folder, is_in_git=_is_in_git(folder))
    try:
        if tree.is_in_git:
            _add_tracked(tree, "")
        else:
            tree.ignored.update(_yet_to_be_ignored(folder))
        others = [path for path in _walk(tree, "") if path not in tree.files]
    except GitFailed as failure:
        cause = f"Git cannot say which files of {folder} it tracks or ignores:\n{failure.cause}"
        raise Refusal(cause, "Fix that. A file that is stored is stored for ever.") from None
    if tree.is_in_git:
        tree.untracked = others
    else:
        tree.files = read_files(folder, others)
    return tree


@contextmanager
def tree_at(commit: str, home: Path) -> Iterator[Tree]:
    """Yield the project in `home` as a commit has it, in a folder that lasts for the block."""
    with temporary_folder() as scratch:
        listed = tracked.in_commit(home, commit)
        tree = Tree(tracked.write_out(home, listed, scratch))
        _add_committed(tree, listed, home, "")
        yield tree


def _add_committed(
    tree: Tree, listed: Mapping[str, tracked.Tracked], home: Path, inside: str
) -> None:
    """Add a commit's files under the prefix `inside` to a tree, with those of its submodules."""
    files = read_files(tree.folder / inside, _project_paths(listed))
    tree.files |= {inside + path: content for path, content in files.items()}
    for path in (path for path, file in listed.items() if file.mode == tracked.SUBMODULE):
        tree.submodules.append(inside + path)
        if (submodule_files := _submodule_files(home / path, listed[path].blob)) is None:
            tree.absent.append(inside + path)
        else:
            tracked.write_out(home / path, submodule_files, tree.folder / inside / path)
            _add_committed(tree, submodule_files, home / path, f"{inside}{path}/")


def _submodule_files(folder: Path, commit: str) -> dict[str, tracked.Tracked] | None:
    """Return the files of a submodule's commit, or None if no clone here has that commit."""
    with suppress(GitFailed):
        return tracked.in_commit(folder, commit) if os.path.lexists(folder / ".git") else None
    return None


def _add_tracked(tree: Tree, inside: str) -> None:
    """Add the tracked files under the prefix `inside` to a tree, with those of its submodules."""
    folder = tree.folder / inside
    listed = tracked.in_index(folder)
    tree.ignored.update(inside + path for path in _ignored(folder))
    paths = _project_paths(listed)
    skipped = {path: listed[path] for path in paths if listed[path].is_skipped}
    files = _with_lf_line_ends(read_files(folder, set(paths) - skipped.keys()), folder)
    if skipped:
        with temporary_folder() as scratch:
            files |= read_files(tracked.write_out(folder, skipped, scratch), skipped)
    mode_differs = [
        path
        for path, content in files.items()
        if content.executable != (listed[path].mode == tracked.EXECUTABLE)
    ]
    if mode_differs and not tracked.heeds_file_modes(folder):
        for path in mode_differs:
            files[path] = replace(files[path], executable=not files[path].executable)
    for path in tracked.filtered(folder, files):  # The record must not hold what git would not.
        files[path] = replace(files[path], blob=listed[path].blob)
    tree.files |= {inside + path: content for path, content in files.items()}
    if not inside:
        tree.deleted = {path: listed[path] for path in paths if path not in files}
    tree.skipped.update(inside + path for path in skipped)
    for path, file in listed.items():
        tree.blob_like = tree.blob_like or file.blob
        if file.mode == tracked.SUBMODULE:
            tree.submodules.append(inside + path)
            if os.path.lexists(folder / path / ".git"):
                _add_tracked(tree, f"{inside}{path}/")
                if git(folder / path, "rev-parse", "HEAD").strip() != file.blob:
                    tree.stale.append(inside + path)
            else:
                tree.absent.append(inside + path)


def _project_paths(listed: Mapping[str, tracked.Tracked]) -> list[str]:
    """Return the tracked files that are part of the project.

    That leaves out submodules, bytecode, workspaces, and virtual environments, which are used in
    place.
    """
    homes = (path.removesuffix("pyvenv.cfg") for path in listed if path.endswith("/pyvenv.cfg"))
    environments = tuple(home for home in homes if f"{home}bin/python" in listed)
    return [
        path
        for path, file in listed.items()
        if file.mode != tracked.SUBMODULE and not path.startswith(environments)
        if f"/{PROJECT_WORKSPACE}/" not in f"/{path}" and "/__pycache__/" not in f"/{path}"
    ]


def read_files(folder: Path, paths: Iterable[str]) -> Snapshot:
    """Read these files of a folder, and refuse a project that is over the limits on size.

    A link is read as a link. A file that has gone, or that is behind a link, is left out.
    """
    is_real = cache(lambda above: os.path.realpath(folder / above) == str(folder / above))
    found, files = {}, {}
    try:
        for path in sorted(paths):
            with suppress(FileNotFoundError, NotADirectoryError):
                if is_real(os.path.dirname(path)):
                    found[path] = os.lstat(f"{folder}/{path}")
        size = sum(status.st_size for status in found.values())
        if len(found) > MOST_FILES or size > MOST_GB << 30:
            cause = f"{folder} is over the limit of {MOST_GB} GB or {MOST_FILES:,} files."
            raise Refusal(cause, "Run physics in the folder of one part of it.")
        for path, status in found.items():
            if stat.S_ISLNK(status.st_mode):
                files[path] = Content(os.fsencode(os.readlink(f"{folder}/{path}")), link=True)
            elif stat.S_ISREG(status.st_mode):
                with open(f"{folder}/{path}", "rb", buffering=0) as file:
                    files[path] = Content(file.read(), bool(status.st_mode & stat.S_IXUSR))
    except OSError as error:
        raise Refusal(f"{error.filename}: {error.strerror}.", "Fix or remove it.") from None
    return files


def _with_lf_line_ends(files: Snapshot, folder: Path) -> Snapshot:
    """Turn CRLF into LF where git would, so that every clone reads the same, and return `files`.

    The mapping is changed in place.
    """
    suspects = [
        path
        for path, content in files.items()
        if b"\0" not in content.data[:8000] and b"\r\n" in content.data
    ]
    if not suspects:
        return files
    for path in tracked.with_local_line_ends(folder).intersection(suspects):
        files[path] = replace(files[path], data=files[path].data.replace(b"\r\n", b"\n"))
    return files


def with_links_followed(files: Snapshot, is_a_test: Callable[[str], bool]) -> Snapshot:
    """Return the files with each link from the tests to the source replaced by its target.

    A kept test then keeps its data when the source changes.
    """

    def expand(path: str, seen: tuple[str, ...]) -> Snapshot:
        """Return the files that a path stands for, keyed by what follows it in their paths.

        A file, or a link that is not followed, stands for itself under the key "".
        """
        if not files[path].link:
            return {"": files[path]}
        link = os.fsdecode(files[path].data)
        target = os.path.normpath(os.path.join(os.path.dirname(path), link))
        if target in files:
            inside = [target]
        else:
            inside = [file for file in files if file.startswith(f"{target}/")]
        if not seen and (not is_a_test(path) or all(map(is_a_test, inside))):
            return {"": files[path]}
        if not inside or not {path, *seen}.isdisjoint(inside):
            return {"": files[path]}
        found = {
            file.removeprefix(target) + rest: content
            for file in inside
            for rest, content in expand(file, (*seen, path)).items()
        }
        return {"": files[path]} if any(content.link for content in found.values()) else found

    return {path + rest: content for path in files for rest, content in expand(path, ()).items()}


def _walk(tree: Tree, inside: str) -> Iterator[str]:
    """Yield the files on disk under the prefix `inside` that could belong to the project.

    That leaves out what git ignores, environments, build output, and hidden folders at the top.
    """
    here = tree.folder / inside
    if inside and inside[:-1] not in tree.submodules and os.path.lexists(here / ".git"):
        if tree.is_in_git:
            return  # This folder is a clone of another project.
        tree.ignored.update(inside + path for path in _ignored(here))
    for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
        path = inside + entry.name
        if is_litter(entry.name) or not tree.ignored.isdisjoint([path, f"{path}/"]):
            continue
        if not entry.is_dir(follow_symlinks=False):
            yield path
        elif not (path in _BUILT_AT_THE_TOP or path.startswith(".") or _is_foreign(entry)):
            yield from _walk(tree, f"{path}/")


def _is_in_git(folder: Path) -> bool:
    """Return whether a folder is in a repository that does not ignore it as a whole."""
    if os.path.lexists(folder / ".git"):
        return True
    if not in_repository(folder):
        return False
    try:
        return not git(folder.parent, "check-ignore", f"./{folder.name}", or_none=True)
    except GitFailed:
        return True  # The next git command then reports what is wrong.


def _yet_to_be_ignored(folder: Path) -> list[str]:
    """Return the paths that a folder's `.gitignore` files will hide once it is a repository."""
    if not any(path.endswith(".gitignore") for path in _walk(Tree(folder), "")):
        return []
    with temporary_folder() as empty:
        git(empty, "init", "--quiet")
        return _ignored(folder, f"--git-dir={empty}/.git", "--work-tree=.")


def _ignored(folder: Path, *where: str) -> list[str]:
    """Return the untracked paths in a folder that git ignores. `where` holds options for git."""
    listed = git(folder, *where, "ls-files", "-zoi", "--exclude-standard", "--directory")
    return listed.split("\0")[:-1]


def _is_foreign(folder: os.DirEntry[str]) -> bool:
    """Return whether a folder holds dependencies, a cache or a workspace, and not project files."""
    is_named = folder.name in ("node_modules", PROJECT_WORKSPACE) or folder.name.endswith(
        ".egg-info"
    )
    return is_named or is_environment(folder) or os.path.exists(f"{folder.path}/CACHEDIR.TAG")


def is_environment(folder: os.PathLike[str]) -> bool:
    """Return whether a folder is a virtual environment or a conda environment."""
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))
