"""The ports of a worker that shares the machine's loopback, because it has no network namespace."""

import errno
import random
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

SPARE_PORTS = range(10_000, 32_000)
"""Linux gives out ports above these when a program asks for any free one."""

SPARES_TRIED = 100
_TCP_LISTEN = "0A"


class _Socket(NamedTuple):
    port: int
    inode: int
    is_a_server: bool


class Ports:
    """Gives each port that a worker names a real port, which nobody else is using.

    The real port is the named one if that is free. Otherwise a spare port stands in for it, so
    the worker neither reaches another program's server nor collides with it.
    """

    def __init__(self) -> None:
        self.own_inodes: set[int] = set()
        """The sockets that the worker has been seen to use."""
        self._real: dict[int, int] = {}
        self._reservations: list[socket.socket] = []

    def real(self, port: int, *, to_bind: bool) -> int:
        """Return the real port. A named port keeps the same one for the worker's whole life."""
        if port and port not in self._real:
            real = self._choose(port, to_bind)
            self._real[port] = self._real[real] = real
        return self._real.get(port, 0)

    def _choose(self, port: int, to_bind: bool) -> int:
        sockets = list(_sockets_of_the_machine())
        here = [each for each in sockets if each.port == port]
        if any(each.is_a_server and each.inode in self.own_inodes for each in here):
            return port
        # An earlier run's closed connections linger, and stand in the way of a new server.
        is_taken = any(each.is_a_server or to_bind for each in here)
        if not is_taken and self._reserve(port):
            return port
        used = {each.port for each in sockets}
        for spare in random.SystemRandom().sample(SPARE_PORTS, SPARES_TRIED):
            if spare not in used and spare not in self._real and self._reserve(spare):
                return spare
        raise OSError(errno.EADDRNOTAVAIL, "no port is free")

    def _reserve(self, port: int) -> bool:
        """Keep other workers off a port. The kernel frees the name when this process ends."""
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0physics-port-{port}")
        except OSError:
            reservation.close()
            return False
        self._reservations.append(reservation)
        return True


def _sockets_of_the_machine() -> Iterator[_Socket]:
    for table in ("tcp", "tcp6", "udp", "udp6"):
        with suppress(FileNotFoundError):  # IPv6 can be turned off
            for row in Path("/proc/net", table).read_text().splitlines()[1:]:
                fields = row.split()
                port = int(fields[1].rpartition(":")[2], 16)
                is_a_server = table.startswith("udp") or fields[3] == _TCP_LISTEN
                yield _Socket(port, int(fields[9]), is_a_server)
