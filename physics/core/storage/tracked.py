"""What git tracks in a folder: in its index, or in a commit. Paths are relative to that folder."""

import hashlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from physics.core.storage import layout
from physics.core.storage.git import git
from physics.core.storage.temporary import temporary_folder

SUBMODULE, EXECUTABLE = "160000", "100755"
_AS_COMMITTED = (
    *("-c", "core.autocrlf=false", "-c", "core.eol=lf"),
    *("-c", "core.symlinks=true", "-c", "core.sparseCheckout=false"),
)
"""These make every clone write the same bytes, whatever its own settings are."""

_CONVERTING = ("true", "input")
"""With these values of `core.autocrlf`, git stores CRLF as LF."""


class Tracked(NamedTuple):
    """Git's record of one file or submodule."""

    mode: str
    blob: str
    """This is git's id of the content or, for a submodule, of the commit."""
    is_skipped: bool = False
    """This is true if git was told not to look at the file on disk, as in a sparse checkout."""


def in_index(folder: Path) -> dict[str, Tracked]:
    """Return the files that git's index has under a folder, apart from the workspace."""
    found = {}
    for row in _rows(folder, "ls-files", "-zsv", "--", ".", f":!{layout.PROJECT_WORKSPACE}"):
        facts, _, path = row.partition("\t")
        tag, mode, blob, _ = facts.split()
        found[path] = Tracked(mode, blob, tag == "S" or tag.islower())
    return found


def in_commit(folder: Path, commit: str) -> dict[str, Tracked]:
    """Return the files that a commit has under a folder.

    The stores of a workspace are left out, and its settings are not.
    """
    found = {}
    stores = tuple(f"{layout.PROJECT_WORKSPACE}/{name}/" for name in layout.STORES)
    for row in _rows(folder, "ls-tree", "-rz", commit):
        facts, _, path = row.partition("\t")
        if not path.startswith(stores):
            mode, _, blob = facts.split()
            found[path] = Tracked(mode, blob)
    return found


def write_out(folder: Path, files: Mapping[str, Tracked], to: Path) -> Path:
    """Write git's own version of some files under `to`, and return where `folder` is there."""
    prefix = git(folder, "rev-parse", "--show-prefix").removesuffix("\n")
    rows = "".join(f"{file.mode} {file.blob}\t{prefix}{path}\0" for path, file in files.items())
    with temporary_folder() as scratch:
        index, listed = scratch / "index", os.fsencode(rows)
        git(folder, *_AS_COMMITTED, "update-index", "-z", "--index-info", stdin=listed, index=index)
        git(folder, *_AS_COMMITTED, "checkout-index", "--all", f"--prefix={to}/", index=index)
    (to / prefix).mkdir(parents=True, exist_ok=True)
    return to / prefix


def filtered(folder: Path, paths: Collection[str]) -> set[str]:
    """Return those of the paths that have a git filter, such as Git LFS or git-crypt."""
    query = os.fsencode("".join(f"{path}\0" for path in paths))
    output = git(folder, "check-attr", "-z", "--stdin", "filter", stdin=query).split("\0")
    pairs = zip(output[0::3], output[2::3], strict=False)
    return {path for path, value in pairs if value not in ("unspecified", "unset")}


def with_local_line_ends(folder: Path) -> set[str]:
    """Return the files whose CRLF git turns into LF, and which another clone may have with LF."""
    setting = git(folder, "config", "--get", "--type=bool-or-str", "core.autocrlf", or_none=True)
    found = set()
    for row in _rows(folder, "ls-files", "-zco", "--eol", "--exclude-standard"):
        facts, _, path = row.partition("\t")
        stored, on_disk, *attributes = facts.replace("attr/", "").split()
        is_text = "text" in attributes or (
            stored not in ("i/crlf", "i/mixed")
            and ("text=auto" in attributes or (not attributes and setting.strip() in _CONVERTING))
        )
        if is_text and on_disk in ("w/crlf", "w/mixed") and "eol=crlf" not in attributes:
            found.add(path)
    return found


def heeds_file_modes(folder: Path) -> bool:
    """Return whether git trusts the executable bits on disk.

    Some file systems call every file executable, and git then believes only its index.
    """
    return git(folder, "config", "--type=bool", "core.fileMode", or_none=True).strip() != "false"


def blob_id(data: bytes, like: str = "") -> str:
    """Return the id that git gives this content, in a repository that has ids `like` this one."""
    digest = hashlib.new("sha256" if len(like) > 40 else "sha1", b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


def _rows(folder: Path, *arguments: str) -> list[str]:
    """Run git, and split its output at NUL characters."""
    return git(folder, *arguments).split("\0")[:-1]
