"""The folder in which a project's tools keep their builds from one command to the next.

The folder is outside the project, so that a tool which searches parent folders or subfolders never
finds one from the other.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Refusal
from physics.core.ids import hash_bytes
from physics.execution.folders import remove_tree

UNUSED_S = 30 * 24 * 3600
"""A build cache that no command has used for this long is removed."""


def build_cache_path(project: str) -> Path:
    """Return the path of a project's build cache, whether or not it exists."""
    caches = os.environ.get("XDG_CACHE_HOME", "")
    root = Path(caches if os.path.isabs(caches) else Path.home() / ".cache", "physics").resolve()
    return root / hash_bytes("kept", os.fsencode(project))[:16]


def differences_path(project: str) -> Path:
    """Return the folder of a project's recent differences. It lies where no test can write."""
    return build_cache_path(project).with_suffix(".differences")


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
                folder.with_suffix(".project").symlink_to(project)
        os.utime(folder)
    except OSError as error:
        cause = f"Builds are kept in {root}, which cannot be written: {error.strerror}."
        raise Refusal(cause, "Set XDG_CACHE_HOME to a folder that can be.") from None
    return str(folder)


def _remove_stale_caches(root: Path) -> None:
    """Remove the build caches that are long unused, or whose project no longer exists."""
    for link in root.glob("*.project"):
        with suppress(OSError):
            folder = link.with_suffix("")
            if not link.exists() or folder.stat().st_mtime < time.time() - UNUSED_S:
                remove_tree(str(folder))
                remove_tree(str(link.with_suffix(".differences")))
                link.unlink()
