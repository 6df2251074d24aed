"""The dotted names of a Python project's modules, as far as its paths show them."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from physics.runners.renaming.versions import Version, shared_parts

_LAYOUT_FOLDERS = ("src", "lib")
"""A project keeps its packages in such a folder, which is in no dotted name."""


class Module(NamedTuple):
    """The module of the project that a dotted name starts with."""

    root: str
    """The module is imported from this folder."""
    path: str
    rest: Sequence[str]
    """These parts of the dotted name follow the module's."""


def stem_of(path: str) -> str:
    """Return a path without `.py`. A package's `__init__.py` stands for its folder."""
    return path.removesuffix(".py").removesuffix("/__init__")


def split(dotted: str) -> tuple[str, str]:
    """Return a dotted name's module and its last part. A relative module keeps all its dots."""
    module, dot, name = dotted.rpartition(".")
    return module if module.strip(".") else module + dot, name


def join(module: str, *names: str) -> str:
    """Return the dotted name of something in a module, which may be relative."""
    return ".".join([module, *names]) if module.strip(".") else module + ".".join(names)


@lru_cache(16)
def _modules_by_name(version: Version) -> dict[str, list[Module]]:
    """Return the files and folders that each dotted name could stand for."""
    paths = {stem_of(path): path for path in version.files if path.endswith(".py")}
    for stem in list(paths):
        while (stem := os.path.dirname(stem)) and stem not in paths:
            paths[stem] = stem  # This is a namespace package.
    found: dict[str, list[Module]] = {}
    for stem, path in sorted(paths.items()):
        parts = stem.split("/")
        for start in range(len(parts)):
            if not _is_a_package(parts[:start], version):
                module = Module("/".join(parts[:start]), path, ())
                found.setdefault(".".join(parts[start:]), []).append(module)
    return found


def _is_a_package(folder: Sequence[str], version: Version) -> bool:
    """Return whether a folder below the project's top, given in parts, has an `__init__.py`."""
    return bool(folder) and "/".join([*folder, "__init__.py"]) in version.files


def find_module(dotted: str, importer: str, version: Version) -> Module | None:
    """Return the longest module that a name in the file `importer` starts with, or None."""
    parts = list(filter(None, dotted.split(".")))
    dots = len(dotted) - len(dotted.lstrip("."))
    if dots:
        parts = [*importer.split("/")[:-dots], *parts]
    for length in range(len(parts), 0, -1):
        modules = _modules_by_name(version).get(".".join(parts[:length]), [])
        if modules := [module for module in modules if not (dots and module.root)]:
            nearest = max(modules, key=lambda module: len(shared_parts(module.root, importer)))
            return nearest._replace(rest=parts[length:])
    return None


def absolute_name(path: str, root: str, version: Version) -> str:
    """Return the name by which a file or folder is imported, if possible from the folder `root`."""
    parts = stem_of(path).split("/")
    start = len(root.split("/")) if stem_of(path).startswith(f"{root}/") else 0
    is_in_a_layout_folder = parts[start] in _LAYOUT_FOLDERS and len(parts) > start + 1
    if is_in_a_layout_folder and not _is_a_package(parts[: start + 1], version):
        start += 1
    while _is_a_package(parts[:start], version):
        start -= 1
    return ".".join(parts[start:])


def relative_name(path: str, importer: str) -> str | None:
    """Return a file's name relative to the file `importer`, or None if they share no package."""
    folder = os.path.dirname(importer)
    shared = shared_parts(folder, stem_of(path))
    if not shared or shared[-1] in _LAYOUT_FOLDERS:
        return None
    dots = "." * (len(folder.split("/")) - len(shared) + 1)
    return join(dots, *stem_of(path).split("/")[len(shared) :])
