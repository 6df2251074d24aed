"""Helpers for code that runs in a worker: importing a bundle, and describing its exceptions."""

import errno
import os
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Unknown
from physics.core.trace import End, Ending
from physics.core.words import truncate

MESSAGE_CHARACTERS = 500
_PACKAGE = str(Path(__file__).parents[1])
_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO)

aliases: dict[str, str] = {}
"""This maps each folder whose path differs from run to run to the name that messages give it."""

secrets: dict[str, str] = {}
"""This maps each secret to its placeholder.

Messages are redacted before they are truncated, since truncation could leave half of a secret.
"""

wire: int | None = None
"""This is the descriptor of the socket to this worker's partner, if it has one."""

running: set[int] = set()
"""A carrier keeps these processes between contacts, and their CPU time counts as the body's."""


def prepend_import_path(folder: Path) -> None:
    """Put a folder first on the import path, and unload any modules that its own would shadow."""
    sys.path.insert(0, str(folder))
    names = {name.removesuffix(".py") for name in os.listdir(folder) if name.endswith(".py")}
    names |= {path.parent.name for path in folder.glob("*/__init__.py")}
    for loaded in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[loaded]


def normalize_text(text: str) -> str:
    """Replace the secrets, temporary paths and memory addresses in a text with fixed stand-ins.

    Paths and addresses would otherwise make equal behaviour look different.
    """
    for original, alias in (aliases | secrets).items():
        text = text.replace(original, alias)
    return re.sub(r"(?<= at )0x[0-9a-f]{6,}", "0x…", text)


def message_of(error: BaseException) -> str:
    """Return an exception's message, normalized and truncated, or "" if it cannot be printed."""
    try:
        return truncate(normalize_text(str(error)[: 10 * MESSAGE_CHARACTERS]), MESSAGE_CHARACTERS)
    except BaseException:
        return ""


def describe_error(error: BaseException) -> str:
    """Format an exception as one line, headed by the last place in the bundle's traceback.

    Raise `Unknown` instead if the exception comes from a full or failing disk.
    """
    raise_if_disk_failed(error)
    places = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    message = message_of(error)
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
        message = error.msg
    bundle_places = [
        f"{normalize_text(file)}:{line}: " for file, line in places if normalize_text(file) != file
    ]
    return "".join(bundle_places[-1:]) + ": ".join(filter(None, [type(error).__name__, message]))


def raise_if_disk_failed(error: BaseException) -> None:
    """Raise `Unknown` if an exception comes from a full or failing disk, and not from the code."""
    if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
        raise Unknown(f"the worker's disk failed: {error.strerror}")


def ending_of(error: BaseException) -> Ending:
    """Return the ending that an exception gives to a contact.

    The traceback is printed, and is no part of the trace. Raise `Unknown` instead if the exception
    comes from a full or failing disk.
    """
    raise_if_disk_failed(error)
    if isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno == errno.ENOMEM
    ):
        return Ending(End.OVERRAN, "memory_mb")
    with suppress(Exception):
        frames = traceback.extract_tb(error.__traceback__, limit=-8)
        lines = traceback.format_list([f for f in frames if not f.filename.startswith(_PACKAGE)])
        os.write(2, normalize_text("".join(lines)).encode(errors="replace"))
    if isinstance(error, SystemExit):
        return Ending(End.EXITED, f"with sys.exit({message_of(error)})")
    types = tuple(base.__name__ for base in type(error).__mro__ if base is not object)
    return Ending(End.RAISED, message_of(error), types)
