"""Which installed packages workers have opened, and whether any of those has been edited.

Looking at every installed file would slow each command by a tenth of a second or more. So a worker
says which packages it opens, and only those are looked at.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from physics.data.ids import hash_value
from physics.sandbox.survey import entries

EVERY = "*"
"""Stands for all packages, where a worker starts a program that might open any."""

_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")


def report_opened(descriptor: int) -> None:
    """In a worker: from now on, write the name of each package on a line, before it is read."""
    reported = {""}

    def report(name: str) -> None:
        if name not in reported:
            reported.add(name)
            with suppress(OSError):
                os.write(descriptor, os.fsencode(name) + b"\n")

    def hook(event: str, arguments: tuple[object, ...]) -> None:
        if event == "open":
            report(_package_of(arguments[0]))
        elif event in _STARTS_A_PROGRAM:
            report(EVERY)

    for module in list(sys.modules.values()):
        report(_package_of(getattr(module, "__file__", None)))
    sys.addaudithook(hook)


def _package_of(path: object) -> str:
    return str(path).partition("-packages/")[2].partition("/")[0]


def stamp(name: str, sites: Iterable[str]) -> str:
    """Changes whenever a file of the package is written."""
    folders = (site if name == EVERY else f"{site}/{name}" for site in sites)
    files = {
        entry.path: [status.st_size, status.st_mtime_ns]
        for folder in folders
        for entry in _files_in(folder)
        for status in [entry.stat(follow_symlinks=False)]
    }
    return hash_value("package", files)


def _files_in(folder: str) -> Iterator[os.DirEntry[str]]:
    for entry in entries(folder):
        yield from _files_in(entry.path) if entry.is_dir(follow_symlinks=False) else [entry]
