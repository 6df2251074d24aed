"""Changing a file that a person may be editing."""

import fcntl
import os
import shutil
from pathlib import Path

from physics.storage.staging import locked


def save_if_unchanged(page: Path, before: bytes, after: bytes) -> bool:
    """All of it or none, through any link and with the same mode. A missing file holds nothing."""
    page = page.resolve()
    unfinished = page.with_name(f".#{page.name}.{os.urandom(4).hex()}")  # no bundle includes `.#*`
    with locked(page.parent, fcntl.LOCK_EX):
        if (page.read_bytes() if page.exists() else b"") != before:
            return False
        try:
            unfinished.write_bytes(after)
            if page.exists():
                shutil.copymode(page, unfinished)
            os.replace(unfinished, page)
        finally:
            unfinished.unlink(missing_ok=True)
    return True
