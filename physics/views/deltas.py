"""Which deltas are open. The brief and the report both ask here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from physics.core.bundle import Bundle
from physics.core.delta import Delta, Departure, by_claim
from physics.core.ids import UNKNOWN, hash_value
from physics.core.state import Entry, Kind
from physics.core.storage.store import Store
from physics.ledger import state_of
from physics.views.listings import place_of

NAMED_OF_A_CLAIM = 3
"""How many of one claim's open deltas are named. The rest are counted."""


@dataclass(frozen=True)
class Open:
    delta: Delta
    candidate: str
    """One that showed it."""
    where: str
    """`the head`, `the working bundle` or `an older sha`."""


def open_deltas(
    working: Bundle | None, store: Store, among: Callable[[Entry], bool] = lambda _: True
) -> dict[str | None, list[Open]]:
    """By claim, the shortest first. `working` is None if that bundle does not load.

    A delta is open if the working bundle showed it, or a bundle that has clicked showed it and its
    claim is live, until it is answered. Its own bundle answers it by passing its setup in a later
    click, or by giving another trace there. A bundle that clicked later than its own answers it by
    meeting its setup, unless its own is the working bundle. Any such click answers a delta that has
    no setup, and a later contact answers a body that did not load.
    """
    history = _History(store)
    live = {None, *(hash_value("claim", commitment.value) for commitment in state_of(store).claims)}
    clicked, at_work = list(history.clicks), [working.id] if working else []
    found: dict[str, Open] = {}
    for bundle in dict.fromkeys([*clicked[:1], *at_work, *clicked]):
        where = "the working bundle" if bundle in at_work else "an older sha"
        where = "the head" if bundle in clicked[:1] else where
        for entry in filter(among, history.deltas_of(bundle)):
            for value in store.values(entry["deltas"]):
                identity, delta = value["id"], Delta.from_json(value)
                if identity in found or history.has_answered(bundle, entry, delta):
                    continue
                if bundle in at_work or (delta.claim in live and history.stands(bundle, delta)):
                    found[identity] = Open(delta, entry["candidate"], where)
    opened = {each.delta: each for each in found.values()}
    return {cites: [opened[d] for d in group] for cites, group in by_claim(opened).items()}


class _History:
    """Order is the ledger's own, so every clone agrees. Tables are read only when needed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._bundles = {hatch["candidate"]: hatch["bundle"] for hatch in store.every(Kind.HATCH)}
        self._candidates: dict[str, list[str]] = defaultdict(list)
        for candidate, bundle in self._bundles.items():
            self._candidates[bundle].append(candidate)
        self.clicks: dict[str, Entry] = {}
        """The last of each bundle, the head's first."""
        for click in sorted(store.every(Kind.SHA_TRANSITION), key=_rank, reverse=True):
            self.clicks.setdefault(click["bundle"], click)
        self._places = {bundle: place for place, bundle in enumerate(self.clicks)}
        self._table = cache(store.table)
        self._last_traces = cache(self._read_last_traces)

    def deltas_of(self, bundle: str) -> list[Entry]:
        """The latest first. Most candidates are buried, and their deltas are never read."""
        its = (self._store.about(Kind.DELTA, each) for each in self._candidates[bundle])
        return sorted(chain.from_iterable(its), key=place_of, reverse=True)

    def has_answered(self, bundle: str, shown: Entry, delta: Delta) -> bool:
        """Whether a bundle has itself done better since an entry."""
        click, then = self.clicks.get(bundle), place_of(shown)
        since = click["table"] if click and place_of(click) > then else None
        if since and (delta.scenario is None or delta.scenario in self._table(since)):
            return True
        if delta.scenario is None:
            ran = any(place_of(contact) > then for contact in self._contacts[bundle][:1])
            return ran and delta.cls == Departure.UNLOADED
        if delta.trace is None or delta.cls == Departure.UNSTABLE:  # another trace is its fault
            return False
        trace, contact = self._last_traces(bundle).get(delta.scenario, (delta.trace, shown))
        return trace != delta.trace and place_of(contact) > then

    def stands(self, bundle: str, delta: Delta) -> bool:
        """Whether no bundle that clicked later has taken it over."""
        place = self._places[bundle]
        if place == 0 or delta.scenario is None:
            return place == 0
        return self._newest_to_meet.get(delta.scenario, place) >= place

    @cached_property
    def _newest_to_meet(self) -> dict[str, int]:
        """For each setup, the place of the last bundle to click that has met it."""
        newest: dict[str, int] = {}
        read: set[str] = set()
        for bundle, place in self._places.items():
            for subject, _, _ in self._rows(self._contacts[bundle], read):
                newest.setdefault(subject, place)
        return newest

    def _read_last_traces(self, bundle: str) -> dict[str, tuple[str, Entry]]:
        last: dict[str, tuple[str, Entry]] = {}
        for subject, trace, contact in self._rows(self._contacts[bundle], set()):
            last.setdefault(subject, (trace, contact))
        return last

    def _rows(self, contacts: Iterable[Entry], read: set[str]) -> Iterator[tuple[str, str, Entry]]:
        """The known outcomes, less those in the chunks that have been `read`."""
        for contact in contacts:
            for chunk in set(self._store.chunk_ids(contact["table"])) - read:
                read.add(chunk)
                rows = self._store.chunk(chunk).items()
                yield from ((key, trace, contact) for key, trace in rows if trace != UNKNOWN)

    @cached_property
    def _contacts(self) -> dict[str | None, list[Entry]]:
        """Those of each bundle, the latest first."""
        entries: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in sorted(self._store.every(Kind.CONTACT), key=place_of, reverse=True):
            entries[self._bundles.get(entry["candidate"])].append(entry)
        return entries


def _rank(click: Entry) -> tuple[int, int, str]:
    return click.depth, click["order"], click["sha"]
