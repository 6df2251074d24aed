"""`physics check`: the invariants of the stores, asserted without believing any cache."""

from typing import NamedTuple

from physics.core.invariants import RECORDS, SCENARIOS, TRACES


class Forgery(NamedTuple):
    """A ledger file that matches its name, and says what physics would not have said."""

    invariant: str
    file: str
    detail: str


def invariant_for(path: str) -> str:
    """The invariant that is broken when a stored file changes or goes."""
    return {"scenarios": SCENARIOS, "stores": TRACES}.get(path.partition("/")[0], RECORDS)
