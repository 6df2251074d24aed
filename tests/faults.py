"""Run a command in a forked process, with a fault at one of its writes."""

import errno
import os
import signal
import sqlite3
import traceback
from contextlib import contextmanager
from enum import IntEnum

from physics.core.errors import Unknown
from physics.core.storage import database, disk
from physics.core.storage.database import Database

FAULTS = ("kill", "full disk", "ctrl-c")


class Ended(IntEnum):
    """The ways in which a command with a fault can end."""

    UNTOUCHED = 0  # It made too few writes to meet the fault.
    ACKNOWLEDGED = 1  # It met the fault, and reported success all the same.
    UNKNOWN = 3
    INTERRUPTED = 130
    KILLED = -signal.SIGKILL
    CRASHED = 70


class _Saboteur:
    """Counts a command's writes, and makes one of them fail."""

    def __init__(self, fault, write_number):
        self.fault, self.writes_left = fault, write_number

    def is_due(self):
        """Count a write, and return whether it fails. Only a full disk fails more than once."""
        self.writes_left -= 1
        return self.writes_left == -1 or (self.writes_left < 0 and self.fault == "full disk")

    def strike(self, full):
        """Kill the process, interrupt it, or raise `full`, as the fault requires."""
        if self.fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise full if self.fault == "full disk" else KeyboardInterrupt

    def install(self):
        """Wrap every function through which physics writes to the disk or the index."""
        no_space = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        index_full = sqlite3.OperationalError("database or disk is full")
        write, writing = disk.write, Database.writing

        def torn_write(path, data):
            if self.is_due():
                write(path, data[: len(data) // 2])
                self.strike(no_space)
            write(path, data)

        @contextmanager
        def torn_transaction(index):
            with writing(index) as connection:
                yield connection
                if self.is_due():
                    self.strike(index_full)

        def failing(function, full):
            def instead(*arguments):
                if self.is_due():
                    self.strike(full)
                function(*arguments)

            return instead

        disk.write, Database.writing = torn_write, torn_transaction
        disk.rename = failing(disk.rename, no_space)
        disk.make_folder = failing(disk.make_folder, no_space)
        disk.sync = failing(lambda paths: None, no_space)  # No fault here loses the page cache.
        database.create_tables = failing(database.create_tables, index_full)


def run_with_fault(command, fault, write_number):
    """Return how `command()` ends when `fault` strikes at this write, counted from 0."""
    if child := os.fork():
        return Ended(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    ended = Ended.CRASHED
    try:
        saboteur = _Saboteur(fault, write_number)
        saboteur.install()
        command()
        ended = Ended.ACKNOWLEDGED if saboteur.writes_left < 0 else Ended.UNTOUCHED
    except Unknown:
        ended = Ended.UNKNOWN
    except KeyboardInterrupt:
        ended = Ended.INTERRUPTED
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(ended)
