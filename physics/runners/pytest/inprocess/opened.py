"""Which of the project's files are opened. The kernel tells, so children and C code count too."""

from __future__ import annotations

import ctypes
import os
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

LOST = "*"
"""Stands for any file, when events were missed."""

_OPEN, _CLOSE, _OVERFLOW, _IS_A_FOLDER = 0x20, 0x10, 0x4000, 0x40000000
_WRITE = 0x8 | 0x40 | 0x80 | 0x100 | 0x200
"""Closed after writing, moved from, moved to, created, deleted: see inotify(7)."""

_EVENT = struct.Struct("iIII")
_CACHE = "__pycache__"
_read = os.read


class Opened:
    def __init__(self, root: str, paths: Collection[str]) -> None:
        """Raises `OSError`, or `AttributeError` on a system with no inotify."""
        self.written: set[str] = set()
        self.expected: Counter[str] = Counter()
        """Openings that are to be passed over."""
        self._paths, library = paths, ctypes.CDLL(None, use_errno=True)
        folders = {str(above) for path in paths for above in PurePosixPath(path).parents}
        caches = {str(PurePosixPath(p).parent / _CACHE) for p in paths if p.endswith(".py")}
        for cache in caches:  # another process may open only what an earlier one left there
            os.makedirs(f"{root}/{cache}", exist_ok=True)
        self._events = _checked(library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._folders = {}
        for folder in folders | caches:
            # Closings are asked for since the kernel joins two equal events in a row.
            place, mask = os.fsencode(f"{root}/{folder}"), _OPEN | _CLOSE | _WRITE
            watch = _checked(library.inotify_add_watch(self._events, place, mask))
            self._folders[watch] = f"{folder}/".removeprefix("./")

    def take(self) -> Counter[str]:
        """Since the last time. A folder's path ends in a slash. A module counts once at most."""
        found: Counter[str] = Counter()
        for folder, name, mask in self._new_events():
            path = folder + name
            if mask & _OVERFLOW:
                found[LOST] = 1
            elif folder.endswith(f"{_CACHE}/"):
                module = f"{folder[: -len(_CACHE) - 1]}{name.partition('.')[0]}.py"
                if mask & _OPEN and module in self._paths:
                    found[module] = 1
            elif mask & _WRITE:
                self.written.add(path)
            elif mask & _OPEN and not name:
                found[f"{folder.rstrip('/') or '.'}/"] = 1
            elif mask & _OPEN and self.expected[path]:
                self.expected[path] -= 1
            elif mask & _OPEN and not mask & _IS_A_FOLDER and path in self._paths:
                found[path] = 1 if path.endswith(".py") else found[path] + 1
        return found

    def _new_events(self) -> Iterator[tuple[str, str, int]]:
        while True:
            try:
                data, at = _read(self._events, 1 << 16), 0
            except OSError as error:
                if not isinstance(error, BlockingIOError):
                    yield "", "", _OVERFLOW
                return
            while at < len(data):
                watch, mask, _, length = _EVENT.unpack_from(data, at)
                at += _EVENT.size + length
                name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
                yield self._folders.get(watch, ""), name, mask


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "inotify")
    return result
