"""Describe any object of the record as JSON."""

from collections.abc import Sequence

from physics import graveyard, residue
from physics.bundles.play import checkpoints
from physics.carriers import Describing, find_carrier
from physics.compile import compile
from physics.core.bundle import BUILT_IN, Bundle
from physics.core.encoding import Json, decode, plain
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.state import Entry, Kind
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.core.test_results import PASSED, SAYS
from physics.execution.protocol import FAILED
from physics.inputs import lookup
from physics.inputs.lookup import recorded_candidate
from physics.ledger import state_of
from physics.project.kept.versions import kept_claims, kept_versions
from physics.trace import Traces, contacts_of
from physics.views import contacts

_SETTINGS = "carrier entry build budgets needs model samples redact hunt fresh project".split()
_SETTINGS.append("bounds")


def show(name: str, store: Store, *, scenario: str | None = None) -> Json:
    """Describe what an id, `head` or a live claim's name stands for, or its trace on `scenario`."""
    if scenario is not None:
        return _contact(name, scenario, store)
    versions = [claim.value for claim in state_of(store).claims if claim.label == name]
    dead = _dead_tests(store.entries_with(Kind.DEATH, "label", name), store) if "::" in name else {}
    if dead and not versions:
        return {"kind": "claim", "id": name, **dead}
    if versions:
        others = {"others": versions[1:]} if versions[1:] else {}
        kept = kept_versions(name, store)
        return {
            "kind": "claim",
            **versions[0],
            **others,
            **({"kept": kept} if kept else {}),
            **dead,
        }
    if name in BUILT_IN:
        return {"kind": "claim", "id": name, "says": BUILT_IN[name], "built_in": True}
    kind, identity = lookup.resolve(name, lookup.KINDS, store)
    return {"kind": kind, "id": identity, **_describe(kind, identity, store)}


def _describe(kind: str, identity: str, store: Store) -> Json:
    """Return the fields of a stored object, given its kind and its full id."""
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
                bundle = recorded_candidate(candidates[0], store=store).bundle
                shown |= _prompt_of_contact(bundle, delta.scenario, delta.trace, store)
            return {**delta.to_json(), **shown}
        case "trace":
            return Traces(store).find(identity).to_json()
        case "residue":
            entries = store.entries_about(Kind.RESIDUE, identity)
            fields = residue.readable(entries[0]["item"], store)
            item = {"about" if key == "kind" else key: value for key, value in fields.items()}
            return {**item, "count": len(entries), "time": entries[0].time}
        case "play":
            return checkpoints.as_json(checkpoints.entry_for(identity, store), store)
        case "ledger":
            record = store.ledger_file(identity)
            lines = [entry.to_json() for entry in record.entries]
            header = {"command": record.command, "parents": record.parents}
            return {**header, **_dead_tests(record.entries, store), "entries": lines}
    data = store.object(identity)
    text = None if b"\0" in data else data.decode(errors="replace")
    return {"path": store.path_of(identity), "bytes": len(data), "text": text}


def _candidate(identity: str, store: Store) -> Json:
    """Describe a candidate: its origin, its outcome, its settings, its deltas and its diff."""
    candidate = recorded_candidate(identity, store=store)
    hatch = store.latest(Kind.HATCH, identity)
    clicks = store.entries_with(Kind.SHA_TRANSITION, "candidate", identity, limit=1)
    graves = store.entries_about(Kind.DEATH, identity, limit=1)
    deaths = store.entries_with(Kind.DEATH, "candidate", identity) if hatch["kills"] else []
    latest: dict[str | None, Entry] = {}
    for entry in store.entries_about(Kind.DELTA, identity):
        latest.setdefault(entry["cites"], entry)
    return {
        "message": candidate.message,
        "seat": hatch.seat,
        "time": hatch.time,
        "parent": candidate.parent,
        "sha": clicks[0]["sha"] if clicks else None,
        "grave": layout.grave_path(identity, graves[0]["page"]) if graves else None,
        "kills": hatch["kills"],
        **_dead_tests(deaths, store),
        **_bundle(candidate.bundle, store),
        "deltas": [delta for entry in latest.values() for delta in entry["first"]],
        "diff": graveyard.diff_from_parent(candidate, store=store),
    }


def _dead_tests(entries: Sequence[Entry], store: Store) -> dict[str, Json]:
    """Return the deaths of tests among some entries under `dead_tests`, if there are any."""
    if not any(entry.kind == Kind.DEATH for entry in entries):
        return {}
    from physics.views.deaths import explain_deaths

    dead = explain_deaths(entries, store)
    return {"dead_tests": dead} if dead else {}


def _bundle(bundle: Bundle, store: Store) -> Json:
    """Return a bundle's settings and claims. A project's claims are the tests that last passed."""
    settings = {key: value for key, value in plain(bundle).items() if key in _SETTINGS}
    claims = {claim.id: claim.says for claim in bundle.claims}
    claims |= dict.fromkeys(contacts.last_results(bundle, store).having(PASSED), SAYS)
    return {**settings, "claims": claims, **_prompt_of_bundle(bundle)}


def _contact(name: str, scenario: str, store: Store) -> Json:
    """Describe the trace that a sha or a candidate gave on a scenario."""
    candidate = lookup.candidate_for(name, store)
    _, subject = lookup.resolve(scenario, ["scenario", "setup"], store)
    if not (recorded := contacts_of([candidate.id], subject, store=store)):
        again = f"physics press {short(candidate.id)} --scenario {short(subject)}"
        raise Refusal(f"{name} has not met {short(subject)}.", f"To press it: {again}")
    trace = recorded[0].trace
    where = {"kind": "trace", "id": trace, "candidate": candidate.id, "scenario": subject}
    prompt = _prompt_of_contact(candidate.bundle, subject, trace, store)
    return {**where, **Traces(store).find(trace).to_json(), **prompt}


def _prompt_of_bundle(bundle: Bundle) -> dict[str, Json]:
    """Return what a model's carrier can say of a bundle, such as its prompt."""
    if not bundle.model or not isinstance(carrier := find_carrier(bundle.carrier), Describing):
        return {}
    return carrier.describe(compile(bundle, carrier), None, None)


def _prompt_of_contact(bundle: Bundle, subject: str, trace: str, store: Store) -> dict[str, Json]:
    """Return what a model's carrier can say of one contact, such as the exact prompt sent."""
    if not bundle.model or not isinstance(carrier := find_carrier(bundle.carrier), Describing):
        return {}
    from physics.bundles.worlds import Fixtures
    from physics.engine.session import open_session

    subjects = [lookup.subject_for(subject, store)]
    with open_session(store) as session:
        fixtures = Fixtures(bundle, subjects, session)
        (given,) = fixtures.given(subjects)
    if given == FAILED or fixtures.stepped:  # A stepped world's trace does not say what was sent.
        return {}
    return carrier.describe(compile(bundle, carrier), decode(given), Traces(store).find(trace))
