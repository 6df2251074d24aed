"""Invalidate cached results when a file of an installed package is edited by hand."""

import os
import shutil
import threading
from collections.abc import Iterable, Sequence
from functools import cache

from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.execution.packages import ALL_PACKAGES, stamp


class OpenedPackages:
    """The installed packages that this workspace's workers have opened. Any thread may add to them.

    The results cached in `.physics/` are dropped when one of these packages has changed. A contact,
    which is cached in the ledger, records their names and is reused only while they are unchanged.
    """

    def __init__(self, sites: Sequence[str], store: Store) -> None:
        """Load the packages opened earlier, and drop cached results and builds if one changed."""
        self._sites = sites
        self._index = store.index
        self._stamp = cache(lambda name: stamp(name, sites))
        self._lock = threading.Lock()
        known = self._index.package_stamps()
        if any(self._stamp(name) != recorded for name, recorded in known.items()):
            shutil.rmtree(store.root / layout.LOCAL / "built", ignore_errors=True)
            self._index.forget_results()
            known = {}
        self._names = set(known)

    def add(self, names: Iterable[str]) -> None:
        """Record in the index that a worker opened these packages, ignoring any other names."""
        with self._lock:
            new = {name for name in set(names) - self._names if _is_a_package(name, self._sites)}
            self._names |= new
            if new:
                self._index.keep_package_stamps({name: self._stamp(name) for name in new})

    def to_json(self) -> Json:
        """Return the opened packages and their stamp, for a contact's ledger entry."""
        with self._lock:
            return self._current_stamp(
                [ALL_PACKAGES] if ALL_PACKAGES in self._names else sorted(self._names)
            )

    def unchanged_since(self, contact: Json) -> bool:
        """Return whether the packages that a recorded contact opened are unchanged.

        If they are, they count as opened by this command too.
        """
        recorded = contact.get("packages")
        if not (isinstance(recorded, dict) and isinstance(recorded.get("names"), list)):
            return False
        names = [name for name in map(str, recorded["names"]) if _is_a_package(name, self._sites)]
        if recorded != self._current_stamp(names):
            return False
        self.add(names)
        return True

    def _current_stamp(self, names: list[str]) -> Json:
        """Return these package names with one stamp for the current state of their files."""
        return _with_one_stamp(names, map(self._stamp, names))


def stamp_of_packages(names: Iterable[str], sites: Sequence[str]) -> Json:
    """Return what `OpenedPackages.to_json` would, if only these packages had been opened."""
    known = sorted(name for name in names if _is_a_package(name, sites))
    return _with_one_stamp(known, (stamp(name, sites) for name in known))


def _with_one_stamp(names: list[str], stamps: Iterable[str]) -> Json:
    """Return some packages' names with one stamp that stands for all of theirs."""
    return {"names": names, "stamp": hash_value("packages", list(stamps))}


def _is_a_package(name: str, sites: Sequence[str]) -> bool:
    """Return whether an untrusted name is `ALL_PACKAGES` or an installed package."""
    is_plain = name.isidentifier() and name != "__pycache__"
    return name == ALL_PACKAGES or (is_plain and any(os.path.isdir(f"{s}/{name}") for s in sites))
