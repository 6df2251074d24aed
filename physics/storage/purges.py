"""What has been purged from the record: files that were removed, and files that were rewritten."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from physics.data.errors import Damage
from physics.storage import ledger_files

COMMAND = "purge"
_HEADER_BYTES = 200


@dataclass
class Purges:
    removed: dict[str, set[str]] = field(default_factory=dict)
    """By the id of each version that is gone, the paths in a tree that it was purged from."""
    rewritten: dict[str, set[str]] = field(default_factory=dict)
    """By the path of each stored file that quoted one, the ids of what it may hold instead."""
    traces: dict[str, str] = field(default_factory=dict)
    """By the id that a rewritten trace would now have, the id that it goes by."""

    @classmethod
    def of(cls, root: Path) -> Self:
        """These are read before the rest of the ledger, which may not be whole without them."""
        purges = cls()
        for path in sorted(root.glob("ledger/*.jsonl")):
            with suppress(OSError, Damage), path.open("rb") as file:
                if f'"command": "{COMMAND}"'.encode() in file.read(_HEADER_BYTES):
                    file.seek(0, os.SEEK_SET)
                    for entry in ledger_files.read(path.stem, file.read()).entries:
                        purges._add(entry.fields.get("purged"))
        return purges

    def _add(self, purged: object) -> None:
        if isinstance(purged, dict):
            for row in purged["removed"]:
                self.removed.setdefault(row["id"], set()).add(row["path"])
            for row in purged["rewritten"]:
                self.rewritten.setdefault(row["path"], set()).add(row["id"])
            self.traces |= {row["now"]: row["id"] for row in purged["traces"]}
