"""Where things stand, and what to run next."""

from physics.bundles.changes import Folder
from physics.bundles.load import load_bundle
from physics.model.candidate import Candidate
from physics.model.errors import Refusal
from physics.model.ids import short
from physics.model.results import Status
from physics.model.state import Kind, State
from physics.storage.store import Store


def status(working: Folder, store: Store, state: State) -> Status:
    distinct = "SELECT count(DISTINCT subject) FROM entries WHERE kind = ?"
    scenarios = store.index.value("SELECT count(*) FROM scenarios")
    standing, problem, step = _standing(working, scenarios, store, state)
    if not scenarios and not problem:
        step = "physics mint --setups setups.jsonl"
    return Status(
        head=state.head,
        scenarios=scenarios,
        graves=store.index.value(distinct, Kind.DEATH),
        residue=store.index.value(distinct, Kind.RESIDUE),
        claims=sorted({term.label for term in state.claims}),
        working=standing,
        problem=problem,
        next=step,
    )


def _standing(
    working: Folder, scenarios: int, store: Store, state: State
) -> tuple[str, str | None, str]:
    try:
        bundle, _ = load_bundle(working.applied_to(dict), working.name, index=store.index)
    except Refusal as refusal:
        return "invalid", str(refusal), "mend the bundle, then: physics click"
    head = store.about(Kind.SHA_TRANSITION, state.head or "", limit=1)
    if head and head[0]["bundle"] == bundle.id and head[0]["scenarios"] == scenarios:
        return "clicked", None, f"edit {working.name}/, then: physics click"
    candidate = Candidate(bundle, state.head, tree="", place="").id
    if store.about(Kind.DEATH, candidate, limit=1):
        return "buried", None, f"physics show {short(candidate)}"
    return "behind" if head and head[0]["bundle"] == bundle.id else "changed", None, "physics click"
