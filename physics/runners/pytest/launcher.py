"""The process that a worker keeps between runs of pytest, so that pytest is loaded only once."""

import json
import os
import socket
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

from physics.execution import inside
from physics.runners.pytest.messages import Kill, LaunchRequest


class Launcher:
    """The worker's handle on `inprocess/launch.py`, which forks a process for each run."""

    def __init__(self, python: str, editable_folders: Iterable[str], lends: bool) -> None:
        """Start the launcher under `python`, with the editable install's folders off its path.

        If it `lends`, it loads the pytest that physics has.
        """
        settings = json.dumps([list(editable_folders), _folders_of_pytest() if lends else []])
        self._log = TemporaryFile(buffering=0)  # noqa: SIM115
        self._socket, launcher_end = socket.socketpair()
        with launcher_end:
            self._process = subprocess.Popen(
                [python, Path(__file__).parent / "inprocess/launch.py", settings],
                stdin=launcher_end.fileno(),
                stdout=self._log,
                env={**os.environ, "PATH": f"{os.path.dirname(python)}:{os.environ['PATH']}"},
            )
        inside.running.add(self._process.pid)

    def has_died(self) -> bool:
        """Return whether the launcher's process has ended."""
        if self._process.poll() is None:
            return False
        inside.running.discard(self._process.pid)
        return True

    def run(self, request: LaunchRequest) -> tuple[int, str, Kill | None]:
        """Run pytest once. Return its exit status, its output, and why it was killed if it was.

        If the launcher itself has died, the status is the launcher's.
        """
        self._log.seek(0)
        self._log.truncate()
        answer = b""
        with suppress(OSError), self._socket.makefile("rb") as answers:
            self._socket.sendall(json.dumps(request).encode() + b"\n")
            answer = answers.readline()
        status, kill = json.loads(answer) if answer else (self._process.wait(), None)
        self._log.seek(0)
        return status, self._log.read().decode(errors="replace"), kill


def _folders_of_pytest() -> list[str]:
    """Return the folders from which this interpreter imports pytest and what it needs."""
    specs = map(find_spec, ("pytest", "pluggy", "iniconfig", "pygments", "exceptiongroup"))
    return sorted({str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin})


_launchers: dict[object, Launcher] = {}


def running_launcher(python: str, editable_folders: tuple[str, ...], lends: bool) -> Launcher:
    """Return this worker's launcher with these arguments, and start one if none is running."""
    key = python, editable_folders, lends
    if key not in _launchers or _launchers[key].has_died():
        _launchers[key] = Launcher(*key)
    return _launchers[key]
