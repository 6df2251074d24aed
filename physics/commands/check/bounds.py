"""Holding a branch to the bounds of an earlier revision, whatever its own clicks say of them."""

from collections.abc import Collection
from dataclasses import replace

from physics.data.bounds import Bound
from physics.data.state import Kind
from physics.engine.session import Base, Session
from physics.evaluators.suites.revisions import project_at
from physics.ledger import fold
from physics.storage import layout


def against(stored: Collection[str], session: Session) -> Session:
    """A session in which the bounds that were live then still are, unless a death names them."""
    store, state = session.store, session.state
    if not any(Bound.of(term.value) for term in state.live):
        return session
    entries = [*store.every(Kind.SHA_TRANSITION), *store.every(Kind.DEATH)]
    old = [entry for entry in entries if layout.ledger_path(entry.file) in stored]
    new = [entry for entry in entries if layout.ledger_path(entry.file) not in stored]
    dead = {entry["label"] for entry in new if entry.fields.get("of") == "claim"}
    then, now = fold(old), {term.id for term in state.live}
    bounds = [term for term in then.live if Bound.of(term.value)]
    ended = [term for term in bounds if term.id not in now and term.label not in dead]
    store.state = replace(state, live=(*state.live, *ended))
    if not (head := store.click_of(then.head)):
        return session
    commit = session.revision.commit if session.revision else None
    bundle = project_at(commit, session) if commit else store.bundle(head["bundle"])
    return replace(session, base=Base(bundle, frozenset(term.id for term in bounds)))
