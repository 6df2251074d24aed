"""The folder in which a project's tools keep their builds from one command to the next.

The folder is outside the project, so that a tool which searches parent folders or subfolders never
finds one from the other.
"""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Refusal
from physics.execution.cache_place import QUIET, STANDBY, cache_place
from physics.execution.folders import remove_entry, temporary_root

UNUSED_S = 30 * 24 * 3600
"""A build cache that no command has used for this long is removed."""

_DIFFERENCES, _COPIES, _PROJECT = ".differences", ".copies", ".project"
"""What belongs to a build cache lies beside it, under its name with one of these suffixes."""


def build_cache_path(project: str) -> Path:
    """Return the path of a project's build cache, whether or not it exists."""
    return Path(cache_place(project))


def differences_path(project: str) -> Path:
    """Return the folder of a project's recent differences. It lies where no test can write."""
    return build_cache_path(project).with_suffix(_DIFFERENCES)


def build_cache_for(project: str) -> str:
    """Return the path of a project's build cache, and create the folder if it is missing.

    Creating a cache also removes the stale caches of other projects.
    """
    folder = build_cache_path(project)
    root = folder.parent
    try:
        if not folder.is_dir():
            _remove_stale_caches(root)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                folder.with_suffix(_PROJECT).symlink_to(project)
        os.utime(folder)
    except OSError as error:
        cause = f"Builds are kept in {root}, which cannot be written: {error.strerror}."
        raise Refusal(cause, "Set XDG_CACHE_HOME to a folder that can be.") from None
    return str(folder)


def unhidden_cache_for(project: str) -> str:
    """Return a lasting folder for copies of a project, with no hidden folder in its path.

    Some code refuses any path through a folder such as `.cache`, as Express does when it sends a
    file. If the build cache has such a path, a link beside it leads to a temporary folder.
    """
    folder = Path(build_cache_for(project))
    if not any(part.startswith(".") for part in folder.parts):
        return str(folder)
    link = folder.with_suffix(_COPIES)
    if not _is_ours(link):
        link.unlink(missing_ok=True)
        made = tempfile.mkdtemp(prefix="physics-copies-", dir=temporary_root())
        try:
            link.symlink_to(made)
        except FileExistsError:  # Another command has just made one.
            os.rmdir(made)
    return str(link.readlink())


def _is_ours(link: Path) -> bool:
    """Return whether a link leads to this user's folder. After a restart, its name is anyone's."""
    with suppress(OSError):
        return link.readlink().lstat().st_uid == os.getuid()
    return False


def places_of(cache: Path) -> list[Path]:
    """Return a build cache, and the folders and links that are removed together with it."""
    link = cache.with_suffix(_COPIES)
    copies = [link.readlink()] if _is_ours(link) else []
    beside = map(cache.with_suffix, [_DIFFERENCES, QUIET, STANDBY, _PROJECT])
    return [cache, *copies, link, *beside]


def remove_build_cache(cache: Path) -> None:
    """Remove a build cache, and all that belongs to it."""
    for place in places_of(cache):
        remove_entry(str(place))


def _remove_stale_caches(root: Path) -> None:
    """Remove the build caches that are long unused, or whose project no longer exists."""
    for link in root.glob(f"*{_PROJECT}"):
        with suppress(OSError):
            folder = link.with_suffix("")
            if not link.exists() or folder.stat().st_mtime < time.time() - UNUSED_S:
                remove_build_cache(folder)
