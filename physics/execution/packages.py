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
from physics.execution.survey import list_folder

ALL_PACKAGES = "*"
"""This name stands for all packages, when a worker starts a program that might open any."""

_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_programs_use_no_packages = ContextVar("is_foreign", default=False)


def report_opened(descriptor: int) -> None:
    """Install an audit hook that writes each package this process opens to a descriptor.

    A package's name is written once, before it is read. Those imported already are written at once.
    """
    reported = {""}

    def report(name: str) -> None:
        """Write a package's name on a line, unless it has been reported already."""
        if name not in reported:
            reported.add(name)
            with suppress(OSError):
                os.write(descriptor, os.fsencode(name) + b"\n")

    def hook(event: str, arguments: tuple[object, ...]) -> None:
        """Report the package that an audit event opens, or all packages if it starts a program."""
        if event == "open":
            report(_package_of(arguments[0]))
        elif event in _STARTS_A_PROGRAM and not _programs_use_no_packages.get():
            report(ALL_PACKAGES)

    for module in list(sys.modules.values()):
        report(_package_of(getattr(module, "__file__", None)))
    sys.addaudithook(hook)


@contextmanager
def programs_use_no_packages(enabled: bool) -> Iterator[None]:
    """Mark the programs that a block starts as using none of this interpreter's packages.

    If `enabled` is false, they count as using every package, as they do outside such a block.
    """
    token = _programs_use_no_packages.set(enabled)
    try:
        yield
    finally:
        _programs_use_no_packages.reset(token)


def _package_of(path: object) -> str:
    """Return the name of the installed package that holds a path, or "" if none does."""
    return str(path).partition("-packages/")[2].partition("/")[0]


def stamp(name: str, sites: Iterable[str]) -> str:
    """Return a hash that changes whenever a file of an installed package is written."""
    folders = [site if name == ALL_PACKAGES else f"{site}/{name}" for site in sites]
    lines = []
    for folder in folders:  # The list grows as subfolders are found.
        for entry in list_folder(folder):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                status = entry.stat(follow_symlinks=False)
                lines.append(f"{entry.path} {status.st_size} {status.st_mtime_ns}")
    return hash_bytes("package", os.fsencode("\0".join(sorted(lines))))
