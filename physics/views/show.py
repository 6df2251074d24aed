"""Any object of the record, as JSON."""

from physics import graveyard
from physics.bundles.play import checkpoints
from physics.core.bundle import BUILT_IN, Bundle
from physics.core.encoding import Json, plain
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.state import Entry, Kind
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.core.test_results import PASSED, SAYS
from physics.inputs import lookup
from physics.inputs.lookup import hatched
from physics.ledger import state_of
from physics.project.kept.versions import kept_claims, kept_versions
from physics.trace import Traces, contacts_of
from physics.views import contacts, prompts

_SETTINGS = "carrier entry build budgets needs model samples redact hunt fresh project".split()
_SETTINGS += ["bounds"]


def show(name: str, store: Store, *, scenario: str | None = None) -> Json:
    """What an id, `head` or a live claim's name stands for. With `scenario`: that contact."""
    if scenario is not None:
        return _contact(name, scenario, store)
    if versions := [
        commitment.value for commitment in state_of(store).claims if commitment.label == name
    ]:
        others = {"others": versions[1:]} if versions[1:] else {}
        left = kept_versions(name, store)
        return {"kind": "claim", **versions[0], **others, **({"kept": left} if left else {})}
    if name in BUILT_IN:
        return {"kind": "claim", "id": name, "says": BUILT_IN[name], "built_in": True}
    kind, identity = lookup.resolve(name, lookup.KINDS, store)
    return {"kind": kind, "id": identity, **_about(kind, identity, store)}


def _about(kind: str, identity: str, store: Store) -> Json:
    match kind:
        case "sha":
            click = store.latest(Kind.SHA_TRANSITION, identity)
            facts = {key: click[key] for key in ("parent", "candidate", "scenarios")}
            about = _candidate(click["candidate"], store)
            del about["deltas"], about["grave"], about["sha"]
            if identity == state_of(store).head and (kept := kept_claims(store)):
                about["kept"] = sorted({commitment.label for commitment in kept})
            return {"head": identity == state_of(store).head, **about, **facts, "time": click.time}
        case "candidate":
            return _candidate(identity, store)
        case "scenario" | "setup":
            return lookup.subject_for(identity, store).to_json()
        case "delta":
            delta, candidates = lookup.delta_for(identity, store)
            subject = delta.scenario and lookup.subject_for(delta.scenario, store).to_json()
            shown = {"setup": subject and subject["setup"], "candidates": candidates}
            if delta.scenario and delta.trace:
                bundle = hatched(candidates[0], store=store).bundle
                shown |= prompts.of_contact(bundle, delta.scenario, delta.trace, store)
            return {**delta.to_json(), **shown}
        case "trace":
            return Traces(store).find(identity).to_json()
        case "residue":
            entries = store.about(Kind.RESIDUE, identity)
            item = {"about" if key == "kind" else key: v for key, v in entries[0]["item"].items()}
            return {**item, "count": len(entries), "time": entries[0].time}
        case "play":
            return checkpoints.shown(checkpoints.entry_for(identity, store), store)
        case "ledger":
            record = store.ledger_file(identity)
            lines = [entry.to_json() for entry in record.entries]
            return {"command": record.command, "parents": record.parents, "entries": lines}
    data = store.object(identity)
    text = None if b"\0" in data else data.decode(errors="replace")
    return {"path": layout.object_path(identity), "bytes": len(data), "text": text}


def _candidate(identity: str, store: Store) -> Json:
    candidate = hatched(identity, store=store)
    hatch = store.latest(Kind.HATCH, identity)
    clicks = store.having(Kind.SHA_TRANSITION, "candidate", identity, limit=1)
    graves = store.about(Kind.DEATH, identity, limit=1)
    latest: dict[str | None, Entry] = {}
    for entry in store.about(Kind.DELTA, identity):
        latest.setdefault(entry["cites"], entry)
    return {
        "message": candidate.message,
        "seat": hatch.seat,
        "time": hatch.time,
        "parent": candidate.parent,
        "sha": clicks[0]["sha"] if clicks else None,
        "grave": layout.grave_path(identity, graves[0]["page"]) if graves else None,
        "kills": hatch["kills"],
        **_bundle(candidate.bundle, store),
        "deltas": [delta for entry in latest.values() for delta in entry["first"]],
        "diff": graveyard.diff_from_parent(candidate, store=store),
    }


def _bundle(bundle: Bundle, store: Store) -> Json:
    settings = {key: value for key, value in plain(bundle).items() if key in _SETTINGS}
    claims = {claim.id: claim.says for claim in bundle.claims}
    claims |= dict.fromkeys(contacts.last_results(bundle, store).having(PASSED), SAYS)
    return {**settings, "claims": claims, **prompts.of_bundle(bundle)}


def _contact(name: str, scenario: str, store: Store) -> Json:
    candidate = lookup.candidate_for(name, store)
    _, subject = lookup.resolve(scenario, ["scenario", "setup"], store)
    if not (met := contacts_of([candidate.id], subject, store=store)):
        again = f"physics press {short(candidate.id)} --scenario {short(subject)}"
        raise Refusal(f"{name} has not met {short(subject)}.", f"To press it: {again}")
    trace = met[0].trace
    where = {"kind": "trace", "id": trace, "candidate": candidate.id, "scenario": subject}
    asked = prompts.of_contact(candidate.bundle, subject, trace, store)
    return {**where, **Traces(store).find(trace).to_json(), **asked}
