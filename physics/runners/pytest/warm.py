"""What a worker keeps from one run of pytest to the next: a process to fork."""

import json
import os
import socket
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

from physics.data.encoding import Json
from physics.sandbox import inside


class Launcher:
    """The worker's end of `guest/launch.py`."""

    def __init__(self, python: str, editable: Iterable[str]) -> None:
        self._log = TemporaryFile(buffering=0)  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [python, Path(__file__).parent / "guest/launch.py", *editable],
                stdin=theirs.fileno(),
                stdout=self._log,
                env={**os.environ, "PATH": f"{os.path.dirname(python)}:{os.environ['PATH']}"},
            )
        inside.running.add(self._process.pid)

    def run(self, order: Json) -> tuple[int, str]:
        """The status that pytest's process ended with, and what it printed."""
        self._log.seek(0)
        self._log.truncate()
        answer = b""
        with suppress(OSError):
            self._socket.sendall(json.dumps(order).encode() + b"\n")
            answer = self._socket.recv(64)
        if not answer:
            launcher.cache_clear()
            inside.running.discard(self._process.pid)
        status = int(answer) if answer else self._process.wait()
        self._log.seek(0)
        return status, self._log.read().decode(errors="replace")


launcher = cache(Launcher)
