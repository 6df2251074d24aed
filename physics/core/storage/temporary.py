"""Temporary folders that are removed even if the command is killed."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yield a private folder that is removed when the block ends or this process dies.

    A shell waits on a pipe from this process, and removes the folder when the pipe closes.
    """
    folder = Path(tempfile.gettempdir(), f"physics-{os.urandom(8).hex()}").resolve()
    command = ["/bin/sh", "-c", 'read -r _; command -p rm -rf -- "$0"', str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd="/", start_new_session=True):
        folder.mkdir(mode=0o700)
        yield folder
