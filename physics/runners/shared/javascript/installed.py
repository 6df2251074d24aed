"""Finding a project's installed npm packages, so that its copy can link to them.

A few packages, such as `module-alias`, find the project from their own location. A link to such a
package would lead it to the real tree, so it is copied instead.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypedDict

from physics.core.storage.layout import PROJECT_WORKSPACE
from physics.execution.survey import list_folder
from physics.execution.working_copy import Content, Link, read_entry
from physics.runners.shared.javascript.workspaces import manifest_of

MODULES = "node_modules"

DEEPEST = 4
"""A workspace's packages are searched for their own `node_modules` down to this depth."""

MOST_FILES = 60
"""A package with more files than this is never copied. Those that need it are small."""

_has_no_package = re.compile(rf"\..*|{MODULES}|{PROJECT_WORKSPACE}|target|venv").fullmatch
_reads_own_location = re.compile(rb"__dirname|__filename|import\.meta\.(url|dirname)").search
_looks_upwards = re.compile(
    rb"""["']\.\./\.\./?["']|["']\.\.["'],\s*["']\.\.["']|node_modules["'/]"""
).search


class NodeInstallation(TypedDict):
    """What a worker needs to run a tool on Node.js."""

    executable: str
    major: int
    """This is the major version of Node.js."""
    links: dict[str, str]
    """This maps each installed package's path in the project to the target of its link."""
    copied: list[str]
    """These keys of `links` are copied, and not linked."""


def modules_folders(home: Path) -> Iterator[tuple[str, str]]:
    """Yield the path in the project of each `node_modules`, with where it really is."""
    for here, inside, _ in os.walk(home):
        place = os.path.realpath(f"{here}/{MODULES}") if MODULES in inside else ""
        if os.path.basename(place) == MODULES:  # A link must not open any other kind of folder.
            yield os.path.relpath(f"{here}/{MODULES}", home), place
        is_deep = len(Path(here).relative_to(home).parts) >= DEEPEST
        inside[:] = [name for name in inside if not (is_deep or _has_no_package(name))]


def package_links(folders: Mapping[str, str], home: Path) -> dict[str, str]:
    """Map the path of each package in some `node_modules` folders to the target of its link."""
    return {
        f"{path}/{name}": _link_target(entry, f"{path}/{name}", home)
        for path, place in folders.items()
        for name, entry in _packages_in(place)
    }


def _packages_in(place: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the packages in a `node_modules` by name, and the hidden folders that they need."""
    for entry in list_folder(place):
        if entry.name.startswith("@"):
            yield from ((f"{entry.name}/{inner.name}", inner) for inner in list_folder(entry.path))
        elif entry.name in (".bin", ".pnpm", ".prisma") or not entry.name.startswith("."):
            yield entry.name, entry


def _link_target(entry: os.DirEntry[str], path: str, home: Path) -> str:
    """Return a package's real path. For the project's own it is relative, to stay in the copy."""
    real = Path(os.path.realpath(entry) if entry.is_symlink() else entry)
    if real.is_relative_to(home) and MODULES not in real.relative_to(home).parts:
        return os.path.relpath(real, (home / path).parent)
    return str(real)


def packages_to_copy(links: Mapping[str, str], home: Path) -> list[str]:
    """Return the direct dependencies that find the project from their own location."""
    folders = {path.rpartition("node_modules/")[0] for path in links}
    manifests = [manifest_of(folder, lambda path: _read(home / path)) for folder in folders]
    tables = (m.get(key) for m in manifests for key in ("dependencies", "devDependencies"))
    named = {name for table in tables if isinstance(table, dict) for name in table}
    direct = (path for path in links if path.rpartition("node_modules/")[2] in named)
    return [path for path in direct if os.path.isabs(links[path]) and _must_be_copied(links[path])]


def copy_of(path: str, place: str) -> dict[str, Content | Link]:
    """Return the files of the package installed at `place`, by their paths under `path`."""
    files = {
        f"{path}/{os.path.relpath(file, place)}": read_entry(file) for file in _files_in(place)
    }
    return {inner: file for inner, file in files.items() if file}


def _must_be_copied(place: str) -> bool:
    """Return whether an installed package seems to look for the project above itself.

    One that has dependencies or a program is never copied, since those rely on where it is.
    """
    manifest = manifest_of("", lambda path: _read(Path(place, path)))
    if manifest.get("dependencies") or manifest.get("bin"):
        return False
    files = list(islice(_files_in(place), MOST_FILES + 1))
    scripts = (file for file in files if file.endswith((".js", ".cjs", ".mjs")))
    code = b"".join(_read(Path(file)) for file in scripts) if len(files) <= MOST_FILES else b""
    return bool(_reads_own_location(code) and _looks_upwards(code))


def _files_in(place: str) -> Iterator[str]:
    """Yield the full path of every file under a folder."""
    return (f"{here}/{name}" for here, _, names in os.walk(place) for name in names)


def _read(place: Path) -> bytes:
    """Return a file's contents, or no bytes if it cannot be read."""
    with suppress(OSError):
        return place.read_bytes()
    return b""
