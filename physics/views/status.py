"""Where things stand, and what to run next."""

from physics.claims.terms import unmet
from physics.data.bundle import Bundle
from physics.data.candidate import Candidate
from physics.data.errors import Refusal
from physics.data.ids import short
from physics.data.results import Status
from physics.data.state import Entry, Kind
from physics.inputs.changes import Folder
from physics.inputs.load import bundle_place, load_bundle
from physics.ledger import state_of
from physics.storage.layout import ledger_path
from physics.storage.store import Store
from physics.views.kept import kept_claims


def working_bundle(working: Folder, store: Store) -> tuple[Bundle | None, str | None]:
    """The bundle, or else why it does not load."""
    try:
        return load_bundle(working.applied_to(dict), working.name, index=store.index)[0], None
    except Refusal as refusal:
        return None, str(refusal)


def status(working: Folder, store: Store) -> Status:
    state, scenarios = state_of(store), store.count_scenarios()
    bundle, problem = working_bundle(working, store)
    standing, step = "invalid", "mend the bundle, then: physics click"
    if bundle:
        standing, step = _standing(bundle, working.name, scenarios, store)
    if bundle and not scenarios:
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
        kept=len(kept_claims(store)),
    )


def unmerged_night(store: Store) -> Entry | None:
    """The head's click, if a loop made it and git's own head does not have its record."""
    from physics.storage import history

    head = store.click_of(state_of(store).head)
    if (
        head is None
        or store.commands()[head.file] != "loop"
        or not history.has_a_commit(store.root)
    ):
        return None
    return None if ledger_path(head.file) in history.committed(store.root) else head


def _standing(bundle: Bundle, folder: str, scenarios: int, store: Store) -> tuple[str, str]:
    """How the working bundle stands to the record, and the next step."""
    state = state_of(store)
    candidate = Candidate(bundle, state.head, "", bundle_place(store.root, index=store.index))
    head, last_mint = store.click_of(state.head), store.last_number(Kind.MINT)
    is_head = head is not None and head["bundle"] == bundle.id
    is_current = head and head["scenarios"] == scenarios and head.number > last_mint
    if is_head and is_current and not unmet(candidate, state.live):
        edited = "the project" if bundle.project else f"{folder}/"
        return "clicked", f"edit {edited}, then: physics click"
    for dead in (candidate.id, *([head["candidate"]] if head and is_head else [])):
        if store.about(Kind.DEATH, dead, limit=1):
            return "buried", f"physics show {short(dead)}"
    if is_head:
        return "behind", "physics click"
    if store.has_clicked(bundle.id):
        return "older", "physics checkout head"
    return "changed", "physics click"
