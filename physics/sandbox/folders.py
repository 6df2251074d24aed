"""Where a nursery keeps its workers' files, and removing them."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

SHARED_MEMORY = "/dev/shm"


def temporary_root() -> str:
    """Never in shared memory, which a worker is either let into or given its own of."""
    root = os.path.realpath(tempfile.gettempdir())
    return os.path.realpath("/tmp") if f"{root}/".startswith(f"{SHARED_MEMORY}/") else root


def name_nursery_folder() -> Path:
    """A path that nothing has. Every worker's sight leaves out folders that are named so."""
    return Path(temporary_root(), f"physics-{os.urandom(8).hex()}")


def remove_tree(folder: str) -> None:
    """Remove a folder in which a body may have taken away its own permissions, or dug deep."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
        return
    if os.path.exists(folder):
        import subprocess

        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):  # neither follows a link
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
