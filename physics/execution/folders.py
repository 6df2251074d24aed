"""Create, fill and remove the temporary folders that hold workers' files."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Damage

SHARED_MEMORY = "/dev/shm"


def temporary_root() -> str:
    """Return the system's temporary folder, or /tmp if that folder is in shared memory.

    Shared memory would not do, because a worker either may write all of it or gets its own.
    """
    root = os.path.realpath(tempfile.gettempdir())
    return os.path.realpath("/tmp") if f"{root}/".startswith(f"{SHARED_MEMORY}/") else root


def name_server_folder() -> Path:
    """Return an unused path for a fork server's folder. Every read policy hides such paths."""
    return Path(temporary_root(), f"physics-{os.urandom(8).hex()}")


def write_files(folder: Path, files: Iterable[tuple[str, bytes, bool, bool]]) -> None:
    """Write a bundle's files into a folder, never outside it and never through a link.

    Each file is a tuple of its path, its content, whether it is executable and whether it is a
    link.
    """
    top = folder.resolve()
    checked_parents: set[str] = set()
    for path, data, executable, link in files:
        target = os.path.join(top, path)
        if (parent := os.path.dirname(target)) not in checked_parents or path.endswith(".."):
            if ".." in path.split("/") or not Path(parent).resolve().is_relative_to(top):
                raise Damage("stores", f"holds a bundle whose path {path!r} leads out of it")
            os.makedirs(parent, exist_ok=True)
            checked_parents.add(parent)
        with suppress(FileNotFoundError):
            os.unlink(target)
        if link:
            os.symlink(os.fsdecode(data), target)
            checked_parents.clear()
            continue
        with open(target, "wb") as file:
            file.write(data)
        if executable:
            os.chmod(target, 0o755)


def empty_folder(folder: Path) -> None:
    """Remove everything in a folder, and keep the folder."""
    for entry in folder.iterdir():
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink(missing_ok=True)
        else:
            remove_tree(str(entry))


def remove_tree(folder: str) -> None:
    """Remove a folder, even if untrusted code has removed its permissions or nested it deeply."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
        return
    if os.path.exists(folder):
        import subprocess

        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):  # Neither follows a link.
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
