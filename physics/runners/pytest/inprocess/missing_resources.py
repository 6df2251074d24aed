"""A pytest plugin that records the files, variables and hosts that tests may be missing.

Each is written to a file at once, as one line, since pytest may never get as far as a test.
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
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from physics.runners.pytest.messages import LaunchRequest

    from .observer import Observer

_WRITING = os.O_WRONLY | os.O_RDWR
_LIBRARY = sysconfig.get_path("stdlib")
_is_machinery = re.compile(r"/(_pytest|pluggy)/|importlib[./_](_bootstrap|metadata)").search
_stat, _open, _write, _close = os.stat, os.open, os.write, os.close


class MissingResources:
    """The plugin that listens to Python's audit events for resources that a test cannot get."""

    def __init__(self, observer: Observer, request: LaunchRequest) -> None:
        """Open the file for the records, and start listening for the rest of the process's life."""
        self._observer = observer
        self._source = set(request["source_paths"])
        self._root = observer.root
        self._home = os.environ["HOME"] + "/"
        self._writable = (self._home, os.environ["XDG_CACHE_HOME"], "/dev/", "/proc/")
        self._file = _open(
            request["missing_resources_file"], os.O_WRONLY | os.O_CREAT | os.O_APPEND
        )
        self._asker = ""
        """This is the name of the test or file that is running."""
        self._recorded: set[str] = set()
        self._busy = threading.local()
        self._handlers: dict[str, Callable[..., None]] = {
            "open": lambda path, mode, flags: self._on_open(path, flags & _WRITING),
            "os.mkdir": lambda path, *_: self._on_open(path, not os.path.isdir(path)),
            "sqlite3.connect": self._on_open,
            "ctypes.dlopen": self._on_open,
            "os.listdir": self._on_listing,
            "os.scandir": self._on_listing,
            "subprocess.Popen": self._on_spawn,
            "os.system": lambda command: self._on_spawn("sh", ["sh", command], None),
            "socket.connect": lambda _, address: self._on_connect(*address[:2]),
            "socket.sendto": lambda _, address: self._on_connect(*address[:2]),
            "socket.getaddrinfo": self._on_resolve,
            "socket.gethostbyname": self._on_resolve,
        }
        self._listen()

    def _listen(self) -> None:
        """Install the audit hook, and wrap `os.stat` and `os.environ`, which are not audited.

        An import finder is added too, to hear of missing modules.
        """

        def reporting(function: Any, handle: Callable[..., None]) -> Any:
            """Return a wrapper for a function that first passes its arguments to `handle`."""

            @wraps(function)
            def wrapper(*arguments: Any, **more: Any) -> Any:
                """Report the call, and then make it."""
                self._dispatch(handle, arguments)
                return function(*arguments, **more)

            for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                if function in supported:
                    supported.add(wrapper)
            return wrapper

        for name in ("stat", "lstat", "access"):
            setattr(os, name, reporting(getattr(os, name), self._on_lookup))
        variables: Any = type(os.environ)
        variables.__getitem__ = reporting(variables.__getitem__, self._on_getenv)
        sys.meta_path.append(self)
        sys.addaudithook(
            lambda event, arguments: self._dispatch(self._handlers.get(event), arguments)
        )

    def _dispatch(self, handle: Callable[..., None] | None, arguments: tuple[Any, ...]) -> None:
        """Call an event's handler, if it has one and no handler is running in this thread.

        Its exceptions are ignored, so that they cannot disturb the test.
        """
        if handle and not getattr(self._busy, "now", False):
            self._busy.now = True
            with suppress(Exception):
                handle(*arguments)
            self._busy.now = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        """Attribute what is missing during collection to the file or class that is collected."""
        self._asker = self._observer.name_of(collector.nodeid)
        yield
        self._asker = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        """Attribute what is missing during a test to that test."""
        self._asker = self._observer.names[item.nodeid]
        yield
        self._asker = ""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Record a failed import. As the last finder, this is asked only when all others fail."""
        self._dispatch(self._on_import, (name, path))

    def _on_import(self, name: str, folders: Any) -> None:
        """Record a missing module, and the places in the project where it was looked for."""
        self._record("module", name)
        for folder in (place for place in folders or sys.path if place.startswith(self._home)):
            for ending in ("", ".py"):
                self._on_lookup(f"{folder}/{name.rpartition('.')[2]}{ending}")

    def _on_getenv(self, variables: Any, name: Any) -> None:
        """Record an environment variable that is read and is not set."""
        if name not in list(variables):
            self._record("variable", os.fsdecode(name))

    def _on_lookup(self, path: Any, *_: Any) -> None:
        """Record a path that does not exist, as a program if it is in a folder of `PATH`."""
        full = _absolute(path)
        if not os.path.exists(full):
            folder, name = os.path.split(full)
            if folder in os.get_exec_path():
                self._record("program", name)
            else:
                self._record_path(full)

    def _on_open(self, path: Any, to_write: object = False) -> None:
        """Record a path that is missing, unreadable, or written outside the test's own folders."""
        full = _absolute(path)
        if to_write:
            real = os.path.realpath(full)
            if not f"{real}/".startswith(self._writable) and "__pycache__" not in real:
                self._record("write", real if os.path.isdir(real) else os.path.dirname(real))
        elif _is_denied(full):
            self._record_path(full)
        self._on_lookup(full)

    def _on_listing(self, path: Any) -> None:
        """Record a listed folder if it is missing or unreadable, or if it is in the project.

        The project's copy may lack files there that git ignores.
        """
        full = _absolute(path or ".")
        self._on_open(full)
        if f"{full}/".startswith(self._root):
            self._record("listing", os.path.relpath(full, self._root))

    def _on_spawn(self, program: Any, arguments: Any, folder: Any, *_: Any) -> None:
        """Record a program that is started, and whatever its command may name.

        What another process opens cannot be heard, so each word of the command is treated as a
        path.
        """
        words = [word for part in [program, *arguments] for word in os.fsdecode(part).split()]
        folder = _absolute(folder or ".")
        for word in words:
            self._on_open(os.path.join(folder, word.rpartition("=")[2]))
        self._record("program", words[0])
        if "git" in map(os.path.basename, words):
            folder = os.path.join(folder, words[words.index("-C") + 1] if "-C" in words else "")
            if f"{os.path.abspath(folder)}/".startswith(self._root):
                self._record("path", ".git")

    def _on_connect(self, host: str, port: int) -> None:
        """Record a connection: its port if the host is this machine, or else the host."""
        if isinstance(port, int):  # Otherwise the address is that of a Unix socket.
            is_here = host == "localhost" or (_is_an_address(host) and ip_address(host).is_loopback)
            if is_here:
                self._record("port", str(port))
            else:
                self._record("host", host)

    def _on_resolve(self, host: Any, *_: Any) -> None:
        """Record a lookup of another machine's name."""
        host = os.fsdecode(host)
        if host not in ("", "localhost", socket.gethostname()) and not _is_an_address(host):
            self._record("host", host)

    def _record_path(self, full: str) -> None:
        """Record a missing path in the form that `needs.reads` would give it.

        The project's copy lies in the home folder, so a path there may be meant from either.
        """
        if not full.startswith(self._home):
            self._record("path", full)
        elif "/pytest-of-" not in full:
            self._record("path", os.path.relpath(full, self._root))
            if not full.startswith(self._root):
                self._record("path", "~/" + full.removeprefix(self._home))

    def _record(self, kind: str, name: str) -> None:
        """Write one missing resource to the file, unless it is a repeat or pytest's own routine.

        The line also says which test asked, and whether it did so through the source.
        """
        callers = _callers()
        is_routine = not callers or _is_machinery(callers[0])
        if is_routine and kind in ("variable", "listing") and not name.startswith("PYTEST_"):
            return
        ours = (file.removeprefix(self._root) for file in callers if file.startswith(self._root))
        by_source = next(ours, "") in self._source
        line = json.dumps([self._asker, kind, name, by_source]) + "\n"
        if line not in self._recorded:
            self._recorded.add(line)
            _write(self._file, line.encode())


def _callers() -> list[str]:
    """Return the files of the stack, innermost first, without this one and most of Python's own."""
    files: list[str] = []
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        file = frame.f_code.co_filename
        is_pythons = file.startswith(_LIBRARY) and "-packages/" not in file
        if _is_machinery(file) or not (is_pythons or file.startswith("<frozen") or file == _HERE):
            files.append(file)
    return files


_HERE = _callers.__code__.co_filename


def _absolute(path: Any) -> str:
    """Return a path, which may be bytes or a path object, as an absolute path in text."""
    return os.path.abspath(os.fsdecode(path))


def _is_denied(path: str) -> bool:
    """Return whether permission to read a file or folder is denied."""
    try:
        if stat.S_IFMT(_stat(path).st_mode) in (stat.S_IFREG, stat.S_IFDIR):
            _close(_open(path, os.O_RDONLY))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _is_an_address(host: str) -> bool:
    """Return whether a host is given as an IP address."""
    with suppress(ValueError):
        return bool(ip_address(host))
    return False
