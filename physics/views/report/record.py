"""Read the ledger once, and arrange it for the report."""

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
    """The ledger's entries by kind. Lists run from old to new, and mappings keep the latest."""

    def __init__(self, store: Store, since: str | None) -> None:
        """Read the whole ledger, and index its entries by kind.

        With `since`, a git revision, only the entries that it lacks count as new.
        """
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
        """Yield the entries of one kind, oldest first."""
        return (entry for entry in self.entries if entry.kind == kind)

    def is_new(self, entry: Entry) -> bool:
        """Return whether an entry is in the period that the report covers."""
        return entry.file not in self._old

    def newest(self, entries: Iterable[Entry]) -> list[Entry]:
        """Return those of the entries that the report covers, newest first."""
        return sorted(filter(self.is_new, entries), key=listings.ledger_position, reverse=True)

    def click_of(self, death: Entry) -> Entry | None:
        """Return the click in which a claim died, if it died in one."""
        return self._clicks_in.get((death.file, death["candidate"]))

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        """Map the id of each frozen scenario to the scenario."""
        return {scenario.id: scenario for scenario in frozen(self.store)}

    def subject(self, identity: str) -> Scenario | None:
        """Return the scenario or the ad-hoc setup with this id."""
        return self.scenarios.get(identity) or self._ad_hoc.get(identity)

    @cached_property
    def _ad_hoc(self) -> dict[str, Scenario]:
        """Return, by id, the setups that were pressed without being minted."""
        return lookup.ad_hoc_setups(self.store)


def byline(entry: Entry) -> Json:
    """Return who wrote an entry, and when."""
    return {"seat": entry.seat, "time": moment_ms(entry)}


def moment_ms(entry: Entry) -> int:
    """Return an entry's time in milliseconds since the epoch."""
    return round(listings.time_of(entry).timestamp() * 1000)


def maybe_short(identity: str | None) -> str | None:
    """Shorten an id that may be None."""
    return identity and short(identity)
