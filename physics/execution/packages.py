"""Which installed packages workers have opened, and whether any of those has been edited.

Looking at every installed file would slow each command by a tenth of a second or more. So a worker
says which packages it opens, and only those are looked at.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from physics.core.ids import hash_bytes
from physics.execution.survey import entries

EVERY = "*"
"""Stands for all packages, where a worker starts a program that might open any."""

_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_is_foreign = ContextVar("is_foreign", default=False)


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
        elif event in _STARTS_A_PROGRAM and not _is_foreign.get():
            report(EVERY)

    for module in list(sys.modules.values()):
        report(_package_of(getattr(module, "__file__", None)))
    sys.addaudithook(hook)


@contextmanager
def foreign(is_so: bool) -> Iterator[None]:
    """For a block that starts programs which use none of this interpreter's packages."""
    token = _is_foreign.set(is_so)
    try:
        yield
    finally:
        _is_foreign.reset(token)


def _package_of(path: object) -> str:
    return str(path).partition("-packages/")[2].partition("/")[0]


def stamp(name: str, sites: Iterable[str]) -> str:
    """Changes whenever a file of the package is written."""
    folders, lines = [site if name == EVERY else f"{site}/{name}" for site in sites], []
    for folder in folders:  # which grows
        for entry in entries(folder):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                status = entry.stat(follow_symlinks=False)
                lines.append(f"{entry.path} {status.st_size} {status.st_mtime_ns}")
    return hash_bytes("package", os.fsencode("\0".join(sorted(lines))))
