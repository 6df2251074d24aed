"""Where things stand, and what to run next."""

from physics.claims.terms import unmet
from physics.data.candidate import Candidate
from physics.data.errors import Refusal
from physics.data.ids import short
from physics.data.results import Status
from physics.data.state import Kind, State
from physics.inputs.changes import Folder
from physics.inputs.load import bundle_place, load_bundle
from physics.storage.store import Store


def status(working: Folder, store: Store, state: State) -> Status:
    scenarios = store.count_scenarios()
    standing, problem, step = _standing(working, scenarios, store, state)
    if not scenarios and not problem:
        starter = (store.root / "setups.jsonl").exists()
        step = f"physics mint --setups {'setups.jsonl' if starter else 'FILE'}"
    return Status(
        head=state.head,
        scenarios=scenarios,
        graves=store.count_subjects(Kind.DEATH),
        residue=store.count_subjects(Kind.RESIDUE),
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
    candidate = Candidate(bundle, state.head, "", bundle_place(store.root, index=store.index))
    head, last_mint = store.click_of(state.head), store.last_number(Kind.MINT)
    is_head = head is not None and head["bundle"] == bundle.id
    is_current = head and head["scenarios"] == scenarios and head.number > last_mint
    if is_head and is_current and not unmet(candidate, state.live):
        edited = "the project" if bundle.project else f"{working.name}/"
        return "clicked", None, f"edit {edited}, then: physics click"
    for dead in (candidate.id, *([head["candidate"]] if head and is_head else [])):
        if store.about(Kind.DEATH, dead, limit=1):
            return "buried", None, f"physics show {short(dead)}"
    if is_head:
        return "behind", None, "physics click"
    if store.has_clicked(bundle.id):
        return "older", None, "physics checkout head"
    return "changed", None, "physics click"
