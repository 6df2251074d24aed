"""Gather the details that each id in the report links to, most useful first, until it is full."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import lru_cache

from physics import residue
from physics.core.delta import Delta
from physics.core.encoding import Json, decode
from physics.core.ids import short
from physics.core.state import Entry, Kind
from physics.core.storage.stored_differences import DIFFERENCE
from physics.core.trace import PNG, Trace
from physics.core.words import truncate
from physics.graveyard import diff_between
from physics.inputs import lookup
from physics.trace import Traces
from physics.views.deltas import OpenDelta
from physics.views.report import timeline
from physics.views.report.claims import Claims
from physics.views.report.record import Record, byline, maybe_short
from physics.views.report.wording import VALUE_CHARACTERS, fields_text

ROOM_BYTES = 64 << 20
"""The page has this much room for diffs, deltas, setups, traces and images, before compression."""

READ_FOR_A_BYTE = 8
"""Reading this much of a trace uses up a byte of room, so that huge traces bound the time too."""

TEXT_CHARACTERS = 30_000
"""One diff, message or detail is cut to this length."""

IMAGE_BYTES = 1 << 20
MENTIONS = 12
"""A delta names this many of its candidates, and a scenario this many of its deltas."""


class Details:
    """The details of the shas, candidates, deltas, scenarios and traces that the page mentions."""

    def __init__(self, record: Record, claims: Claims) -> None:
        """Index the record's shas, blobs and deltas. `by_id` stays empty until `gather`."""
        self.by_id: dict[str, Json] = {}
        """These are the details by short id. For any other id, the page suggests `physics show`."""
        self._record = record
        self._claims = claims
        self._store = record.store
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
        """Return whether the page has no room left."""
        return self._room <= 0

    def gather(
        self, deltas: list[OpenDelta], scenarios: Iterable[str], graves: Iterable[str]
    ) -> None:
        """Add the given items, which the page opens on, and then all that its ledger mentions."""
        self._note_faults(found.delta for found in deltas)
        for found in deltas:
            self._add_delta(found.delta, found.candidate)
        for scenario in scenarios:
            self._add_scenario(scenario)
        for grave in graves:
            self._add_candidate(grave)
        for entry in reversed(self._record.new):
            self._add_candidate(entry.fields.get("candidate"))
            if entry.kind in (Kind.HATCH, Kind.SHA_TRANSITION, Kind.DEATH):
                self._add_sha(entry.fields.get("sha"))
                self._add_sha(entry.fields.get("parent"))
            elif entry.kind == Kind.DELTA:
                self._add_deltas_of(entry)
        self._add_sha(self._record.state.head)
        for mint in self._record.newest(self._record.every(Kind.MINT)):
            self._add_minted_delta(mint.fields.get("delta"))
        for item in residue.items(self._store):
            if item["id"] in self._record.residue and self._should_add(item["id"]):
                detail = {"about": item["kind"], "text": residue_text(item), "count": item["count"]}
                if item["kind"] == DIFFERENCE:
                    sides = f"  before  {item['before']}\n  after   {item['after']}"
                    detail["text"] = f"# {item['path']}:{item['line']}\n{item['code']}\n{sides}"
                self._add("residue", item["id"], detail)

    def _note_faults(self, deltas: Iterable[Delta]) -> None:
        """Note the events that deltas point at, so that the excerpt of a trace includes them."""
        for delta in deltas:
            if delta.event is not None:
                self._faults.setdefault(delta.trace, set()).add(delta.event)

    def _should_add(self, identity: str | None) -> bool:
        """Return whether an id is not on the page yet, and there is room for it."""
        return bool(identity) and not self.is_full and maybe_short(identity) not in self.by_id

    def _add(self, kind: str, identity: str, detail: Json) -> None:
        """Store the details of an id, and count them against the page's room."""
        self.by_id[short(identity)] = {"kind": kind, **detail}
        self._room -= len(repr(detail))

    def _add_sha(self, sha: str | None) -> None:
        """Add a sha and its candidate."""
        if click := self._record.shas.get(sha):
            facts = {"candidate": short(click["candidate"]), "scenarios": click["scenarios"]}
            self.by_id[short(click["sha"])] = {"kind": "sha", **facts, **byline(click)}
            self._add_candidate(click["candidate"])

    def _add_candidate(self, identity: str | None) -> None:
        """Add a candidate and the claims that objected to it, with its diff if there is room."""
        hatch = self._record.hatches.get(identity)
        if not identity or not hatch or short(identity) in self.by_id:
            return
        grave = self._record.graves.get(identity)
        self.by_id[short(identity)] = detail = {
            "kind": "candidate",
            "message": truncate(hatch["message"], VALUE_CHARACTERS),
            "parent": maybe_short(hatch["parent"]),
            "sha": maybe_short(self._shas.get(identity)),
            "buried": grave is not None,
            "kills": hatch["kills"],
            "deltas": list(map(self._add_deltas_of, self._deltas.get(identity, {}).values())),
            **byline(grave or hatch),
        }
        if not self.is_full:
            detail["diff"] = truncate(self._diff(hatch), TEXT_CHARACTERS)
            self._room -= len(detail["diff"])

    def _diff(self, hatch: Entry) -> str:
        """Return the diff of a candidate from its parent."""
        parent = self._record.shas.get(hatch["parent"])
        before = self._tree(parent["tree"]) if parent else {}
        after = self._tree(hatch["tree"])
        return diff_between(before, after, store=self._store)

    def _add_deltas_of(self, entry: Entry) -> Json:
        """Add the first deltas of a `delta` entry, and return the entry's summary."""
        for delta in entry["first"]:
            if self._should_add(delta["id"]):
                self._add_delta(Delta.from_json(delta), entry["candidate"])
            self._mention(delta["id"], "candidates", entry["candidate"])
        return {
            "cites": entry["cites"],
            "says": self._claims.says(entry["cites"], entry["claim"], entry["candidate"]),
            "count": entry["count"],
            "first": [short(delta["id"]) for delta in entry["first"]],
        }

    def _mention(self, identity: str | None, field: str, other: str) -> None:
        """Link the details of one id to another id, under `field`."""
        if identity and (detail := self.by_id.get(short(identity))):
            mentions = detail.setdefault(field, [])
            if len(mentions) < MENTIONS and short(other) not in mentions:
                mentions.append(short(other))

    def _add_minted_delta(self, identity: str | None) -> None:
        """Add the delta from which a scenario was minted, if there is one."""
        if identity and self._should_add(identity):
            delta, candidates = lookup.delta_for(identity, self._store)
            self._note_faults([delta])
            self._add_delta(delta, candidates[0])

    def _add_delta(self, delta: Delta, candidate: str | None = None) -> None:
        """Add a delta, with its scenario and its trace."""
        identity = delta.id
        detail = {
            "cites": delta.cites,
            "says": self._claims.says(delta.cites, delta.claim, candidate),
            "class": delta.cls,
            "detail": truncate(delta.detail, TEXT_CHARACTERS),
            "printed": truncate(delta.printed, TEXT_CHARACTERS),
            "scenario": maybe_short(delta.scenario),
            "trace": maybe_short(delta.trace),
            "event": delta.event,
        }
        self._add("delta", identity, detail)
        self._add_scenario(delta.scenario)
        self._mention(delta.scenario, "deltas", identity)
        self._add_trace(delta.trace)

    def _add_scenario(self, identity: str | None) -> None:
        """Add a scenario or an ad-hoc setup."""
        if identity and self._should_add(identity) and (subject := self._record.subject(identity)):
            detail = {
                "setup": fields_text(decode(subject.setup)),
                "class": subject.labels[0].cls,
                "tags": subject.tags,
                "selectors": self._claims.selectors_of(subject),
                **subject.frame.to_json(),
            }
            self._add("scenario" if subject.minted else "setup", identity, detail)

    def _add_trace(self, identity: str | None) -> None:
        """Add an excerpt of a trace, with its blobs."""
        if not (identity and self._should_add(identity)):
            return
        (data,) = self._traces.encoded([identity])
        self._room -= len(data) // READ_FOR_A_BYTE
        detail = timeline.excerpt(Trace.decode(data), self._faults.get(identity, ()))
        for event in detail["events"]:
            if (blob := event.pop("blob", None)) in self._blobs:
                event["blob"] = short(blob)
                self._add_blob(blob)
        self._add("trace", identity, detail)

    def _add_blob(self, identity: str) -> None:
        """Add a blob's size, and its content if it is a small enough image."""
        if self._should_add(identity):
            data = self._store.object(identity)
            is_image = data.startswith(PNG) and len(data) <= IMAGE_BYTES
            png = b64encode(data).decode() if is_image else None
            self._add("blob", identity, {"bytes": len(data), "png": png})


def residue_text(item: Mapping[str, Json]) -> str:
    """Return the text of an item of residue, or its setup written out."""
    return truncate(item["text"], TEXT_CHARACTERS) if "text" in item else fields_text(item["setup"])
