"""Work out how the working bundle stands to the record, and what to run next."""

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.claims.commitments import unmet
from physics.core.ids import short
from physics.core.results import Status
from physics.core.state import Entry, Kind
from physics.core.storage.layout import ledger_path
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store
from physics.engine.waiting_differences import waiting_differences
from physics.inputs.changes import Folder
from physics.inputs.working import working_bundle
from physics.ledger import state_of
from physics.project.kept.versions import kept_claims

STANDINGS_IN_A_PROJECT = {
    "clicked": "The current files are those of the head.",
    "behind": "The current files are those of the head, but the record has changed since.",
    "older": "The current files are those of an older sha, so a click would go back to it.",
    "changed": "The current files have changes that have not clicked yet.",
    "buried": "The current files failed a click, and are in the graveyard.",
    "invalid": "The current files cannot be clicked.",
}
"""This words each standing of the working bundle for someone who has adopted a project."""


def status(working: Folder, store: Store) -> Status:
    """Return the head, the record's size, the working bundle's standing and the next step."""
    state, scenarios = state_of(store), store.count_scenarios()
    bundle, problem = working_bundle(working, store)
    standing, step = "invalid", "fix the problem, then: physics click"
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
        differences=len(waiting_differences(store)) if working.is_a_project else 0,
    )


def unmerged_loop_head(store: Store) -> Entry | None:
    """Return the head's click if a loop made it and its branch is not merged into git's HEAD."""
    from physics.core.storage import history

    head = store.click_of(state_of(store).head)
    if head is None or store.commands()[head.file] != "loop":
        return None
    if not history.has_a_commit(store.root):
        return None
    return None if ledger_path(head.file) in history.committed_ledger_files(store.root) else head


def _standing(bundle: Bundle, folder: str, scenarios: int, store: Store) -> tuple[str, str]:
    """Return the word for how the working bundle stands to the record, and the next step."""
    state = state_of(store)
    candidate = Candidate(bundle, state.head, "", bundle_place(store.root, index=store.index))
    head = store.click_of(state.head)
    last_mint = store.last_number(Kind.MINT)
    is_head = head is not None and head["bundle"] == bundle.id
    is_current = head and head["scenarios"] == scenarios and head.number > last_mint
    if is_head and is_current and not unmet(candidate, state.live):
        edited = "the project" if bundle.project else f"{folder}/"
        return "clicked", f"edit {edited}, then: physics click"
    for dead in (candidate.id, *([head["candidate"]] if head and is_head else [])):
        if store.entries_about(Kind.DEATH, dead, limit=1):
            return "buried", f"physics show {short(dead)}"
    if is_head:
        return "behind", "physics click"
    if store.has_clicked(bundle.id) and not store.recovered:  # A revert went back on purpose.
        return "older", "physics checkout head"
    return "changed", "physics click"
