"""Run an agent's command with the user's own rights, but with the working tree read-only."""

import os
import select
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

from physics.core.storage.git import SET_BY_HOOKS
from physics.execution import read_only
from physics.execution.confine import detect_kernel_features
from physics.execution.folders import remove_tree

KEPT_BYTES = 64 << 10
"""This much of the end of an agent's output is kept."""

POLL_EVERY_S = 0.05
_MARK = "PHYSICS_SCRATCH"
_GUARD = 'read -r _; kill -s KILL -- "-$0" 2>/dev/null'
"""This script kills a process group when a pipe closes, which also happens if the loop dies."""


class SeatRun(NamedTuple):
    """How an agent's command ended, what it printed last, and how long it took."""

    ending: str
    """This says how the command ended. It is empty if it exited with 0."""
    printed: bytes
    seconds: float


def run_seat(
    command: str,
    brief: str,
    folder: Path,
    variables: Mapping[str, str],
    most_s: float,
    stop: threading.Event,
    prefix: Sequence[str] = (),
) -> SeatRun:
    """Run a shell command in `folder` with the brief as its input, and return how it ended.

    It is killed after `most_s` seconds, or when `stop` is set. The words in `prefix` go before it,
    to confine it. When this returns, no process that it started is left.
    """
    started = time.monotonic()
    inherited = {name: value for name, value in os.environ.items() if name not in SET_BY_HOOKS}
    with TemporaryFile() as stdin:
        stdin.write(brief.encode(errors="replace"))
        stdin.seek(0)
        seat = subprocess.Popen(
            [*prefix, "/bin/sh", "-c", command],
            cwd=folder,
            env={**inherited, **variables, "PWD": str(folder), _MARK: str(folder)},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    guard = ["/bin/sh", "-c", _GUARD, str(seat.pid)]
    with seat, subprocess.Popen(guard, stdin=subprocess.PIPE, cwd="/", start_new_session=True):
        printed = _read_output(seat, started + most_s, stop)
        status = seat.poll()
        _kill_descendants(seat.pid if status is None else None, str(folder))
    endings = {None: f"was stopped after {most_s:,.0f} s", 0: ""}
    return SeatRun(
        endings.get(status, f"exited with {status}"), printed, time.monotonic() - started
    )


def _read_output(seat: "subprocess.Popen[bytes]", deadline: float, stop: threading.Event) -> bytes:
    """Return the end of a process's output, once it exits, the deadline passes or `stop` is set."""
    assert seat.stdout is not None, "it is a pipe"
    pipe = seat.stdout.fileno()
    printed = b""
    has_ended = False
    while not (has_ended or stop.is_set() or time.monotonic() > deadline):
        has_ended = seat.poll() is not None
        if select.select([pipe], [], [], 0 if has_ended else POLL_EVERY_S)[0]:
            more = os.read(pipe, 1 << 20)
            printed = (printed + more)[-KEPT_BYTES:]
            with suppress(subprocess.TimeoutExpired):
                seat.wait(0 if more else POLL_EVERY_S)
    return printed


def _kill_descendants(running: int | None, mark: str) -> None:
    """Kill an agent and all that it started.

    `running` is the agent's process id, or None if it has exited. Agents start tools in process
    groups of their own, so an orphan is found by a variable that it inherited, whose value is
    `mark`.
    """
    children = []
    if running:
        children = psutil.Process(running).children(recursive=True)
        os.killpg(running, signal.SIGKILL)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process in children or process.environ().get(_MARK) == mark:
                process.kill()


class Confinement:
    """Keeps agents from writing to some folders, by whatever means this system has."""

    def __init__(self, read_only_folders: Iterable[Path], scratch: Path) -> None:
        """Detect how this kernel can protect the folders. Agents may still write in `scratch`."""
        self._closed = sorted({str(folder.resolve()) for folder in read_only_folders})
        self._scratch = scratch.resolve()
        self._powers = detect_kernel_features()

    @property
    def is_enforced(self) -> bool:
        """Return whether this system can confine an agent at all."""
        return bool(self._powers.mounts or self._powers.landlock)

    @contextmanager
    def for_round(self, number: int) -> Iterator[tuple[list[str], dict[str, str]]]:
        """Yield the words to put before a round's command, and the variables that it needs.

        Under Landlock the round gets its own temporary folder, and may get a stand-in home, whose
        new files are copied to the real home afterwards.
        """
        prefix = read_only.command_prefix(self._closed, str(self._scratch), self._powers)
        if self._powers.mounts or not self.is_enforced:
            yield prefix, {}
            return
        # Landlock lets nothing new be made in a folder above a closed one, so those get stand-ins.
        stand_ins = self._scratch / f"{number}.spare"
        home = Path.home().resolve()
        (stand_ins / "tmp").mkdir(parents=True)
        variables = {"TMPDIR": str(stand_ins / "tmp")}
        try:
            if any(home in Path(folder).parents for folder in self._closed):
                with _stand_in_home(home, stand_ins / "home"):
                    yield prefix, variables | {"HOME": str(stand_ins / "home")}
            else:
                yield prefix, variables
        finally:
            remove_tree(str(stand_ins))


@contextmanager
def _stand_in_home(home: Path, stand_in: Path) -> Iterator[None]:
    """Fill a folder with links to all that the home holds, and afterwards bring back what is new.

    Agents save their settings by renaming a new file over the old one, which replaces the link.
    """
    stand_in.mkdir()
    before = {name: _changed_at(home / name) for name in os.listdir(home)}
    for name in before:
        (stand_in / name).symlink_to(home / name)
    yield
    for added in (entry for entry in stand_in.iterdir() if not entry.is_symlink()):
        place = home / added.name
        if _changed_at(place) == before.get(added.name) and not place.is_dir():
            with suppress(OSError):
                if added.is_dir():
                    shutil.copytree(added, place, symlinks=True)
                elif not place.is_symlink():
                    shutil.copy2(added, place)


def _changed_at(path: Path) -> int | None:
    """Return when a path was last modified, or None if it does not exist."""
    return path.lstat().st_mtime_ns if os.path.lexists(path) else None
