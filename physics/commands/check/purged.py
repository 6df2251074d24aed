"""A purge may rewrite what deltas quote, and nothing else of a ledger file."""

import shlex
from collections.abc import Iterator, Mapping

from physics.commands.check import RECORDS
from physics.commands.check.files import Inventory
from physics.data.results import Breach
from physics.storage import history, ledger_files


def check_purged(inventory: Inventory, before: Mapping[str, str]) -> Iterator[Breach]:
    """`before` has a commit for each file that the revision stored."""
    for path in sorted(before.keys() & inventory.purges.rewritten):
        if path.startswith("ledger/") and (inventory.root / path).is_file():
            sides = history.content(inventory.root, before[path], path), inventory.read(path)
            if len({ledger_files.with_deltas(data, lambda _: None) for data in sides}) > 1:
                detail = f"A purge has changed more of it than its deltas, since {before[path]}."
                repair = f"git checkout {before[path]} -- {shlex.quote(path)}"
                yield Breach(RECORDS, path, detail, repair)
