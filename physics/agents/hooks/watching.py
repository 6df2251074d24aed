"""List the paths whose stamps show whether a hook's check could come out differently."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from physics.core.storage import layout
from physics.core.storage.git import git, in_repository, top_of
from physics.inputs.projects.trees import is_environment

_OF_A_WORKING_TREE = ("HEAD", "index")
_OF_A_REPOSITORY = ("config", "info/exclude", "packed-refs", "shallow", "reftable")


def paths_of_project(home: Path) -> list[str]:
    """Return a project's files and folders, with git's own record of its branches and index."""
    if not in_repository(home):
        return paths_of_folder(home)
    top = top_of(home)
    listed = git(home, "status", "-z", "--porcelain", "--no-renames", "--ignored=matching", ".")
    ignored = {f"{top}/{line[3:]}".rstrip("/") for line in listed.split("\0") if line[:2] == "!!"}
    tracked = git(home, "ls-files", "-z", "--recurse-submodules", f":!{layout.PROJECT_WORKSPACE}")
    own, common = git(home, "rev-parse", "--git-dir", "--git-common-dir").splitlines()
    return [
        *paths_of_folder(home, ignored),
        *(f"{home}/{path}" for path in tracked.split("\0")[:-1]),
        *(str(above / ".gitignore") for above in home.parents if above.is_relative_to(top)),
        *(str(home / own / name) for name in _OF_A_WORKING_TREE),
        *(str(home / common / name) for name in _OF_A_REPOSITORY),
        *(folder for folder, _, _ in os.walk(home / common / "refs")),
    ]


def paths_of_folder(folder: Path, ignored: Collection[str] = ()) -> list[str]:
    """Return the paths in a folder other than the `ignored`, and one that changes with physics."""
    return [__file__, *_walk(str(folder), ignored)]


def _walk(folder: str, ignored: Collection[str]) -> Iterator[str]:
    """Yield a folder and what is under it, except caches, installed packages and stored files.

    Stored files never change, and whatever is recorded adds an entry to the ledger's folder.
    """
    yield folder
    is_a_workspace = os.path.exists(f"{folder}/{layout.MARKER}")
    for entry in os.scandir(folder):
        if is_a_workspace and entry.name in (*layout.STORES, layout.LOCAL):
            yield from [entry.path] if entry.name == "ledger" else []
        elif layout.is_litter(entry.name) or entry.path in ignored:
            continue
        elif not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif not (entry.name == "node_modules" or is_environment(entry)):
            yield from _walk(entry.path, ignored)
