"""Running a seat's command. It has the user's own rights, within its walls."""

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
from physics.execution.confine import probe
from physics.execution.folders import remove_tree

KEPT_BYTES = 64 << 10
"""Of what a seat prints: the end."""

LOOK_EVERY_S = 0.05
_MARK = "PHYSICS_SCRATCH"
_GUARD = 'read -r _; kill -s KILL -- "-$0" 2>/dev/null'
"""It ends a group of processes when a pipe closes, which the loop's own death does too."""


class Sat(NamedTuple):
    ending: str
    """Empty if it exited with 0."""
    printed: bytes
    seconds: float


def sit(
    command: str,
    brief: str,
    folder: Path,
    variables: Mapping[str, str],
    most_s: float,
    stop: threading.Event,
    prefix: Sequence[str] = (),
) -> Sat:
    """Run the command after `prefix`. When this returns, nothing that it started is left."""
    started, ours = time.monotonic(), {k: v for k, v in os.environ.items() if k not in SET_BY_HOOKS}
    with TemporaryFile() as given:
        given.write(brief.encode(errors="replace"))
        given.seek(0)
        seat = subprocess.Popen(
            [*prefix, "/bin/sh", "-c", command],
            cwd=folder,
            env={**ours, **variables, "PWD": str(folder), _MARK: str(folder)},
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    guard = ["/bin/sh", "-c", _GUARD, str(seat.pid)]
    with seat, subprocess.Popen(guard, stdin=subprocess.PIPE, cwd="/", start_new_session=True):
        printed = _listen(seat, started + most_s, stop)
        status = seat.poll()
        _end_all_of(seat.pid if status is None else None, str(folder))
    endings = {None: f"was stopped after {most_s:,.0f} s", 0: ""}
    return Sat(endings.get(status, f"exited with {status}"), printed, time.monotonic() - started)


def _listen(seat: "subprocess.Popen[bytes]", deadline: float, stop: threading.Event) -> bytes:
    assert seat.stdout is not None, "it is a pipe"
    printed, pipe, has_ended = b"", seat.stdout.fileno(), False
    while not (has_ended or stop.is_set() or time.monotonic() > deadline):
        has_ended = seat.poll() is not None
        if select.select([pipe], [], [], 0 if has_ended else LOOK_EVERY_S)[0]:
            printed = (printed + (more := os.read(pipe, 1 << 20)))[-KEPT_BYTES:]
            with suppress(subprocess.TimeoutExpired):
                seat.wait(0 if more else LOOK_EVERY_S)
    return printed


def _end_all_of(running: int | None, mark: str) -> None:
    """Agents start tools in groups of their own. An orphan is known by the seat's variables."""
    children = []
    if running:
        children = psutil.Process(running).children(recursive=True)
        os.killpg(running, signal.SIGKILL)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process in children or process.environ().get(_MARK) == mark:
                process.kill()


class Walls:
    def __init__(self, closed: Iterable[Path], scratch: Path) -> None:
        self._closed = sorted({str(folder.resolve()) for folder in closed})
        self._scratch, self._powers = scratch.resolve(), probe()

    @property
    def stand(self) -> bool:
        """Whether this system can confine a seat at all."""
        return bool(self._powers.mounts or self._powers.landlock)

    @contextmanager
    def around(self, number: int) -> Iterator[tuple[list[str], dict[str, str]]]:
        """Yield the words to put before a round's command, and the variables that it needs."""
        prefix = read_only.prefix(self._closed, str(self._scratch), self._powers)
        if self._powers.mounts or not self.stand:
            yield prefix, {}
            return
        # Landlock lets nothing new be made in a folder above a closed one, so those get stand-ins.
        spare, home = self._scratch / f"{number}.spare", Path.home().resolve()
        (spare / "tmp").mkdir(parents=True)
        variables = {"TMPDIR": str(spare / "tmp")}
        try:
            if any(home in Path(folder).parents for folder in self._closed):
                with _standing_in(home, spare / "home"):
                    yield prefix, variables | {"HOME": str(spare / "home")}
            else:
                yield prefix, variables
        finally:
            remove_tree(str(spare))


@contextmanager
def _standing_in(home: Path, stand_in: Path) -> Iterator[None]:
    """Fill a folder with links to all that the home holds, and afterwards bring back what is new.

    Agents save their settings by renaming a new file over the old one, which replaces the link.
    """
    stand_in.mkdir()
    before = {name: _changed_at(home / name) for name in os.listdir(home)}
    for name in before:
        (stand_in / name).symlink_to(home / name)
    yield
    for made in (each for each in stand_in.iterdir() if not each.is_symlink()):
        place = home / made.name
        if _changed_at(place) == before.get(made.name) and not place.is_dir():
            with suppress(OSError):
                if made.is_dir():
                    shutil.copytree(made, place, symlinks=True)
                elif not place.is_symlink():
                    shutil.copy2(made, place)


def _changed_at(path: Path) -> int | None:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else None
