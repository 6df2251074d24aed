"""Writing files outside the stores without overwriting anybody's work.

`Output` is for the reports that options such as `--out` and `--junit` name. `save_if_unchanged` is
for editing a file that a person also edits.
"""

import fcntl
import os
import re
import shutil
from enum import Enum
from pathlib import Path

from physics.core.errors import Refusal
from physics.core.storage import layout
from physics.core.storage.staging import locked

HEAD_BYTES = 2000


class Output(Enum):
    """A kind of file that physics writes: its option, and how every file of that kind begins."""

    REPORT = (
        "--out",
        rb'\s*<!doctype html>\s*<html lang="en">\s*<head>\s*<meta charset="utf-8">\s*'
        rb'<meta http-equiv="Content-Security-Policy" .*\s*<meta name="viewport" .*\s*'
        rb'<title>.*</title>\s*<link rel="icon" href="data:,">\s*<style>',
    )
    JUNIT = "--junit", rb'<\?xml [^>]*>\s*<testsuites [^>]*\bname="physics"'
    MARKDOWN = "--markdown", rb"### physics review: "
    SARIF = "--sarif", rb'\{\s*"version": "2.1.0",[\s\S]*?"driver": \{\s*"name": "physics",'

    def __init__(self, option: str, beginning: bytes) -> None:
        """Take the option that names such a file, and a regular expression for its start."""
        self.option, self._beginning = option, beginning

    def require_free(self, path: Path) -> None:
        """Refuse a path unless it is unused, an empty file, a stream or an output of this kind.

        A path in a store or in `.git` is always refused.
        """
        try:
            problem = self._problem_with(path)
        except (OSError, RuntimeError) as error:  # A loop of links raises RuntimeError.
            problem = f"cannot be used: {getattr(error, 'strerror', error)}"
        if problem:
            raise Refusal(f"{self.option} {path} {problem}.", "Name another file.")

    def _problem_with(self, path: Path) -> str:
        """Return why this kind of output must not be written to a path, or "" if it may be."""
        real = path.resolve()
        roots = (above for above in real.parents if (above / layout.MARKER).exists())
        if any(layout.is_in_a_store(real, root) for root in roots):
            return "is in a store, which holds only the record"
        if ".git" in real.parts:
            return "is among git's own files"
        if path.is_char_device() or path.is_fifo():
            return ""
        try:
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
        except FileNotFoundError:
            return ""
        if head and not re.match(self._beginning, head):
            return f"would overwrite a file that {self.option} did not make"
        return ""

    def write(self, path: Path, content: bytes) -> None:
        """Write `content` to a path, making its folder if needed.

        Refuse if the write fails, or if it would overwrite a file that is no output of this kind.
        That is checked again here, since a file may have appeared while the command worked.
        """
        self.require_free(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{self.option} {path}: {error.strerror}."
            raise Refusal(cause, "Name another file.") from None


def save_if_unchanged(page: Path, before: bytes, after: bytes) -> bool:
    """Replace a file's bytes with `after` if they are still `before`, and return whether it did.

    The write is atomic, follows any link, and keeps the mode. A missing file counts as empty.
    """
    page = page.resolve()
    # A name that starts with `.#` counts as litter, so no bundle includes this file.
    unfinished = page.with_name(f".#{page.name}.{os.urandom(4).hex()}")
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
