"""Provide a scratch copy with what its agent needs and git does not hold, such as packages."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from physics.core.bundle import Bundle


def files_named_by(command: str) -> dict[str, Path]:
    """Return the files that a shell command names, each by the word that names it."""
    with suppress(ValueError):
        return {
            word: Path(word).absolute() for word in shlex.split(command) if os.path.isfile(word)
        }
    return {}


def installed_paths(bundle: Bundle, home: Path) -> dict[str, Path]:
    """Return a project's installed packages, environment and declared reads, by relative path."""
    if bundle.project is None:
        return {}
    paths = ["node_modules", bundle.project.python.partition("/bin/")[0], *bundle.needs.reads]
    return {path: home / path for path in paths if path and (home / path).exists()}


def provide(sources: dict[str, Path], folder: Path, top: Path) -> list[Path]:
    """Add to a copy each of the sources that it lacks, and return the paths that were added.

    Paths start at `folder`, and must stay under `top`. A folder is linked. A file is copied, so
    that no edit of it reaches the working tree.
    """
    added: list[Path] = []
    for path in sorted(sources, key=len):
        here = Path(os.path.normpath(folder / path))
        is_missing = not os.path.lexists(here) and set(added).isdisjoint(here.parents)
        if here.is_relative_to(top) and is_missing:
            here.parent.mkdir(parents=True, exist_ok=True)
            if here.name == "node_modules":
                _link_packages(sources[path], here)
            elif sources[path].is_dir():
                here.symlink_to(sources[path])
            else:
                shutil.copy(sources[path], here)
            added.append(here)
    return added


def _link_packages(installed: Path, folder: Path) -> None:
    """Make a `node_modules` of links, since tools cache there and the real one is read-only."""
    folder.mkdir()
    for package in installed.iterdir():
        if not package.name.startswith((".cache", ".vite", ".tmp")):
            (folder / package.name).symlink_to(package)


def import_variables(bundle: Bundle, folder: Path) -> dict[str, str]:
    """Return a PYTHONPATH that makes the agent's own test runs import its copy.

    With an editable install they would otherwise import the working tree.
    """
    sources = [
        str(source) for source in (folder / "src", folder) if bundle.project and source.is_dir()
    ]
    path = os.pathsep.join(filter(None, [*sources, os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path} if sources else {}
