"""Running a command in a forked process, with a fault at one of its writes."""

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
    UNTOUCHED = 0  # it made fewer writes than that
    ACKNOWLEDGED = 1  # it met the fault, and reported success all the same
    UNKNOWN = 3
    INTERRUPTED = 130
    KILLED = -signal.SIGKILL
    CRASHED = 70


class _Saboteur:
    def __init__(self, fault, write_number):
        self.fault, self.writes_left = fault, write_number

    def is_due(self):
        """A disk that is full stays full. The other faults come once."""
        self.writes_left -= 1
        return self.writes_left == -1 or (self.writes_left < 0 and self.fault == "full disk")

    def strike(self, full):
        if self.fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise full if self.fault == "full disk" else KeyboardInterrupt

    def install(self):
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
        disk.sync = failing(lambda paths: None, no_space)  # no fault here loses the page cache
        database.create = failing(database.create, index_full)


def run_with_fault(command, fault, write_number):
    """How `command()` ends when `fault` strikes at its write of that number, counted from 0."""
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
