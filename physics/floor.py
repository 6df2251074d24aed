"""floor: run many contacts at once, reusing known results."""

from collections.abc import Iterator, Sequence

from physics.data.candidate import Candidate
from physics.data.results import Pressed
from physics.data.scenario import Scenario
from physics.data.state import Kind
from physics.engine.claim_cache import ClaimCaches
from physics.engine.recording import record
from physics.engine.schedule import finish
from physics.engine.session import Session
from physics.engine.trial import Trial
from physics.storage.store import Store

RECENT_DELTAS = 100
"""How many of the ledger's latest delta entries say which scenarios should run first."""


def press(
    candidates: Sequence[Candidate],
    scenarios: Sequence[Scenario],
    *,
    session: Session,
    whole: bool = False,
    twice: bool = False,
) -> Iterator[list[Pressed]]:
    """Every candidate's deltas, with its contacts added to the ledger.

    Results come in groups, so that none waits on a candidate that has overrun a budget; usually
    there is one group. `whole` says that these are all the scenarios, so that the teeth of the
    claims can be tried. With `twice`, a candidate that has no delta runs again, in other
    processes and the opposite order. Models and suites, whose runs need not repeat, come last
    and one at a time.
    """
    session.keep_from_derive(candidates)
    order = _killers_first(scenarios, session.store)
    claim_caches = ClaimCaches(scenarios, session)
    alone = [c for c in candidates if c.bundle.model or c.bundle.project]
    waiting = [
        Trial(c, order, claim_caches.of(c.bundle), session, whole=whole, twice=twice)
        for c in candidates
        if c not in alone
    ]
    # Ctrl-C inside `record` leaves a transaction half made, so that one is not an `Interrupted`.
    for group in finish(waiting, session) if waiting else ():
        yield [record(trial, session) for trial in group]
    for candidate in alone:
        if candidate.bundle.model:
            from physics.evaluators.models import press_model as press_alone
        else:
            from physics.evaluators.suites.press import press_suite as press_alone
        claim_cache = claim_caches.of(candidate.bundle)
        yield [press_alone(candidate, order, claim_cache, session, whole=whole, twice=twice)]


def _killers_first(scenarios: Sequence[Scenario], store: Store) -> Sequence[Scenario]:
    """What killed one candidate is likely to kill the next."""
    rank: dict[str, int] = {}
    for entry in store.every(Kind.DELTA, limit=RECENT_DELTAS):
        for delta in entry["first"]:
            rank.setdefault(delta["scenario"], len(rank))
    if not rank:
        return scenarios
    killers = sorted((s for s in scenarios if s.id in rank), key=lambda s: rank[s.id])
    return [*killers, *(scenario for scenario in scenarios if scenario.id not in rank)]
