"""A plugin for pytest that notes what tests ask for and do not get.

Each want is a line in a file, written at once, since pytest may never get as far as a test.
"""

from __future__ import annotations

import json
import os
import re
import socket
import stat
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from ipaddress import ip_address
from typing import Any

import pytest

_WRITING = os.O_WRONLY | os.O_RDWR
_LIBRARY = sysconfig.get_path("stdlib")
_is_machinery = re.compile(r"/(_pytest|pluggy)/|importlib[./_](_bootstrap|metadata)").search
_stat, _open, _write, _close = os.stat, os.open, os.write, os.close


class Lacks:
    def __init__(self, observer: Any, order: Any) -> None:
        self._observer, self._source = observer, set(order["source"])
        self._root, self._home = observer.root, os.environ["HOME"] + "/"
        self._own = (self._home, os.environ["XDG_CACHE_HOME"], "/dev/", "/proc/")
        self._file = _open(order["lacked"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._asker, self._noted, self._busy = "", set[str](), threading.local()
        self._handlers: dict[str, Callable[..., None]] = {
            "open": lambda path, mode, flags: self._opened(path, flags & _WRITING),
            "os.mkdir": lambda path, *_: self._opened(path, not os.path.isdir(path)),
            "sqlite3.connect": self._opened,
            "ctypes.dlopen": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "subprocess.Popen": self._started,
            "os.system": lambda command: self._started("sh", ["sh", command], None),
            "socket.connect": lambda _, address: self._called(*address[:2]),
            "socket.sendto": lambda _, address: self._called(*address[:2]),
            "socket.getaddrinfo": self._resolved,
            "socket.gethostbyname": self._resolved,
        }
        self._listen()

    def _listen(self) -> None:
        """Python audits neither looking for a file nor reading a variable, so those are wrapped."""

        def telling(function: Any, handle: Callable[..., None]) -> Any:
            @wraps(function)
            def told(*arguments: Any, **more: Any) -> Any:
                self._hear(handle, arguments)
                return function(*arguments, **more)

            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                able.update([told] * (function in able))
            return told

        for name in ("stat", "lstat", "access"):
            setattr(os, name, telling(getattr(os, name), self._sought))
        variables: Any = type(os.environ)
        variables.__getitem__ = telling(variables.__getitem__, self._read_variable)
        sys.meta_path.append(self)
        sys.addaudithook(lambda event, arguments: self._hear(self._handlers.get(event), arguments))

    def _hear(self, handle: Callable[..., None] | None, arguments: tuple[Any, ...]) -> None:
        """Whatever the arguments are, the test must go on as it would have."""
        if handle and not getattr(self._busy, "now", False):
            self._busy.now = True
            with suppress(Exception):
                handle(*arguments)
            self._busy.now = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        self._asker = self._observer.name_of(collector.nodeid)
        yield
        self._asker = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._asker = self._observer.names[item.nodeid]
        yield
        self._asker = ""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """As the last finder, it hears of each module that no other has."""
        self._hear(self._imported, (name, path))

    def _imported(self, name: str, folders: Any) -> None:
        self._note("module", name)
        for folder in (each for each in folders or sys.path if each.startswith(self._home)):
            for ending in ("", ".py"):
                self._sought(f"{folder}/{name.rpartition('.')[2]}{ending}")

    def _read_variable(self, variables: Any, name: Any) -> None:
        if name not in list(variables):
            self._note("variable", os.fsdecode(name))

    def _sought(self, path: Any, *_: Any) -> None:
        full = _full(path)
        if not os.path.exists(full):
            folder, name = os.path.split(full)
            self._note("program", name) if folder in os.get_exec_path() else self._place(full)

    def _opened(self, path: Any, to_write: object = False) -> None:
        full = _full(path)
        if to_write:
            real = os.path.realpath(full)
            if not f"{real}/".startswith(self._own) and "__pycache__" not in real:
                self._note("write", real if os.path.isdir(real) else os.path.dirname(real))
        elif _is_denied(full):
            self._place(full)
        self._sought(full)

    def _listed(self, path: Any) -> None:
        full = _full(path or ".")
        self._opened(full)
        if f"{full}/".startswith(self._root):
            self._note("listing", os.path.relpath(full, self._root))

    def _started(self, program: Any, arguments: Any, folder: Any, *_: Any) -> None:
        """What another process opens is not heard, so each word of its command may be a path."""
        words = [word for each in [program, *arguments] for word in os.fsdecode(each).split()]
        folder = _full(folder or ".")
        for word in words:
            self._opened(os.path.join(folder, word.rpartition("=")[2]))
        self._note("program", words[0])
        if "git" in map(os.path.basename, words):
            folder = os.path.join(folder, words[words.index("-C") + 1] if "-C" in words else "")
            if f"{os.path.abspath(folder)}/".startswith(self._root):
                self._note("path", ".git")

    def _called(self, host: str, port: int) -> None:
        if isinstance(port, int):  # or the address is a Unix socket's
            is_here = host == "localhost" or (_is_a_number(host) and ip_address(host).is_loopback)
            self._note("port", str(port)) if is_here else self._note("host", host)

    def _resolved(self, host: Any, *_: Any) -> None:
        host = os.fsdecode(host)
        if host not in ("", "localhost", socket.gethostname()) and not _is_a_number(host):
            self._note("host", host)

    def _place(self, full: str) -> None:
        """The project's copy lies in the home folder, so a path there has two readings."""
        if not full.startswith(self._home):
            self._note("path", full)
        elif "/pytest-of-" not in full:
            self._note("path", os.path.relpath(full, self._root))
            if not full.startswith(self._root):
                self._note("path", "~/" + full.removeprefix(self._home))

    def _note(self, kind: str, what: str) -> None:
        callers = _callers()
        is_routine = not callers or _is_machinery(callers[0])
        if is_routine and kind in ("variable", "listing") and not what.startswith("PYTEST_"):
            return
        ours = (file.removeprefix(self._root) for file in callers if file.startswith(self._root))
        by_source = next(ours, "") in self._source
        line = json.dumps([self._asker, kind, what, by_source]) + "\n"
        if line not in self._noted:
            self._noted.add(line)
            _write(self._file, line.encode())


def _callers() -> list[str]:
    """The files of the stack, innermost first, less this one and most of Python's own."""
    files, frame = list[str](), sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        file = frame.f_code.co_filename
        is_pythons = file.startswith(_LIBRARY) and "-packages/" not in file
        if _is_machinery(file) or not (is_pythons or file.startswith("<frozen") or file == _HERE):
            files.append(file)
    return files


_HERE = _callers.__code__.co_filename


def _full(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def _is_denied(path: str) -> bool:
    try:
        if stat.S_IFMT(_stat(path).st_mode) in (stat.S_IFREG, stat.S_IFDIR):
            _close(_open(path, os.O_RDONLY))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _is_a_number(host: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(host))
    return False
