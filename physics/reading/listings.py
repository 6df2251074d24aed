"""The ledger and the graveyard, filtered."""

from collections.abc import Sequence

from physics import graveyard
from physics.model.encoding import Json
from physics.model.errors import Refusal
from physics.model.state import Entry, Kind
from physics.model.words import nearest
from physics.storage import layout
from physics.storage.store import Store


def log(store: Store, *, kinds: Sequence[str], claim: str | None, limit: int | None) -> list[Entry]:
    """Entries, the newest first: each comes before all its ancestors."""
    for kind in kinds:
        if kind not in tuple(Kind):
            raise Refusal(f"There is no kind of entry {kind!r}.", nearest(kind, map(str, Kind)))
    entries = [entry for kind in set(kinds or Kind) for entry in store.every(kind)]
    entries.sort(key=lambda entry: (entry.depth, entry.time, entry.file, entry.line), reverse=True)
    return [entry for entry in entries if claim is None or claim in _claims_in(entry)][:limit]


def _claims_in(entry: Entry) -> list[str | None]:
    fields = entry.fields
    cites = fields.get("cites")
    born = [term["label"] for term in fields.get("births", ())]
    return [*(cites if isinstance(cites, list) else [cites]), fields.get("label"), *born]


def graves(store: Store, *, claim: str | None, limit: int | None) -> list[Json]:
    entries = sorted(graveyard.graves(store), key=lambda e: (e.depth, e.time), reverse=True)
    return [
        {
            **{
                key: entry.fields.get(key)
                for key in ("candidate", "message", "parent", "delta_count")
            },
            "cites": entry["cites"],
            "path": layout.grave_path(entry["candidate"], entry["page"]),
            "time": entry.time,
            "seat": entry.seat,
        }
        for entry in entries
        if claim is None or claim in entry["cites"]
    ][:limit]
