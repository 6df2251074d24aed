"""Decide which deltas are still open, for the brief and the report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from physics.core.bundle import Bundle
from physics.core.causes import grouped
from physics.core.delta import Delta, Departure, by_claim
from physics.core.ids import UNKNOWN, hash_value
from physics.core.state import Entry, Kind
from physics.core.storage.store import Store
from physics.ledger import state_of
from physics.views.listings import ledger_position

NAMED_OF_A_CLAIM = 3
"""This many of one claim's open deltas are named. The rest are counted."""


@dataclass(frozen=True)
class OpenDelta:
    """A delta that nothing has answered yet, and where it was seen."""

    delta: Delta
    candidate: str
    """This is one of the candidates that showed the delta."""
    where: str
    """This is `the head`, `an older sha`, `the working bundle` or a project's `the current files`.
    """


def open_deltas(
    working: Bundle | None, store: Store, among: Callable[[Entry], bool] = lambda _: True
) -> dict[str | None, list[OpenDelta]]:
    """Return the open deltas by claim, shortest first. `working` is None if it does not load.

    A delta is open if the working bundle showed it, or if a bundle that has clicked showed it and
    its claim is live. It stays open until it is answered in one of these ways:

    - Its own bundle passes its setup in a later click, or gives another trace there.
    - A bundle that clicked later runs its setup, unless its own is the working bundle.
    - It has no setup, and there is any such later click.
    - Its body did not load, and has run since.
    """
    history = _History(store)
    live = {None, *(hash_value("claim", commitment.value) for commitment in state_of(store).claims)}
    clicked = list(history.clicks)
    at_work = [working.id] if working else []
    found: dict[str, OpenDelta] = {}
    for bundle in dict.fromkeys([*clicked[:1], *at_work, *clicked]):
        if bundle in clicked[:1]:
            where = "the head"
        elif working and bundle == working.id:
            where = "the current files" if working.project else "the working bundle"
        else:
            where = "an older sha"
        for entry in filter(among, history.deltas_of(bundle)):
            for value in store.values(entry["deltas"]):
                identity, delta = value["id"], Delta.from_json(value)
                if identity in found or history.has_answered(bundle, entry, delta):
                    continue
                if bundle in at_work or (
                    delta.claim in live and history.is_latest_to_run(bundle, delta)
                ):
                    found[identity] = OpenDelta(delta, entry["candidate"], where)
    opened = {open_delta.delta: open_delta for open_delta in found.values()}
    return {cites: [opened[d] for d in group] for cites, group in by_claim(opened).items()}


def with_one_cause(by_claim: Mapping[str | None, list[OpenDelta]]) -> list[list[OpenDelta]]:
    """Group open deltas by their cause, or by their claim if they have none."""
    return grouped(
        chain.from_iterable(by_claim.values()),
        lambda one: (one.candidate, str(one.delta.cause)) if one.delta.cause else one.delta.cites,
    )


class _History:
    """The clicks and contacts of every bundle, in the ledger's order, so that all clones agree.

    Tables are read only when they are needed.
    """

    def __init__(self, store: Store) -> None:
        """Read the ledger's hatches and clicks, and order the bundles by their last click."""
        self._store = store
        self._bundles = {
            hatch["candidate"]: hatch["bundle"] for hatch in store.entries_of_kind(Kind.HATCH)
        }
        self._candidates: dict[str, list[str]] = defaultdict(list)
        for candidate, bundle in self._bundles.items():
            self._candidates[bundle].append(candidate)
        self.clicks: dict[str, Entry] = {}
        """This holds the last click of each bundle, the head's first."""
        for click in sorted(store.entries_of_kind(Kind.SHA_TRANSITION), key=_rank, reverse=True):
            self.clicks.setdefault(click["bundle"], click)
        self._places = {bundle: place for place, bundle in enumerate(self.clicks)}
        self._table = cache(store.table)
        self._last_traces = cache(self._read_last_traces)

    def deltas_of(self, bundle: str) -> list[Entry]:
        """Return the `delta` entries of a bundle's candidates, latest first.

        They are read on demand, since most candidates are buried and never asked about.
        """
        entries = (
            self._store.entries_about(Kind.DELTA, candidate)
            for candidate in self._candidates[bundle]
        )
        return sorted(chain.from_iterable(entries), key=ledger_position, reverse=True)

    def has_answered(self, bundle: str, shown: Entry, delta: Delta) -> bool:
        """Return whether a bundle has itself answered a delta since the entry that showed it."""
        click = self.clicks.get(bundle)
        then = ledger_position(shown)
        since = click["table"] if click and ledger_position(click) > then else None
        if since and (delta.scenario is None or delta.scenario in self._table(since)):
            return True
        if delta.scenario is None:
            ran = any(ledger_position(contact) > then for contact in self._contacts[bundle][:1])
            return ran and delta.cls == Departure.UNLOADED
        # For an unstable body, another trace is the fault itself.
        if delta.trace is None or delta.cls == Departure.UNSTABLE:
            return False
        trace, contact = self._last_traces(bundle).get(delta.scenario, (delta.trace, shown))
        return trace != delta.trace and ledger_position(contact) > then

    def is_latest_to_run(self, bundle: str, delta: Delta) -> bool:
        """Return whether no bundle that clicked after this one has run the delta's setup."""
        place = self._places[bundle]
        if place == 0 or delta.scenario is None:
            return place == 0
        return self._newest_to_run.get(delta.scenario, place) >= place

    @cached_property
    def _newest_to_run(self) -> dict[str, int]:
        """Map each setup to the rank of the most recently clicked bundle that has run it."""
        newest: dict[str, int] = {}
        read: set[str] = set()
        for bundle, place in self._places.items():
            for subject, _, _ in self._rows(self._contacts[bundle], read):
                newest.setdefault(subject, place)
        return newest

    def _read_last_traces(self, bundle: str) -> dict[str, tuple[str, Entry]]:
        """Map each subject to a bundle's last trace on it, and the entry that recorded that."""
        last: dict[str, tuple[str, Entry]] = {}
        for subject, trace, contact in self._rows(self._contacts[bundle], set()):
            last.setdefault(subject, (trace, contact))
        return last

    def _rows(self, contacts: Iterable[Entry], read: set[str]) -> Iterator[tuple[str, str, Entry]]:
        """Yield the known outcomes of contacts, except in chunks that were `read`. Add to that."""
        for contact in contacts:
            for chunk in set(self._store.chunk_ids(contact["table"])) - read:
                read.add(chunk)
                rows = self._store.chunk(chunk).items()
                yield from ((key, trace, contact) for key, trace in rows if trace != UNKNOWN)

    @cached_property
    def _contacts(self) -> dict[str | None, list[Entry]]:
        """Map each bundle to its `contact` entries, latest first."""
        entries: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in sorted(
            self._store.entries_of_kind(Kind.CONTACT), key=ledger_position, reverse=True
        ):
            entries[self._bundles.get(entry["candidate"])].append(entry)
        return entries


def _rank(click: Entry) -> tuple[int, int, str]:
    """Return the key that orders clicks, under which the head's is the greatest."""
    return click.depth, click["order"], click["sha"]
