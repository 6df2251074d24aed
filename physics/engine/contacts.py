"""The contacts of one run of a body, as the ledger records them and gives them back."""

from collections import Counter
from collections.abc import Mapping, Sequence

from physics.core.encoding import Json
from physics.core.ids import UNKNOWN
from physics.core.scenario import Scenario
from physics.core.state import Entry, Kind
from physics.engine.session import Session
from physics.ledger import append

ENTRIES_SEARCHED = 200
"""Cached contacts are looked for in at most this many of a run's entries."""


class Contacts:
    """The trace of each scenario in one attempt, whether it ran now or is on the record.

    The ledger is the cache of contacts, so a cached contact is always a recorded one.
    """

    def __init__(self, number: int, world_keys: Mapping[str, str], session: Session) -> None:
        """Start attempt `number` with no contacts. `world_keys` has each world's cache key."""
        self.number = number
        """This is the number of the attempt. A click makes two."""
        self.traces: dict[str, str] = {}
        """This maps the id of each scenario to the id of its trace."""
        self.cached = 0
        """This counts the traces that came from the ledger."""
        self.cpu_s = self.wall_s = self.load_s = 0.0
        self.usage: Counter[str] = Counter()
        self.unknown: dict[str, str] = {}
        """This maps the id of each scenario whose contact had no outcome to the reason."""
        self.overran: list[str] = []
        """These scenarios ran out of time, even when they ran alone."""
        self.uncached: set[str] = set()
        """The traces of these other scenarios must not be taken from the ledger later."""
        self.retried: set[str] = set()
        """These scenarios ran again because their worker was lost."""
        self.blobs: set[str] = set()
        self.unenforced: set[str] = set()
        """The kernel did not enforce these limits when the cached contacts ran."""
        self._world_keys = world_keys
        self._session = session
        self._table: str | None = None

    def load_cached(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        """Take the scenarios' traces that the ledger has for a run's key, and return their tables.

        The traces go into `traces`, and a share of their recorded time is counted. None is taken if
        the cache is off, or if its world or the packages that it opened have changed.
        """
        store = self._session.store
        tables: dict[str, dict[str, str]] = {}
        entries = store.entries_about(Kind.CONTACT, run, limit=ENTRIES_SEARCHED)
        for entry in entries if self._session.options.cache else ():
            if entry["attempt"] != self.number or entry["table"] in tables or not scenarios:
                continue
            if not self._session.executor.installed.unchanged_since(entry.fields):
                continue
            rows = tables[entry["table"]] = store.table(entry["table"])
            hits = self._usable_rows(rows, entry.fields, scenarios)
            self.traces.update(hits)
            self.unenforced.update(entry.fields.get("unenforced", ()) if hits else ())
            share = len(hits) / max(1, entry["contacts"])
            self.cpu_s += share * entry["cpu_s"]
            self.wall_s += share * entry["wall_s" if "wall_s" in entry.fields else "cpu_s"]
            self.load_s = max(self.load_s, entry.fields.get("load_s", 0) if hits else 0)
            scenarios = [s for s in scenarios if s.id not in hits] if hits else scenarios
        self.cached = len(self.traces)
        if not scenarios:
            self._table = next((table for table in tables if tables[table] == self.traces), None)
        return tables

    def _usable_rows(
        self, rows: dict[str, str], entry: Json, wanted: Sequence[Scenario]
    ) -> dict[str, str]:
        """Return the rows of an entry's table that are wanted, and whose world is unchanged."""
        keys = self._world_keys
        if stale := {world for world in keys if entry["worlds"].get(world) != keys[world]}:
            wanted = [scenario for scenario in wanted if scenario.frame.world not in stale]
        hits = {s.id: trace for s in wanted if (trace := rows.get(s.id, UNKNOWN)) != UNKNOWN}
        for scenario in entry["uncached"]:
            hits.pop(scenario, None)
        return hits

    def store_table(self, like: "Contacts | None" = None) -> str:
        """Store the table from scenario to trace, on the first call only, and return its id.

        Call it once all contacts are in. If `like` has the same traces, its table is used.
        """
        if self._table is None:
            if like and like.traces == self.traces and not (like.unknown or self.unknown):
                self._table = like.store_table()
            else:
                unknown = dict.fromkeys(self.unknown, UNKNOWN)
                rows = unknown | self.traces if unknown else self.traces
                self._table = self._session.store.put_table(rows)
        return self._table

    def record(self, candidate: str, run: str, ad_hoc: Sequence[Json] = ()) -> None:
        """Add a ledger entry for these contacts, unless there are none or it would be a repeat."""
        if not self.traces and not self.unknown:
            return
        store = self._session.store
        table = self.store_table()
        if self.cached == len(self.traces) and not (self.unknown or self.uncached):
            fields = (candidate, self.number, table, list(ad_hoc))
            keys = ("candidate", "attempt", "table", "ad_hoc")
            earlier = store.entries_about(Kind.CONTACT, run, limit=20)
            if any(tuple(entry[key] for key in keys) == fields for entry in earlier):
                return
        append(Entry(Kind.CONTACT, self.entry_fields(candidate, run, table, ad_hoc)), store=store)

    def entry_fields(self, candidate: str, run: str, table: str, ad_hoc: Sequence[Json]) -> Json:
        """Return the fields of a ledger entry for these contacts, and store their new traces."""
        executor = self._session.executor
        return {
            "candidate": candidate,
            "attempt": self.number,
            "contacts": len(self.traces) + len(self.unknown),
            "cached": self.cached,
            "unknown": len(self.unknown),
            "lost": len(self.retried | self.unknown.keys()),
            "cpu_s": round(self.cpu_s, 6),
            "wall_s": round(self.wall_s, 6),
            "load_s": round(self.load_s, 6),
            **({"usage": dict(sorted(self.usage.items()))} if self.usage else {}),
            "unenforced": sorted(self.unenforced.union(executor.pool.unenforced)),
            "run": run,
            "packages": executor.installed.to_json(),
            "worlds": self._world_keys,
            "table": table,
            "uncached": sorted({*self.overran, *self.uncached}),
            "packs": self._session.traces.flush(),
            "blobs": sorted(self.blobs),
            "ad_hoc": list(ad_hoc),
        }
