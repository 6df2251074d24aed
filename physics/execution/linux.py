"""The few system calls that neither `os` nor a binding offers."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_SYS_MOUNT_SETATTR = 442  # This number is the same on every architecture.
_AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = -100, 0x8000, 1
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_CAPABILITY_VERSION_3, _CAP_DAC_READ_SEARCH = 0x20080522, 2
_PR_CAPBSET_DROP, _CAP_SYS_ADMIN = 24, 21
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE, _INSTRUCTION_BYTES = 1, 8, 32, 8


def _call(function: str, *arguments: object) -> int:
    """Call a function of the C library and return its result, or raise `OSError` if it fails."""
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def adopt_orphans() -> None:
    """Make this process the parent of every descendant whose own parent exits."""
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    """Have the kernel send SIGKILL to this process when its parent exits."""
    _call("prctl", _PR_SET_PDEATHSIG, 9, 0, 0, 0)


def enter_mount_namespace() -> None:
    """Enter a new mount namespace.

    An ordinary user needs a user namespace for that, and keeps the same user and group ids in it.
    """
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", _CLONE_NEWNS)
    except PermissionError:
        _call("unshare", _CLONE_NEWNS | _CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _call("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)


def enter_network_namespace() -> None:
    """Enter a new network namespace that has only loopback. Call `enter_mount_namespace` first."""
    _call("unshare", _CLONE_NEWNET)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", _IFF_UP))


def mount_private_terminals() -> None:
    """Mount pseudo-terminals that no other process shares. Call `enter_mount_namespace` first."""
    _call("mount", b"devpts", b"/dev/pts", b"devpts", 0, b"newinstance,ptmxmode=0666,max=64")
    bind("/dev/pts/ptmx", "/dev/ptmx")


def bind(source: str, target: str, *, with_mounts_below: bool = False) -> None:
    """Make a file or folder appear at another path, with a bind mount."""
    flags = _MS_BIND | _MS_REC if with_mounts_below else _MS_BIND
    _call("mount", os.fsencode(source), os.fsencode(target), None, flags, None)


def give_up_mounting() -> None:
    """Keep the programs that this process starts from undoing its mounts, even as root."""
    _call("prctl", _PR_CAPBSET_DROP, _CAP_SYS_ADMIN, 0, 0, 0)


def filter_with_a_listener(seccomp_call: int, program: bytes) -> int:
    """Load a seccomp filter. Return the descriptor on which its notifications arrive."""
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    try:
        flags = _NEW_LISTENER | _WAIT_KILLABLE
        return _call("syscall", seccomp_call, _SET_MODE_FILTER, flags, header)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    # Kernels before 5.19 do not know `_WAIT_KILLABLE`.
    return _call("syscall", seccomp_call, _SET_MODE_FILTER, _NEW_LISTENER, header)


def set_read_only(path: str, read_only: bool) -> None:
    """Make a mount, and every mount below it, read-only or writable."""
    changes = (_MOUNT_ATTR_RDONLY, 0) if read_only else (0, _MOUNT_ATTR_RDONLY)
    attributes = (ctypes.c_uint64 * 4)(*changes)
    arguments = _AT_FDCWD, os.fsencode(path), _AT_RECURSIVE, attributes, ctypes.sizeof(attributes)
    _call("syscall", _SYS_MOUNT_SETATTR, *arguments)


def drop_capabilities() -> None:
    """Drop every capability for good, except root's ability to read other users' files.

    Landlock still decides which files those can be.
    """
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()
    _call("capget", header, sets)
    kept = sets[0] & 1 << _CAP_DAC_READ_SEARCH if os.geteuid() == 0 else 0
    _call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
