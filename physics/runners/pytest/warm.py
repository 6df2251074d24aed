"""What a worker keeps from one run of pytest to the next: a process to fork, and bytecode."""

import json
import os
import socket
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

from physics.data.encoding import Json
from physics.data.ids import hash_bytes
from physics.sandbox import inside

_WRITTEN_AT = 1_600_000_000
"""Bytecode holds the time of its source, so each copy of a module is given this one."""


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

_bytecode: dict[str, dict[Path, bytes]] = {}
"""By each module's path and content. It dies with the worker, so no command trusts another's."""


@contextmanager
def compiled(project: Path, paths: Iterable[str]) -> Iterator[None]:
    """Give a project's modules the bytecode that earlier runs left, and keep what this one adds."""
    new: dict[Path, dict[str, str]] = {}
    for module in (project / path for path in paths if path.endswith(".py")):
        if module.is_symlink():
            continue
        os.utime(module, (_WRITTEN_AT, _WRITTEN_AT))
        key = hash_bytes("object", os.fsencode(module) + b"\0" + module.read_bytes())
        if key not in _bytecode:
            new.setdefault(module.parent / "__pycache__", {})[module.stem] = key
        for file, data in _bytecode.get(key, {}).items():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(data)
    yield
    with suppress(OSError):
        for folder, keys in new.items():
            for file in folder.glob("*.pyc"):
                if (key := keys.get(file.name.partition(".")[0], "")) and file.is_file():
                    _bytecode.setdefault(key, {})[file] = file.read_bytes()
