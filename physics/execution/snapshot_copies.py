"""A worker's writable copies of snapshots, which are mended after a run and not made anew.

Copying and removing a large project takes longer than a few of its tests do. A test may do anything
to a copy, even to one that is set aside, but it cannot keep a file's time of change.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from physics.core.stamps import Stamp, stamp_of, time_to_settle_s
from physics.execution.folders import empty_folder, remove_entry

SET_ASIDE = ".physics-copies"
"""This folder of the worker's home has the copies that are not in use."""

_Known = dict[str, tuple[tuple[int, int, int], Stamp]]
"""Each file of a copy has what identifies its original, and its own stamp when it was right."""


class SnapshotCopies:
    """The copies that one worker has made."""

    def __init__(self) -> None:
        """Start with no copies."""
        self._in_use: dict[Path, _Known] = {}
        self._set_aside: list[tuple[Path, _Known]] = []

    def make(self, snapshot: Path, copy: Path) -> None:
        """Make a new folder that holds just what a snapshot's folder does."""
        copy.parent.mkdir(parents=True, exist_ok=True)
        known: _Known = {}
        if self._set_aside:
            place, known = self._set_aside.pop()
            with suppress(OSError):
                if not place.is_symlink() and place.is_dir():
                    place.rename(copy)
        found: _Known = {}
        _mend(str(snapshot), str(copy), "", known, found)
        if time_to_settle_s([stamp for _, stamp in found.values()]):
            found = {path: row for path, row in found.items() if not time_to_settle_s([row[1]])}
        self._in_use[copy] = found

    def clear_home(self, home: Path) -> None:
        """Set the copies in use aside, and remove all else from the worker's home folder."""
        while self._in_use:
            copy, known = self._in_use.popitem()
            place = home / SET_ASIDE / os.urandom(4).hex()
            with suppress(OSError):
                place.parent.mkdir(exist_ok=True)
                if copy == copy.resolve() and not place.parent.is_symlink():
                    self._set_aside.append((copy.rename(place), known))
        empty_folder(home, SET_ASIDE)


def _mend(source: str, copy: str, inside: str, known: _Known, found: _Known) -> None:
    """Make a folder equal to its source, given what was `known` of it, and fill `found` anew."""
    os.makedirs(copy, exist_ok=True)
    os.chmod(copy, 0o755)
    originals = {entry.name: entry for entry in os.scandir(source)}
    present = set(os.listdir(copy))
    for name in present.difference(originals):
        remove_entry(f"{copy}/{name}")
    for name, original in originals.items():
        place, path = f"{copy}/{name}", inside + name
        if original.is_dir(follow_symlinks=False):
            if name in present and (os.path.islink(place) or not os.path.isdir(place)):
                os.unlink(place)
            _mend(original.path, place, f"{path}/", known, found)
            continue
        status = original.stat(follow_symlinks=False)
        identity = status.st_ino, status.st_mtime_ns, status.st_mode
        if not (name in present and (row := (identity, stamp_of(place))) == known.get(path)):
            if name in present:
                remove_entry(place)
            shutil.copy(original.path, place, follow_symlinks=False)
            row = identity, stamp_of(place)
        found[path] = row


copies = SnapshotCopies()
