"""Knowing which ledger files are new without listing them all, which live turns cannot afford.

The index notes the stamp that the ledger's folder had when it was last listed. Each turn that
finds that stamp moves it on, and names its own file. Anything else, such as git, changes the stamp.
"""

import time

from physics.core.stamps import Stamp
from physics.core.storage.index import Index

MEMO = "listing"

TRUSTED_S = 10
"""The folder is listed again after this long. A stamp misses a file that git adds in the very tick
of a commit."""


def note_listing(stamp: Stamp, index: Index) -> None:
    """Note that the index has every file that the folder had with this stamp."""
    index.remember(MEMO, {"stamp": stamp, "time": time.time(), "added": []})


def note_commit(before: Stamp, after: Stamp, identity: str, index: Index) -> None:
    """Note that a commit changed the folder's stamp, by adding the ledger file with this id."""
    noted = index.recall(MEMO)
    if noted and before and noted["stamp"] == list(before) and _is_fresh(noted["time"]):
        index.remember(MEMO, noted | {"stamp": after, "added": [*noted["added"], identity]})


def take_added(stamp: Stamp, index: Index) -> list[str] | None:
    """Return the ids of the files that turns have added, or None if there may be others too.

    `stamp` is the folder's, as it is now. The caller must index the files in the same transaction.
    """
    noted = index.recall(MEMO)
    if not (noted and stamp and noted["stamp"] == list(stamp) and _is_fresh(noted["time"])):
        return None
    if noted["added"]:
        index.remember(MEMO, noted | {"added": []})
    return list(noted["added"])


def _is_fresh(listed_at: float) -> bool:
    """Return whether a listing that was made at this time can still be trusted."""
    return 0 <= time.time() - listed_at < TRUSTED_S
