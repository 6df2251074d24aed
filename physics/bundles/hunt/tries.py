"""Record the many small presses of one shrinking as if they had been a single press."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from physics.core.candidate import Candidate
from physics.core.encoding import Json
from physics.core.ids import UNKNOWN
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.state import Entry, Kind
from physics.engine.session import Session
from physics.floor import press
from physics.ledger import append
from physics.trace import Traces

_SUMMED = ("contacts", "cached", "unknown", "lost", "cpu_s", "wall_s")
_JOINED = ("unenforced", "uncached", "blobs")


class Tries:
    """The presses of one shrinking.

    Their contacts, setups and traces are kept, but not their deltas.

    The find that results has a delta of its own.
    """

    def __init__(self, candidate: Candidate, session: Session) -> None:
        """Start with no presses of this candidate."""
        self.setups: dict[str, Scenario] = {}
        self._candidate = candidate
        self._session = session
        self._entries: dict[int, list[Entry]] = {}
        """The keys are attempt numbers, since a bundle with `samples` makes several attempts."""
        self._rows: dict[int, dict[str, str]] = {}

    def press(self, scenarios: Sequence[Scenario]) -> Pressed:
        """Press some setups and return the outcome, keeping their contacts back for `record`.

        Their traces and blobs are staged, and their deltas never reach the ledger.
        """
        store = self._session.store
        traces: dict[str, bytes] = {}
        blobs: list[bytes] = []
        self.setups.update((scenario.id, scenario) for scenario in scenarios)
        session = replace(self._session, traces=Traces(store), commit=None)
        try:
            with store.provisionally() as entries:
                try:
                    ((pressed,),) = press([self._candidate], scenarios, session=session)
                finally:  # An interrupted press has contacts too.
                    for entry in entries:
                        if entry.kind == Kind.CONTACT:
                            traces |= self._collect(entry, session.traces)
                            blobs += map(store.object, entry["blobs"])
        finally:
            for identity, trace in traces.items():
                self._session.traces.add(identity, trace)
            for blob in blobs:
                store.put_object(blob)
        return pressed

    def record(self) -> None:
        """Add one ledger entry for each attempt, unless all of its contacts were cached."""
        store = self._session.store
        for attempt, entries in sorted(self._entries.items()):
            fields = _merge_entries(entries)
            if fields["cached"] < fields["contacts"]:
                rows = self._rows[attempt]
                setups = store.put_packs(self.setups[key].setup for key in sorted(rows))
                fields["ad_hoc"] = [{**fields["ad_hoc"][0], "setups": setups}]
                fields["packages"] = self._session.executor.installed.to_json()
                fields |= {"table": store.put_table(rows), "packs": self._session.traces.flush()}
                append(Entry(Kind.CONTACT, fields), store=store)

    def _collect(self, entry: Entry, source: Traces) -> dict[str, bytes]:
        """Remember a contact entry, and return its traces."""
        rows = self._session.store.table(entry["table"])
        ids = [trace for trace in rows.values() if trace != UNKNOWN]
        traces = dict(zip(ids, source.encoded(ids), strict=True))
        self._entries.setdefault(entry["attempt"], []).append(entry)
        self._rows.setdefault(entry["attempt"], {}).update(rows)
        return traces


def _merge_entries(entries: Sequence[Entry]) -> Json:
    """Merge the fields of several contact entries, summing counts and joining lists."""
    fields = dict(entries[0].fields)
    fields |= {key: round(sum(entry[key] for entry in entries), 6) for key in _SUMMED}
    fields |= {key: sorted({item for entry in entries for item in entry[key]}) for key in _JOINED}
    if usage := sum((Counter(entry.fields.get("usage", {})) for entry in entries), Counter[str]()):
        fields["usage"] = dict(sorted(usage.items()))
    return fields
