"""Where a fork server keeps its workers' files, and removing them."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Damage

SHARED_MEMORY = "/dev/shm"


def temporary_root() -> str:
    """Never in shared memory, which a worker is either let into or given its own of."""
    root = os.path.realpath(tempfile.gettempdir())
    return os.path.realpath("/tmp") if f"{root}/".startswith(f"{SHARED_MEMORY}/") else root


def name_server_folder() -> Path:
    """A path that nothing has. Every read policy leaves out folders that are named so."""
    return Path(temporary_root(), f"physics-{os.urandom(8).hex()}")


def write_files(folder: Path, files: Iterable[tuple[str, bytes, bool, bool]]) -> None:
    """Write files of a bundle: never outside the folder, and never through a link.

    Each is a path, its content, whether it is executable, and whether it is a link.
    """
    top, made = folder.resolve(), set[str]()
    for path, data, executable, link in files:
        target = os.path.join(top, path)
        if (parent := os.path.dirname(target)) not in made or path.endswith(".."):
            if ".." in path.split("/") or not Path(parent).resolve().is_relative_to(top):
                raise Damage("stores", f"holds a bundle whose path {path!r} leads out of it")
            os.makedirs(parent, exist_ok=True)
            made.add(parent)
        with suppress(FileNotFoundError):
            os.unlink(target)
        if link:
            os.symlink(os.fsdecode(data), target)
            made.clear()
            continue
        with open(target, "wb") as file:
            file.write(data)
        if executable:
            os.chmod(target, 0o755)


def empty(folder: Path) -> None:
    """Remove all that is in a folder."""
    for entry in folder.iterdir():
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink(missing_ok=True)
        else:
            remove_tree(str(entry))


def remove_tree(folder: str) -> None:
    """Remove a folder in which a body may have taken away its own permissions, or dug deep."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
        return
    if os.path.exists(folder):
        import subprocess

        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):  # neither follows a link
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
