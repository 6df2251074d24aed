"""Confining this process, as far as the kernel allows. It must have no other thread yet."""

import errno
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from physics.model.encoding import Json

SHARED_MEMORY = "/dev/shm"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_LANDLOCK_SIGNALS, _LANDLOCK_UNIX_SOCKETS = 6, 9
_REFUSED_CALLS = (
    # io_uring opens sockets behind the filter's back; the rest keep state that outlives a worker.
    "io_uring_setup open_by_handle_at add_key keyctl request_key shmget msgget semget mq_open"
).split()


@dataclass(frozen=True)
class Powers:
    """What this kernel lets this user enforce."""

    landlock: int = 0
    seccomp: bool = False
    mounts: bool = False

    @property
    def unenforced(self) -> list[str]:
        gaps = {
            "reading and writing files": not self.landlock,
            "the network": not self.seccomp,
            "signals to other processes": self.landlock < _LANDLOCK_SIGNALS,
            "Unix sockets": self.landlock < _LANDLOCK_UNIX_SOCKETS,
            f"file modes and {SHARED_MEMORY}": not self.mounts,
            "processes left behind": sys.platform != "linux",
        }
        return [what for what, is_open in gaps.items() if is_open]


def probe() -> Powers:
    if sys.platform != "linux":
        return Powers()
    import landlockpy

    from physics.sandbox import linux

    def mount() -> None:
        linux.own_mounts()
        linux.set_read_only("/", True)

    seccomp = False
    with suppress(ImportError, RuntimeError, OSError):  # libseccomp is not on every system
        import pyseccomp  # noqa: F401

        seccomp = _works(lambda: _filter_calls(network=False))
    landlock = 0
    with suppress(OSError):
        landlock = landlockpy.abi_version()
    return Powers(landlock, seccomp, _works(mount))


def _works(step: Callable[[], None]) -> bool:
    """Try a step that cannot be undone, in a child."""
    if (child := os.fork()) == 0:
        try:
            step()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def confine(plan: Json, powers: Powers) -> None:
    """Each of the powers is used, or this raises: a worker never runs less confined than stated."""
    writable = [plan["scratch"], plan["cache"]]
    # Covering /dev/shm would cover the scratch folder too, if that is in it.
    in_shared_memory = plan["scratch"].startswith(SHARED_MEMORY)
    if powers.mounts:
        _mount(plan, writable, cover_shared_memory=not in_shared_memory)
    os.chdir(plan["scratch"])
    if sys.platform == "linux":
        from physics.sandbox import linux

        linux.drop_capabilities()
    if powers.landlock:
        private = powers.mounts and not in_shared_memory
        _restrict_paths(plan, writable + [SHARED_MEMORY] * (private or plan["shared_memory"]))
    if powers.seccomp:
        _filter_calls(network=plan["network"])
    # Not RLIMIT_AS: runtimes reserve address space that they never touch.
    size = int(plan["memory_mb"] * 2**20)
    for limit, most in {resource.RLIMIT_DATA: size, resource.RLIMIT_CORE: 0}.items():
        with suppress(ValueError, OSError):  # a lower limit is in force already
            resource.setrlimit(limit, (most, most))


def _mount(plan: Json, writable: list[str], *, cover_shared_memory: bool) -> None:
    """Landlock cannot stop `chmod`, hide a name, or give `multiprocessing` its own /dev/shm."""
    from physics.sandbox import linux

    linux.own_mounts()
    for folder in plan["covered"]:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            linux.bind(plan["empty"], folder)
    binds = {folder: folder for folder in writable}
    if cover_shared_memory and os.path.isdir(SHARED_MEMORY):
        binds[SHARED_MEMORY] = plan["shm"]
    for target, source in binds.items():
        linux.bind(source, target)
    linux.set_read_only("/", True)
    for target in binds:
        linux.set_read_only(target, False)


def _restrict_paths(plan: Json, writable: list[str]) -> None:
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
    everything = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
    grants = [
        (plan["listed"], AccessFS.READ_DIR),
        (plan["read_files"], read_file),
        ([*plan["read_folders"], plan["files"]], read_file | AccessFS.READ_DIR),
        (_DEVICES, AccessFS.READ_FILE | AccessFS.WRITE_FILE),
        (writable, everything),
    ]
    if plan["network"]:
        grants.append((["/run/systemd/resolve"], read_file | AccessFS.RESOLVE_UNIX))
    network = AccessNet.NONE if plan["network"] else None
    with Ruleset(handled_net=network, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for paths, access in grants:
            for path in paths:
                with suppress(FileNotFoundError, PermissionError):
                    rules.allow_path(path, access)
        rules.restrict()


def _filter_calls(*, network: bool) -> None:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    refuse = seccomp.ERRNO(errno.EPERM)
    for call in _REFUSED_CALLS:
        rules.add_rule(refuse, call)
    rules.add_rule(
        refuse, "prlimit64", seccomp.Arg(0, seccomp.NE, 0), seccomp.Arg(2, seccomp.NE, 0)
    )
    if not network:
        rules.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    # SIGKILL means that the worker was lost. One that it sends to itself must look different.
    killing = seccomp.Arg(1, seccomp.EQ, signal.SIGKILL)
    rules.add_rule(seccomp.KILL_PROCESS, "kill", seccomp.Arg(0, seccomp.EQ, os.getpid()), killing)
    rules.load()
