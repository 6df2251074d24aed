"""Which claims are kept, by the record alone; and the click whose snapshot holds each."""

from collections.abc import Iterable

from physics.data.state import Entry, Kind, Term
from physics.data.suite import identity_of
from physics.storage.store import Store


def by_birth(terms: Iterable[Term], store: Store) -> list[tuple[Entry, list[Term]]]:
    """Test claims, under the clicks that bore them.

    A kept claim runs from that snapshot and no other. A later click may well hold the same test,
    but only its trace says so, and a seat can write any trace.
    """
    wanted: dict[str, list[Term]] = {}
    for term in filter(identity_of, terms):
        wanted.setdefault(term.origin, []).append(term)
    found = []
    # Oldest first, so that no later entry can pose as the birth of a claim that was live already.
    for click in sorted(store.every(Kind.SHA_TRANSITION), key=lambda click: click.depth):
        for origin in {birth["origin"] for birth in click["births"]} & wanted.keys():
            found.append((click, wanted.pop(origin)))
    return found
