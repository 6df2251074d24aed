"""Where things stand, and what to run next."""

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.claims.commitments import unmet
from physics.core.ids import short
from physics.core.results import Status
from physics.core.state import Entry, Kind
from physics.core.storage.layout import ledger_path
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store
from physics.inputs.changes import Folder
from physics.inputs.working import working_bundle
from physics.ledger import state_of
from physics.project.kept.versions import kept_claims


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
        claims=sorted({commitment.label for commitment in state.claims}),
        working=standing,
        problem=problem,
        next=step,
        kept=len(kept_claims(store)),
    )


def unmerged_night(store: Store) -> Entry | None:
    """The head's click, if a loop made it and git's own head does not have its record."""
    from physics.core.storage import history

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
