"""What each id leads to, gathered the most wanted first until the page is full."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import lru_cache

from physics import residue
from physics.core.delta import Delta
from physics.core.encoding import Json, decode
from physics.core.ids import short
from physics.core.state import Entry, Kind
from physics.core.trace import PNG, Trace
from physics.core.words import cut
from physics.graveyard import diff_between
from physics.inputs import lookup
from physics.trace import Traces
from physics.views.deltas import Open
from physics.views.report import timeline
from physics.views.report.claims import Claims
from physics.views.report.record import Record, byline, maybe_short
from physics.views.report.wording import VALUE_CHARACTERS, fields_text

ROOM_BYTES = 64 << 20
"""For diffs, deltas, setups, traces and images, before compression."""

READ_FOR_A_BYTE = 8
"""Reading this much of a trace uses up a byte of room, so that huge traces bound the time too."""

TEXT_CHARACTERS = 30_000
"""Of one diff, message or detail."""

IMAGE_BYTES = 1 << 20
MENTIONS = 12
"""Of the candidates that share a delta, or the deltas on a scenario."""


class Things:
    def __init__(self, record: Record, claims: Claims) -> None:
        self.by_id: dict[str, Json] = {}
        """By short id. What is not here, the page sends its reader to `physics show` for."""
        self._record, self._claims, self._store = record, claims, record.store
        self._room = ROOM_BYTES
        self._traces = Traces(record.store)
        self._tree = lru_cache(16)(record.store.tree)
        self._shas = {click["candidate"]: click["sha"] for click in record.clicks}
        self._blobs = {blob for entry in record.every(Kind.CONTACT) for blob in entry["blobs"]}
        self._deltas: dict[str, dict[str | None, Entry]] = {}
        self._faults: dict[str | None, set[int]] = {}
        for entry in record.every(Kind.DELTA):
            self._deltas.setdefault(entry["candidate"], {})[entry["cites"]] = entry
            self._note_faults(map(Delta.from_json, entry["first"]))

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def gather(self, deltas: list[Open], scenarios: Iterable[str], graves: Iterable[str]) -> None:
        """Add these, which the page opens on, and then all that its ledger mentions."""
        self._note_faults(each.delta for each in deltas)
        for each in deltas:
            self._delta(each.delta, each.candidate)
        for scenario in scenarios:
            self._scenario(scenario)
        for grave in graves:
            self._candidate(grave)
        for entry in reversed(self._record.new):
            self._candidate(entry.fields.get("candidate"))
            if entry.kind in (Kind.HATCH, Kind.SHA_TRANSITION, Kind.DEATH):
                self._sha(entry.fields.get("sha"))
                self._sha(entry.fields.get("parent"))
            elif entry.kind == Kind.DELTA:
                self._deltas_of(entry)
        self._sha(self._record.state.head)
        for mint in self._record.newest(self._record.every(Kind.MINT)):
            self._minted(mint.fields.get("delta"))
        for item in residue.items(self._store):
            if item["id"] in self._record.residue and self._wants(item["id"]):
                thing = {"about": item["kind"], "text": residue_text(item), "count": item["count"]}
                self._add("residue", item["id"], thing)

    def _note_faults(self, deltas: Iterable[Delta]) -> None:
        for delta in deltas:
            if delta.event is not None:
                self._faults.setdefault(delta.trace, set()).add(delta.event)

    def _wants(self, identity: str | None) -> bool:
        return bool(identity) and not self.is_full and maybe_short(identity) not in self.by_id

    def _add(self, kind: str, identity: str, thing: Json) -> None:
        self.by_id[short(identity)] = {"kind": kind, **thing}
        self._room -= len(repr(thing))

    def _sha(self, sha: str | None) -> None:
        if click := self._record.shas.get(sha):
            facts = {"candidate": short(click["candidate"]), "scenarios": click["scenarios"]}
            self.by_id[short(click["sha"])] = {"kind": "sha", **facts, **byline(click)}
            self._candidate(click["candidate"])

    def _candidate(self, identity: str | None) -> None:
        """However full the page is, it says what each candidate was and which claims objected."""
        hatch = self._record.hatches.get(identity)
        if not identity or not hatch or short(identity) in self.by_id:
            return
        grave = self._record.graves.get(identity)
        self.by_id[short(identity)] = thing = {
            "kind": "candidate",
            "message": cut(hatch["message"], VALUE_CHARACTERS),
            "parent": maybe_short(hatch["parent"]),
            "sha": maybe_short(self._shas.get(identity)),
            "buried": grave is not None,
            "kills": hatch["kills"],
            "deltas": list(map(self._deltas_of, self._deltas.get(identity, {}).values())),
            **byline(grave or hatch),
        }
        if not self.is_full:
            thing["diff"] = cut(self._diff(hatch), TEXT_CHARACTERS)
            self._room -= len(thing["diff"])

    def _diff(self, hatch: Entry) -> str:
        parent = self._record.shas.get(hatch["parent"])
        before, after = self._tree(parent["tree"]) if parent else {}, self._tree(hatch["tree"])
        return diff_between(before, after, store=self._store)

    def _deltas_of(self, entry: Entry) -> Json:
        for delta in entry["first"]:
            if self._wants(delta["id"]):
                self._delta(Delta.from_json(delta), entry["candidate"])
            self._mention(delta["id"], "candidates", entry["candidate"])
        return {
            "cites": entry["cites"],
            "says": self._claims.says(entry["cites"], entry["claim"], entry["candidate"]),
            "count": entry["count"],
            "first": [short(delta["id"]) for delta in entry["first"]],
        }

    def _mention(self, identity: str | None, field: str, other: str) -> None:
        if identity and (thing := self.by_id.get(short(identity))):
            mentions = thing.setdefault(field, [])
            if len(mentions) < MENTIONS and short(other) not in mentions:
                mentions.append(short(other))

    def _minted(self, identity: str | None) -> None:
        if identity and self._wants(identity):
            delta, candidates = lookup.delta_for(identity, self._store)
            self._note_faults([delta])
            self._delta(delta, candidates[0])

    def _delta(self, delta: Delta, candidate: str | None = None) -> None:
        identity = delta.id
        thing = {
            "cites": delta.cites,
            "says": self._claims.says(delta.cites, delta.claim, candidate),
            "class": delta.cls,
            "detail": cut(delta.detail, TEXT_CHARACTERS),
            "printed": cut(delta.printed, TEXT_CHARACTERS),
            "scenario": maybe_short(delta.scenario),
            "trace": maybe_short(delta.trace),
            "event": delta.event,
        }
        self._add("delta", identity, thing)
        self._scenario(delta.scenario)
        self._mention(delta.scenario, "deltas", identity)
        self._trace(delta.trace)

    def _scenario(self, identity: str | None) -> None:
        if identity and self._wants(identity) and (subject := self._record.subject(identity)):
            thing = {
                "setup": fields_text(decode(subject.setup)),
                "class": subject.labels[0].cls,
                "tags": subject.tags,
                "selectors": self._claims.selectors_of(subject),
                **subject.frame.to_json(),
            }
            self._add("scenario" if subject.minted else "setup", identity, thing)

    def _trace(self, identity: str | None) -> None:
        if not (identity and self._wants(identity)):
            return
        (data,) = self._traces.encoded([identity])
        self._room -= len(data) // READ_FOR_A_BYTE
        thing = timeline.excerpt(Trace.decode(data), self._faults.get(identity, ()))
        for event in thing["events"]:
            if (blob := event.pop("blob", None)) in self._blobs:
                event["blob"] = short(blob)
                self._blob(blob)
        self._add("trace", identity, thing)

    def _blob(self, identity: str) -> None:
        if self._wants(identity):
            data = self._store.object(identity)
            is_image = data.startswith(PNG) and len(data) <= IMAGE_BYTES
            png = b64encode(data).decode() if is_image else None
            self._add("blob", identity, {"bytes": len(data), "png": png})


def residue_text(item: Mapping[str, Json]) -> str:
    return cut(item["text"], TEXT_CHARACTERS) if "text" in item else fields_text(item["setup"])
