"""Run a command that is refused namespaces, as it is in Docker and on GitHub's Ubuntu 24.04.

python -m benchmarks.no_namespaces physics review main
"""

import errno
import os
import signal
import sys

import pyseccomp as seccomp

REFUSED = ("unshare", "setns", "mount", "mount_setattr", "pidfd_getfd")
"""Docker's default seccomp profile refuses all of these."""

CLONE_NEWUSER = 0x10000000


def refuse_namespaces() -> None:
    """Make the namespace system calls fail in this process and all of its descendants."""
    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for call in REFUSED:
        rules.add_rule(refuse, call)
    rules.add_rule(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # a filter cannot read its flags
    rules.load()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    refuse_namespaces()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(sys.argv[1], sys.argv[1:])
