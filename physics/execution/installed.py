"""Keeping the caches true when a file of an installed package is edited by hand."""

import os
import shutil
import threading
from collections.abc import Iterable, Sequence
from functools import cache

from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.execution.packages import EVERY, stamp


class Installed:
    """The packages that this workspace's workers have opened. Any thread may add to them.

    What is cached in `.physics/` goes when one has changed. A contact, which is cached in the
    ledger, carries their names and is used only while they are as they were.
    """

    def __init__(self, sites: Sequence[str], store: Store) -> None:
        self._sites = sites
        self._index = store.index
        self._stamp = cache(lambda name: stamp(name, sites))
        self._lock = threading.Lock()
        known = self._index.package_stamps()
        if any(self._stamp(name) != then for name, then in known.items()):
            shutil.rmtree(store.root / layout.LOCAL / "built", ignore_errors=True)
            self._index.forget_results()
            known = {}
        self._names = set(known)

    def opened(self, names: Iterable[str]) -> None:
        """The names come from a worker, which can write anything."""
        with self._lock:
            new = {name for name in set(names) - self._names if self._is_a_package(name)}
            self._names |= new
            if new:
                self._index.keep_package_stamps({name: self._stamp(name) for name in new})

    def _is_a_package(self, name: str) -> bool:
        is_plain = name.isidentifier() and name != "__pycache__"
        return name == EVERY or (
            is_plain and any(os.path.isdir(f"{s}/{name}") for s in self._sites)
        )

    def to_json(self) -> Json:
        """For a contact's entry."""
        with self._lock:
            return self._now([EVERY] if EVERY in self._names else sorted(self._names))

    def vouches_for(self, contact: Json) -> bool:
        """Whether the packages that a recorded contact opened are as they were."""
        then = contact.get("packages")
        if not (isinstance(then, dict) and isinstance(then.get("names"), list)):
            return False
        names = list(filter(self._is_a_package, map(str, then["names"])))
        if then != self._now(names):
            return False
        self.opened(names)
        return True

    def _now(self, names: list[str]) -> Json:
        return {"names": names, "stamp": hash_value("packages", list(map(self._stamp, names)))}
