"""The ledger, read once and arranged for the report's questions."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.scenario import Scenario
from physics.core.state import Entry, Kind
from physics.core.storage import layout
from physics.core.storage.history import stored_before
from physics.core.storage.store import Store
from physics.inputs import lookup
from physics.ledger import state_of
from physics.scenarios import frozen
from physics.views import listings


class Record:
    """Lists run from old to new. Where a mapping has one entry for a key, it is the latest."""

    def __init__(self, store: Store, since: str | None) -> None:
        self.store, self.state, self.since = store, state_of(store), since
        before = {} if since is None else stored_before(store.root, since)
        self._old = {key for key in store.ledger_ids() if layout.ledger_path(key) in before}
        self.entries = listings.log(store)[::-1]
        self.new = list(filter(self.is_new, self.entries))
        self.hatches = {entry["candidate"]: entry for entry in self.every(Kind.HATCH)}
        self.clicks = list(self.every(Kind.SHA_TRANSITION))
        self.shas = {click["sha"]: click for click in self.clicks}
        self.deaths = [entry for entry in self.every(Kind.DEATH) if entry["of"] == "claim"]
        self.graves = {e["candidate"]: e for e in self.every(Kind.DEATH) if e["of"] == "candidate"}
        self.residue = {entry["residue"] for entry in self.new if entry.kind == Kind.RESIDUE}
        self._clicks_in = {(click.file, click["candidate"]): click for click in self.clicks}

    def every(self, kind: str) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry.kind == kind)

    def is_new(self, entry: Entry) -> bool:
        """Whether the report is about it. The rest is only background."""
        return entry.file not in self._old

    def newest(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those that the report is about, the newest first."""
        return sorted(filter(self.is_new, entries), key=listings.place_of, reverse=True)

    def click_of(self, death: Entry) -> Entry | None:
        return self._clicks_in.get((death.file, death["candidate"]))

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        return {scenario.id: scenario for scenario in frozen(self.store)}

    def subject(self, identity: str) -> Scenario | None:
        return self.scenarios.get(identity) or self._ad_hoc.get(identity)

    @cached_property
    def _ad_hoc(self) -> dict[str, Scenario]:
        return lookup.ad_hoc_setups(self.store)


def byline(entry: Entry) -> Json:
    return {"seat": entry.seat, "time": moment_ms(entry)}


def moment_ms(entry: Entry) -> int:
    return round(listings.time_of(entry).timestamp() * 1000)


def maybe_short(identity: str | None) -> str | None:
    return identity and short(identity)
