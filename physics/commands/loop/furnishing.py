"""What a scratch copy needs that git does not carry: a seat's script, and a project's packages."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from physics.data.bundle import Bundle


def own_files(command: str) -> dict[str, Path]:
    """Those that a command names from here."""
    with suppress(ValueError):
        return {
            word: Path(word).absolute() for word in shlex.split(command) if os.path.isfile(word)
        }
    return {}


def installed(bundle: Bundle, home: Path) -> dict[str, Path]:
    if bundle.project is None:
        return {}
    paths = ["node_modules", bundle.project.python.partition("/bin/")[0], *bundle.needs.reads]
    return {path: home / path for path in paths if path and (home / path).exists()}


def bring(places: dict[str, Path], folder: Path, top: Path) -> list[Path]:
    """Each path from the folder that the copy lacks, if it is under its top. Return those.

    A file is copied, so that no edit of it reaches the working tree. A folder is linked.
    """
    made: list[Path] = []
    for path in sorted(places, key=len):
        here = Path(os.path.normpath(folder / path))
        if here.is_relative_to(top) and not os.path.lexists(here) and not {*made} & {*here.parents}:
            here.parent.mkdir(parents=True, exist_ok=True)
            if here.name == "node_modules":
                _link_packages(places[path], here)
            elif places[path].is_dir():
                here.symlink_to(places[path])
            else:
                shutil.copy(places[path], here)
            made.append(here)
    return made


def _link_packages(installed: Path, folder: Path) -> None:
    """Tools write their caches in `node_modules`, and a seat cannot write the real one."""
    folder.mkdir()
    for package in installed.iterdir():
        if not package.name.startswith((".cache", ".vite", ".tmp")):
            (folder / package.name).symlink_to(package)


def variables(bundle: Bundle, folder: Path) -> dict[str, str]:
    """An editable install would have the seat's own test runs import the working tree."""
    sources = [str(each) for each in (folder / "src", folder) if bundle.project and each.is_dir()]
    path = os.pathsep.join(filter(None, [*sources, os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path} if sources else {}
