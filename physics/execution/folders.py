"""Create, fill and remove the temporary folders that hold workers' files."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from physics.core.bundle import File, Files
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


def write_files(
    folder: Path, files: Files, read: Callable[[str], bytes], written: dict[File, str] | None = None
) -> None:
    """Write a bundle's files into a folder, never outside it and never through a link.

    `read` returns a file's content by its id. `written` has the places of files that no worker can
    change. A file that is there becomes a hard link, and any other is added.
    """
    top = folder.resolve()
    checked_parents: set[str] = set()
    for path, file in files.items():
        target = f"{top}/{path}"
        if (parent := target.rpartition("/")[0]) not in checked_parents or path.endswith(".."):
            is_inside = Path(parent).resolve().is_relative_to(top)
            if path.startswith("/") or ".." in path.split("/") or not is_inside:
                raise Damage("stores", f"holds a bundle whose path {path!r} leads out of it")
            os.makedirs(parent, exist_ok=True)
            checked_parents.add(parent)
        if written and file in written:
            with suppress(OSError):  # The target may exist, or the original have too many links.
                os.link(written[file], target)
                continue
        with suppress(FileNotFoundError):
            os.unlink(target)
        if file.link:
            os.symlink(os.fsdecode(read(file.id)), target)
            checked_parents.clear()
            continue
        with open(target, "wb") as opened:
            opened.write(read(file.id))
        if file.executable:
            os.chmod(target, 0o755)
        if written is not None:
            written[file] = target


def empty_folder(folder: Path, but: str = "") -> None:
    """Remove everything in a folder, `but` the entry of one name."""
    for entry in folder.iterdir():
        if entry.name != but:
            remove_entry(str(entry))


def remove_entry(place: str) -> None:
    """Remove the file, link or folder at a path, if there is one. No link is followed."""
    if os.path.isdir(place) and not os.path.islink(place):
        remove_tree(place)
    else:
        with suppress(FileNotFoundError):
            os.unlink(place)


def remove_tree(folder: str) -> None:
    """Remove a folder, even if untrusted code has removed its permissions or nested it deeply."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
        return
    if os.path.exists(folder):
        import subprocess

        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):  # Neither follows a link.
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
