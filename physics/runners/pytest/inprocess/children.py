"""Which functions of the source run in the processes that tests start.

A child that takes no part in this, such as one started with `-I`, opens the modules that it loads.
It then counts as having used all that is in them.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable
from typing import Any

_SITECUSTOMIZE = """\
import sys
sys.path[:] = [folder for folder in sys.path if folder != {folder!r}]
sys.path_importer_cache.pop({folder!r}, None)
if sys.version == {version!r}:
    before = set(sys.modules)
    from importlib.machinery import SourceFileLoader

    def beside(module):
        space = {{"__name__": module}}
        path = {guest!r} + "/" + module + ".py"
        exec(SourceFileLoader(module, path).get_code(module), space)
        return space

    beside("children")["take_part"](beside, **{settings!r})
    for name in set(sys.modules) - before:
        del sys.modules[name]
mine = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = mine
"""
"""Python runs this as it starts. It hides itself, and then gives way to any other of its name."""

_open, _write, _close, _getpid, _kill = os.open, os.write, os.close, os.getpid, os.kill
"""A test may have these patched."""


class Children:
    """The end that is in pytest's process."""

    def __init__(self, order: Any, counts: str) -> None:
        """`counts` is the built-in name under which functions count their calls."""
        self.folder = f"{order['scratch']}/children"
        """It belongs at the end of `PYTHONPATH`."""
        os.mkdir(self.folder)
        self._log = open(log := f"{self.folder}/log", "x+b", buffering=0)  # noqa: SIM115
        self._unread = b""
        self._living: dict[int, set[str]] = {}
        settings = {key: order[key] for key in ("project", "snapshot", "bytecode")}
        settings.update(log=log, started=os.stat(log).st_ctime_ns)
        settings["source"] = "\0".join(path for path in order["source"] if path.endswith(".py"))
        text = _SITECUSTOMIZE.format(
            folder=self.folder,
            version=sys.version,
            guest=os.path.dirname(__file__),
            settings=settings,
        )
        with open(f"{self.folder}/sitecustomize.py", "w", encoding="utf-8") as file:
            file.write(text)
        os.register_at_fork(after_in_child=lambda: setattr(builtins, counts, _Calls(log)))

    def take(self) -> set[str]:
        """What a child has touched for its first time, since the last take."""
        *rows, self._unread = (self._unread + self._log.read()).split(b"\0")
        found = set()
        for child, _, thing in (os.fsdecode(row).partition(" ") for row in rows):
            self._living.setdefault(int(child), set()).add(thing)
            found.add(thing)
        return found

    def of_the_living(self) -> list[set[str]]:
        """All that each has touched. It does not say so again, whichever test it works for."""
        self._living = {child: its for child, its in self._living.items() if _is_alive(child)}
        return list(self._living.values())


class _Calls(dict[str, int]):
    """A child may be killed at any time, so it tells of each thing at once."""

    def __init__(self, log: str) -> None:
        self._log = log

    def __missing__(self, thing: str) -> int:
        log = _open(self._log, os.O_WRONLY | os.O_APPEND)  # a daemon closes what it holds
        try:
            _write(log, b"%d %b\0" % (_getpid(), os.fsencode(thing)))
        finally:
            _close(log)
        return 0


def take_part(beside: Callable[[str], Any], **settings: Any) -> None:
    """The end that is in a new interpreter."""
    root, source = settings["project"] + "/", set(settings["source"].split("\0"))
    functions = beside("functions")

    def begin() -> None:
        setattr(builtins, functions["COUNTS"], _Calls(settings["log"]))

    def inside(file: Any) -> str | None:
        """Python keeps a module that a test has changed; and one that may run as it shuts down,
        when the counts are gone.
        """
        path = os.path.realpath(file).removeprefix(root)
        is_as_it_was = path in source and os.stat(file).st_ctime_ns <= settings["started"]
        return path if is_as_it_was and b"__del__" not in original(path) else None

    def original(path: str) -> bytes:
        """From the snapshot, where opening it is not seen."""
        with open(f"{settings['snapshot']}/{path}", "rb") as file:
            return file.read()

    def read(path: str, file: str) -> bytes:
        getattr(builtins, functions["COUNTS"])[f"{path}::<module>"] += 1
        return original(path)

    if all(map(os.path.exists, (settings["log"], settings["snapshot"]))):
        os.register_at_fork(after_in_child=begin)
        bytecode = beside("bytecode")["Bytecode"](settings["bytecode"], inside)
        functions["count_from_now"](bytecode, source, _Calls(settings["log"]))
        bytecode.read = read


def _is_alive(process: int) -> bool:
    try:
        _kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
