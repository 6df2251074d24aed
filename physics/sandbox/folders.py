"""Where a fork server keeps its workers' files, and removing them."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from physics.data.errors import Damage

SHARED_MEMORY = "/dev/shm"


def temporary_root() -> str:
    """Never in shared memory, which a worker is either let into or given its own of."""
    root = os.path.realpath(tempfile.gettempdir())
    return os.path.realpath("/tmp") if f"{root}/".startswith(f"{SHARED_MEMORY}/") else root


def name_server_folder() -> Path:
    """A path that nothing has. Every read policy leaves out folders that are named so."""
    return Path(temporary_root(), f"physics-{os.urandom(8).hex()}")


def write_file(folder: Path, path: str, data: bytes, *, executable: bool, link: bool) -> None:
    """Write one file of a bundle: never outside the folder, and never through a link."""
    target = folder / path
    if ".." in path.split("/") or not target.parent.resolve().is_relative_to(folder.resolve()):
        raise Damage("stores", f"holds a bundle whose path {path!r} leads out of it")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if link:
        target.symlink_to(os.fsdecode(data))
        return
    target.write_bytes(data)
    if executable:
        target.chmod(0o755)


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
