"""The hunt of a replay, on a seed that no seat could have known."""

from dataclasses import replace

from physics.commands.check import LINEAGE
from physics.commands.hunt.search import hunt, new_seed
from physics.data.results import Breach, Pressed
from physics.data.words import cut
from physics.engine.session import Mode, Session

SETUP_CHARACTERS = 300
NOT_HUNTED = "No fresh setup was drawn, as none has a stored reply. To hunt: physics check --live"


def check_fresh(replayed: Pressed, session: Session) -> tuple[list[Breach], Pressed]:
    """The breaches that fresh setups show, and the replay with its hunt. Nothing is minted."""
    candidate, bundle = replayed.candidate, replayed.candidate.bundle
    if not bundle.fresh or replayed.deltas:
        return [], replayed
    if bundle.samples and session.mode is Mode.OFFLINE:
        return [], replace(replayed, notes=(*replayed.notes, NOT_HUNTED))
    hunted = hunt(candidate, bundle.hunt, new_seed(), bundle.fresh, session)
    setups = {find.setup.id: find.setup.setup.decode(errors="replace") for find in hunted.found}
    repair = f"Freeze what was found, then mend the bundle:\n  physics hunt {hunted.again}"
    breaches = []
    for delta in hunted.deltas:
        setup = cut(setups.get(delta.scenario or "", "any setup"), SETUP_CHARACTERS)
        detail = f"A hunt yields a delta citing {delta.cites or 'no claim'}. On {setup}: "
        breaches.append(Breach(LINEAGE, candidate.place, detail + delta.detail, repair))
    return breaches, replayed.after(hunted)
