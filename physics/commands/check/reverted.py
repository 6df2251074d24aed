"""Work out which deaths a branch's reverts cause, and which were accepted with an earlier one."""

from collections.abc import Sequence
from dataclasses import asdict

from physics.core.candidate import Candidate
from physics.core.claims.deaths import deaths_in
from physics.core.encoding import Json
from physics.core.state import Entry, Kind, commitments_in
from physics.core.storage import history
from physics.core.storage.reverts import reverts_in
from physics.engine.session import Session
from physics.project.reverted import broken_at, broken_in, reverted_among, with_kills


def account_for_reverts(
    candidate: Candidate, recorded: Sequence[Json], since: str | None, session: Session
) -> tuple[Candidate, list[Json]]:
    """Return the candidate with the deaths that reverts cause declared, and the deaths to accept.

    `recorded` are the deaths in the ledger since the revision. Those of claims that a revert had
    already broken there are left out, and those that the branch's own reverts cause are added.
    With no revision, only the reverts of the default branch count. This runs the tests concerned.
    """
    store, live = session.store, session.state.live
    base = history.merge_bases(store.root, since)[0] if since else history.forked_at(store.root)
    if not base:
        return candidate, list(recorded)
    ended = {identity for death in recorded for identity in death["terms"]}
    deaths = store.entries_of_kind(Kind.DEATH) if ended else []
    dead = [c for death in deaths for c in commitments_in(death, "terms") if c.id in ended]
    accepted = {one.claim.id: one for one in broken_at(base, [*live, *dead], session)}
    at_stake = {key: one for key, one in accepted.items() if key not in ended}
    if since:
        earlier = {revert.commit for revert in reverts_in(store.root, base, store.index)}
        own = [revert for revert in store.reverts if revert.commit not in earlier]
        at_stake |= {one.claim.id: one for one in reverted_among(live, own, session)}
    dying = broken_in(candidate, list(at_stake.values()), session)

    entries = []
    for one in dying:
        fields = {"of": "claim", "label": one.claim.label, "why": one.why, "survivors": []}
        entries.append(Entry(Kind.DEATH, fields | {"terms": [asdict(one.claim)]}, one.file))
    every = [*recorded, *deaths_in(entries)]
    to_accept = [death for death in every if not accepted.keys() >= set(death["terms"])]
    return with_kills(candidate, dying) if dying else candidate, to_accept
