"""Start a command that has all of the user's rights, except to write in certain folders."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

from physics.execution.confine import KernelFeatures
from physics.execution.survey import is_within

_LAUNCHER = (
    "import json, sys; plan = json.loads(sys.argv[1]); sys.path[:] = plan['path'];"
    " from physics.execution.read_only import launch; launch(plan, sys.argv[2:])"
)


def command_prefix(closed: Sequence[str], own: str, features: KernelFeatures) -> list[str]:
    """Return the words to put before a command so that it cannot write in the `closed` folders.

    The folder `own` stays writable, even inside a closed one. Read-only mounts are used where they
    are available, because they change nothing else. Landlock can only allow, so under it nothing
    new can be made directly in a folder above a closed one. With neither, the list is empty.
    """
    if not (features.mounts or features.landlock):
        return []
    path = [os.path.abspath(entry) for entry in sys.path]
    plan = {"closed": closed, "own": own, "mounts": features.mounts, "path": path}
    return [sys.executable, "-I", "-c", _LAUNCHER, json.dumps(plan)]


def launch(plan: dict[str, str], command: list[str]) -> None:
    """Make the plan's folders read-only, and replace this process with the command."""
    close = _close_by_mounts if plan["mounts"] else _close_by_landlock
    close(plan["closed"], plan["own"])
    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


def _close_by_mounts(closed: Sequence[str], own: str) -> None:
    """Mount the closed folders read-only, and `own` writable, in a new mount namespace."""
    from physics.execution import linux

    here = os.getcwd()
    linux.enter_mount_namespace()
    for folder in closed:
        linux.bind(folder, folder, with_mounts_below=True)
        linux.set_read_only(folder, True)
    if is_within(own, closed):
        linux.bind(own, own)
        linux.set_read_only(own, False)
    os.chdir(here)
    linux.give_up_mounting()


def _close_by_landlock(closed: Sequence[str], own: str) -> None:
    """Use Landlock to allow writing in `own`, and everywhere outside the closed folders."""
    from landlockpy import AccessFS, AccessNet, Ruleset

    changing = ~(
        AccessFS.READ_FILE
        | AccessFS.READ_DIR
        | AccessFS.EXECUTE
        | AccessFS.IOCTL_DEV
        | AccessFS.RESOLVE_UNIX
    )
    writing = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    with Ruleset(handled_fs=changing, handled_net=AccessNet.NONE) as rules:
        for path in [own, *_paths_outside(closed, "/")]:
            with suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, changing if os.path.isdir(path) else writing)
        rules.restrict()


def _paths_outside(closed: Sequence[str], path: str) -> Iterator[str]:
    """Yield the largest places under a path that hold none of the closed folders."""
    if not any(is_within(folder, [path]) for folder in closed):
        yield path
    elif path not in closed:
        with suppress(PermissionError):
            for entry in os.scandir(path):
                if not entry.is_symlink():  # A rule on a link would open whatever it points to.
                    yield from _paths_outside(closed, entry.path)
