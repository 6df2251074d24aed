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

from physics.core.encoding import Json
from physics.execution import inside


class Launcher:
    """The worker's end of `inprocess/launch.py`."""

    def __init__(self, python: str, editable: Iterable[str]) -> None:
        self._log = TemporaryFile(buffering=0)  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [python, Path(__file__).parent / "inprocess/launch.py", *editable],
                stdin=theirs.fileno(),
                stdout=self._log,
                env={**os.environ, "PATH": f"{os.path.dirname(python)}:{os.environ['PATH']}"},
            )
        inside.running.add(self._process.pid)

    def run(self, order: Json) -> tuple[int, str, Json]:
        """Return the status of pytest's process, what it printed, and why it was killed, if so."""
        self._log.seek(0)
        self._log.truncate()
        answer = b""
        with suppress(OSError), self._socket.makefile("rb") as answers:
            self._socket.sendall(json.dumps(order).encode() + b"\n")
            answer = answers.readline()
        if not answer:
            launcher.cache_clear()
            inside.running.discard(self._process.pid)
        status, verdict = json.loads(answer) if answer else (self._process.wait(), None)
        self._log.seek(0)
        return status, self._log.read().decode(errors="replace"), verdict


launcher = cache(Launcher)
