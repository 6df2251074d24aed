"""Installed packages that find the project by where they lie themselves, as `module-alias` does.

A link to such a package would lead it to the real tree. So the project's copy has a copy of it.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from physics.execution.working_copy import Content, Link, read_entry
from physics.runners.shared.javascript.workspaces import manifest_of

MOST_FILES = 60
"""Such packages are small. A larger one is not searched."""

_knows_its_place = re.compile(rb"__dirname|__filename|import\.meta\.(url|dirname)").search
_looks_upwards = re.compile(
    rb"""["']\.\./\.\./?["']|["']\.\.["'],\s*["']\.\.["']|node_modules["'/]"""
).search


def rooted_among(links: Mapping[str, str], home: Path) -> list[str]:
    """Return the paths of such packages, among those that the project's manifests name."""
    folders = {path.rpartition("node_modules/")[0] for path in links}
    manifests = [manifest_of(folder, lambda path: _read(home / path)) for folder in folders]
    tables = (each.get(key) for each in manifests for key in ("dependencies", "devDependencies"))
    named = {name for table in tables if isinstance(table, dict) for name in table}
    direct = (path for path in links if path.rpartition("node_modules/")[2] in named)
    return [path for path in direct if os.path.isabs(links[path]) and _is_rooted(links[path])]


def copy_of(path: str, place: str) -> dict[str, Content | Link]:
    files = {
        f"{path}/{os.path.relpath(each, place)}": read_entry(each) for each in _files_in(place)
    }
    return {inner: file for inner, file in files.items() if file}


def _is_rooted(place: str) -> bool:
    """One that has dependencies or a program stays where it is, since those find it there."""
    manifest = manifest_of("", lambda path: _read(Path(place, path)))
    if manifest.get("dependencies") or manifest.get("bin"):
        return False
    files = list(islice(_files_in(place), MOST_FILES + 1))
    scripts = (each for each in files if each.endswith((".js", ".cjs", ".mjs")))
    code = b"".join(_read(Path(each)) for each in scripts) if len(files) <= MOST_FILES else b""
    return bool(_knows_its_place(code) and _looks_upwards(code))


def _files_in(place: str) -> Iterator[str]:
    return (f"{here}/{name}" for here, _, names in os.walk(place) for name in names)


def _read(place: Path) -> bytes:
    with suppress(OSError):
        return place.read_bytes()
    return b""
