"""The process that forks workers, and the supervisor that it puts over each."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

from physics.core.encoding import encode
from physics.execution.confine import Powers, fork, probe
from physics.execution.folders import remove_tree
from physics.execution.protocol import POLITE_SIGNALS, Descriptors
from physics.execution.serve import Role, serve


def run_fork_server(requests: socket.socket, folder: str, roles: Mapping[str, Role]) -> None:
    """Fork a supervisor for each set of descriptors, until the command hangs up or dies."""
    for number in POLITE_SIGNALS:  # when every process is told to end, someone must still tidy
        signal.signal(number, signal.SIG_IGN)
    powers = probe()
    _adopt_orphans()  # for when a supervisor is killed
    gc.freeze()  # so that no fork copies pages only to look for cycles in them
    supervisors: set[int] = set()
    with suppress(OSError):
        requests.sendall(encode(powers.unenforced) + b"\n")
        while received := socket.recv_fds(requests, 1, len(Descriptors._fields))[1]:
            supervisors.add(fork(_supervise, requests, Descriptors(*received), roles, powers))
            for descriptor in received:
                os.close(descriptor)
            while supervisors and (ended := os.waitpid(-1, os.WNOHANG)[0]):
                supervisors.discard(ended)
    requests.close()  # requests that still wait in it hold descriptors that the command is watching
    for supervisor in supervisors:
        os.waitpid(supervisor, 0)
    _sweep()
    remove_tree(folder)


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        from physics.execution import linux

        linux.adopt_orphans()


def _supervise(
    requests: socket.socket, descriptors: Descriptors, roles: Mapping[str, Role], powers: Powers
) -> None:
    """Outlive the worker and all that it starts, and end them when the control socket closes."""
    requests.close()
    _adopt_orphans()
    control = descriptors.control
    os.write(control, b"%d\n" % os.getpid())
    own_end, workers_end = socket.socketpair()
    worker = fork(_work, descriptors, roles, powers, own_end, workers_end)
    workers_end.close()
    if powers.supervised_network:
        from physics.execution import loopback

        threading.Thread(target=loopback.supervise, args=[own_end], daemon=True).start()
    for descriptor in descriptors.workers_own:
        os.close(descriptor)

    def end_when_dropped() -> None:
        with suppress(OSError):
            os.read(control, 1)
        os.kill(worker, signal.SIGKILL)

    threading.Thread(target=end_when_dropped, daemon=True).start()
    while (ended := os.wait())[0] != worker:
        pass
    with suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    _sweep()
    with suppress(OSError):
        os.write(control, b"%d\n" % os.waitstatus_to_exitcode(ended[1]))


def _sweep() -> None:
    """Kill every descendant. Orphans become this process's children, whatever their session."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                import psutil

                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()


def _work(
    descriptors: Descriptors,
    roles: Mapping[str, Role],
    powers: Powers,
    supervisors_end: socket.socket,
    own_end: socket.socket,
) -> None:
    supervisors_end.close()
    os.close(descriptors.control)
    for descriptor in descriptors.workers_own:
        os.set_inheritable(descriptor, False)
    os.setsid()
    for number in POLITE_SIGNALS:  # SIGINT too: from outside, it is no exception of the body's
        signal.signal(number, signal.SIG_DFL)
    if sys.platform == "linux":
        from physics.execution import linux

        linux.die_with_parent()
    serve(descriptors, roles, powers, own_end)
