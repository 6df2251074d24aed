"""The files that options such as `--out` and `--junit` name. Nobody's work is overwritten."""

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
        self.option, self._beginning = option, beginning

    def require_free(self, path: Path) -> None:
        """Refuse a path unless it leads to nothing, an empty file, a stream or such an output."""
        try:
            problem = self._problem_with(path)
        except (OSError, RuntimeError) as error:  # a loop of links is a RuntimeError
            problem = f"cannot be used: {getattr(error, 'strerror', error)}"
        if problem:
            raise Refusal(f"{self.option} {path} {problem}.", "Name another file.")

    def _problem_with(self, path: Path) -> str:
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
        """Check the path again, since a file may have come there while the command worked."""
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
