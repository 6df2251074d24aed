"""Temporary folders that go even if the command is killed."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A shell removes the folder when this process closes a pipe, as dying does."""
    folder = Path(tempfile.gettempdir(), f"physics-{os.urandom(8).hex()}").resolve()
    command = ["/bin/sh", "-c", 'read -r _; command -p rm -rf -- "$0"', str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd="/", start_new_session=True):
        folder.mkdir(mode=0o700)
        yield folder
