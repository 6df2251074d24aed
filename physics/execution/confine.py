"""Confining this process, as far as the kernel allows. It must have no other thread yet."""

import errno
import os
import resource
import signal
import socket
import sys
import termios
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from physics.core.encoding import Json
from physics.execution.folders import SHARED_MEMORY

MAX_SCRATCH_FILE_MB = 4096
"""For any one file that a worker writes, so that writing without end does not fill the disk."""

LONGEST_TMPDIR = 70
"""A Unix socket's path has 107 bytes, and `multiprocessing` adds up to 36 to this folder's."""

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_LANDLOCK_TRUNCATE, _LANDLOCK_SIGNALS, _LANDLOCK_UNIX_SOCKETS = 3, 6, 9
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
    own_network: bool = False
    supervised_network: bool = False
    """Whether, with no network of its own, a worker's supervisor can keep it to loopback."""

    @property
    def unenforced(self) -> list[str]:
        gaps = {
            "reading and writing files": not self.landlock,
            "the caller's environment in /proc": not self.landlock,
            "truncating files": self.landlock < _LANDLOCK_TRUNCATE and not self.mounts,
            "the network": not self.seccomp,
            "connections to the tests' servers, and races for an address": self.supervised_network,
            "the user's other terminals": bool(self.landlock) and not self.mounts,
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

    from physics.execution import linux

    def mount() -> None:
        linux.own_mounts()
        linux.set_read_only("/", True)

    def mount_and_part() -> None:
        mount()
        linux.own_network()

    seccomp = False
    with suppress(ImportError, RuntimeError, OSError):  # libseccomp is not on every system
        import pyseccomp  # noqa: F401

        seccomp = _works(lambda: _filter_calls(network=False))
    landlock = 0
    with suppress(OSError):
        landlock = landlockpy.abi_version()
    if _works(mount_and_part):
        return Powers(landlock, seccomp, mounts=True, own_network=True)
    is_supervised = seccomp and _works(_try_supervising)
    return Powers(landlock, seccomp, _works(mount), supervised_network=is_supervised)


def _try_supervising() -> None:
    """Raise unless this process may decide on a child's calls, and read its memory to do so."""
    from physics.execution import loopback

    def bind() -> None:
        loopback.submit_to(childs_end)
        socket.socket().bind(("127.0.0.1", 0))

    own_end, childs_end = socket.socketpair()
    child = fork(bind)
    childs_end.close()
    threading.Thread(target=loopback.supervise, args=[own_end], daemon=True).start()
    if os.waitpid(child, 0)[1]:
        raise ChildProcessError


def _works(step: Callable[[], None]) -> bool:
    """Try a step that cannot be undone, in a child."""
    return os.waitpid(fork(step), 0)[1] == 0


def fork(life: Callable[..., None], *arguments: object) -> int:
    """Start a child that exits with 0 if `life` returns, and else with 1. Return its id."""
    if child := os.fork():
        return child
    try:
        life(*arguments)
        os._exit(0)
    finally:
        os._exit(1)


def confine(plan: Json, powers: Powers, supervisor: socket.socket) -> None:
    """Each of the powers is used, or this raises: a worker never runs less confined than stated."""
    writable = [plan["scratch"], plan["cache"], *filter(None, [plan.get("kept")])]
    if powers.mounts:
        _mount(plan, writable)
        if len(os.fsencode(plan["scratch"])) > LONGEST_TMPDIR and os.path.isdir(SHARED_MEMORY):
            os.environ["TMPDIR"] = SHARED_MEMORY  # a short name for a folder of its own
    only_loopback = plan["loopback"] and not plan["network"]
    is_apart = only_loopback and (powers.own_network or powers.supervised_network)
    has_terminals = plan["loopback"] and (not powers.mounts or _can_have_own_terminals())
    os.chdir(plan["scratch"])
    if sys.platform == "linux":
        from physics.execution import linux

        if is_apart and powers.own_network:
            linux.own_network()
        elif is_apart:
            from physics.execution import loopback

            loopback.submit_to(supervisor)
        linux.drop_capabilities()
    if powers.landlock:
        writable += [SHARED_MEMORY] * (powers.mounts or plan["shared_memory"])
        _restrict_paths(plan, writable, ports=plan["network"] or is_apart, terminals=has_terminals)
    if powers.seccomp:
        _filter_calls(network=plan["network"], is_apart=is_apart)
    limits = {
        # Not RLIMIT_AS: runtimes reserve address space that they never touch.
        resource.RLIMIT_DATA: int(plan["memory_mb"] * 2**20),
        resource.RLIMIT_FSIZE: MAX_SCRATCH_FILE_MB << 20,
        resource.RLIMIT_CORE: 0,
    }
    for limit, most in limits.items():
        with suppress(ValueError, OSError, OverflowError):  # a lower limit is in force already
            resource.setrlimit(limit, (most, most))


def _can_have_own_terminals() -> bool:
    """Where it cannot, a worker is the more confined: it opens no terminal at all."""
    from physics.execution import linux

    with suppress(OSError):
        linux.own_terminals()
        return True
    return False


def _mount(plan: Json, writable: list[str]) -> None:
    """Landlock cannot stop `chmod`, hide a name, or give `multiprocessing` its own /dev/shm."""
    from physics.execution import linux

    linux.own_mounts()
    for folder in plan["covered"]:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            linux.bind(plan["empty"], folder)
    binds = {folder: folder for folder in writable}
    if os.path.isdir(SHARED_MEMORY):
        binds[SHARED_MEMORY] = plan["shm"]
    for target, source in binds.items():
        linux.bind(source, target)
    linux.set_read_only("/", True)
    for target in binds:
        linux.set_read_only(target, False)


def _restrict_paths(plan: Json, writable: list[str], *, ports: bool, terminals: bool) -> None:
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
    use_device = AccessFS.READ_FILE | AccessFS.WRITE_FILE
    everything = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
    grants = [
        (plan["listed"], AccessFS.READ_DIR),
        (plan["read_files"], read_file),
        ([*plan["read_folders"], plan["files"]], read_file | AccessFS.READ_DIR),
        (_DEVICES, use_device),
        (["/dev/pts", "/dev/ptmx"] * terminals, use_device | AccessFS.IOCTL_DEV),
        (writable, everything),
    ]
    if plan["network"]:
        grants.append((["/run/systemd/resolve"], read_file | AccessFS.RESOLVE_UNIX))
        grants.append(([os.path.realpath("/etc/resolv.conf")], read_file))
    network = AccessNet.NONE if ports else None
    with Ruleset(handled_net=network, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for paths, access in grants:
            for path in paths:
                with suppress(FileNotFoundError, PermissionError):
                    rules.allow_path(path, access)
        rules.restrict()


def _filter_calls(*, network: bool, is_apart: bool = False) -> None:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    refuse = seccomp.ERRNO(errno.EPERM)
    for call in _REFUSED_CALLS:
        rules.add_rule(refuse, call)
    rules.add_rule(
        refuse, "prlimit64", seccomp.Arg(0, seccomp.NE, 0), seccomp.Arg(2, seccomp.NE, 0)
    )
    typing_for_the_user = seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, termios.TIOCSTI)
    rules.add_rule(refuse, "ioctl", typing_for_the_user)
    if not network:
        # Other families, such as that of virtual machines, lead out of any network namespace.
        inward = (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK) if is_apart else ()
        allowed = (socket.AF_UNIX, *inward)
        rules.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.GT, max(allowed)))
        for family in set(range(max(allowed))).difference(allowed):
            rules.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.EQ, family))
    # SIGKILL means that the worker was lost. One that it sends to itself must look different.
    me, word = os.getpid(), 0xFFFFFFFF
    ways = [("kill", me, 1), ("kill", -me, 1), ("kill", 0, 1), ("tkill", me, 1), ("tgkill", me, 2)]
    for call, target, place in ways:
        at_itself = seccomp.Arg(0, seccomp.MASKED_EQ, word, target & word)
        killing = seccomp.Arg(place, seccomp.MASKED_EQ, word, signal.SIGKILL)
        rules.add_rule(seccomp.KILL_PROCESS, call, at_itself, killing)
    rules.load()
