"""Walk the folders that a worker may read, to list their files and find what must stay closed."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from physics.core.ids import hash_value
from physics.core.storage import layout

_CODE = (".py", ".so")
_PARTS_OF_A_BUNDLE = ("bundle.yaml", "claims.yaml", "names.yaml", "body", "derive")

is_server_folder = re.compile("physics-[0-9a-f]{16}").fullmatch
"""This matches the name of a fork server's folder, which holds some command's bodies and derive."""


@dataclass(frozen=True)
class Survey:
    """The files under some folders that a worker may read, and the places there that it may not."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    linked: set[str] = field(default_factory=set)
    """Symbolic links lead to these of the files, which may lie anywhere."""
    private: set[str] = field(default_factory=set)
    """These are bundles, stores and git histories, which no declaration opens."""
    not_code: set[str] = field(default_factory=set)
    """These paths merely lie beside code. A bundle may declare that it reads them."""
    installed: str = ""
    """This is a stamp of the installed packages that go with the files."""

    @property
    def signature(self) -> str:
        """Return a hash that changes whenever a file is written. It differs between machines."""
        stamps = {path: [s.st_size, s.st_mtime_ns, s.st_ctime_ns] for path, s in self.files.items()}
        return hash_value("survey", [stamps, self.installed])


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Return whether a path is one of these folders or lies under one. Links are not resolved."""
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def is_private(path: str, hidden: Collection[str]) -> bool:
    """Return whether a real path is in a hidden place, or in any bundle, store or git history."""
    folder, name = os.path.split(path)
    return bool(name) and (_is_private_in(folder, name, hidden) or is_private(folder, hidden))


def survey(roots: Iterable[str], hidden: Collection[str], *, only_code: bool = False) -> Survey:
    """List the readable files and the private places under these roots.

    With `only_code`, whatever lies at the top of a root and cannot be imported is left out.
    """
    result = Survey()
    for root in roots:
        if is_private(root, hidden):
            result.private.add(root)
        elif os.path.isdir(root):
            _walk(root, hidden, result, top=only_code and not os.path.exists(f"{root}/__init__.py"))
        elif os.path.exists(root):
            result.files[root] = os.stat(root)
    return result


def list_folder(folder: str) -> list[os.DirEntry[str]]:
    """List a folder's entries other than `__pycache__`. An unreadable folder counts as empty."""
    try:
        return [entry for entry in os.scandir(folder) if entry.name != "__pycache__"]
    except OSError:
        return []


def _is_private_in(folder: str, name: str, hidden: Collection[str]) -> bool:
    """Return whether an entry of a folder is hidden, or part of a bundle, store or git history."""
    if name == ".git" or os.path.join(folder, name) in hidden or is_server_folder(name):
        return True
    if name in _PARTS_OF_A_BUNDLE:
        return os.path.exists(f"{folder}/bundle.yaml")
    return name in (*layout.STORES, layout.LOCAL) and os.path.exists(f"{folder}/{layout.MARKER}")


def _walk(folder: str, hidden: Collection[str], result: Survey, *, top: bool = False) -> None:
    """Add everything under a folder to a survey. With `top`, its entries must be importable."""
    for entry in list_folder(folder):
        is_folder = entry.is_dir(follow_symlinks=False)
        if _is_private_in(folder, entry.name, hidden):
            result.private.add(entry.path)
        elif (is_folder and _holds_other_packages(entry)) or (top and not _is_importable(entry)):
            result.not_code.add(entry.path)
        elif layout.is_litter(entry.name):
            continue
        elif is_folder:
            _walk(entry.path, hidden, result)
        elif entry.is_file(follow_symlinks=False):
            result.files[entry.path] = entry.stat()
        elif entry.is_file() and not is_private(target := os.path.realpath(entry.path), hidden):
            result.files[target] = entry.stat()
            result.linked.add(target)


def _holds_other_packages(folder: os.DirEntry[str]) -> bool:
    """Return whether a folder is `node_modules` or a virtual environment."""
    return folder.name == "node_modules" or os.path.exists(f"{folder.path}/pyvenv.cfg")


def _is_importable(entry: os.DirEntry[str]) -> bool:
    """Return whether an entry is a module, a package with code in it, or a package's metadata."""
    if not entry.is_dir():
        return entry.name.endswith(_CODE)
    if entry.name.endswith("-info"):
        return True
    return entry.name.isidentifier() and any(
        name.endswith(_CODE) for _, _, names in os.walk(entry.path) for name in names
    )
