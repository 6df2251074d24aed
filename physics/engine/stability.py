"""Check that a body gives the same trace twice, by comparing one run with another."""

from collections.abc import Mapping

from physics.core.bundle import BUDGETS, COMPLETES
from physics.core.claims.explain import difference
from physics.core.delta import Delta, Departure
from physics.core.ids import UNKNOWN
from physics.core.state import Kind
from physics.core.trace import End
from physics.engine.attempt import Attempt
from physics.engine.session import Session

MOST_DIFFERENCES = 20
EARLIER_RUNS = 5


def differences(
    first: Mapping[str, str], second: Mapping[str, str], session: Session
) -> list[Delta]:
    """Return deltas for the first few scenarios that two runs both have, with different traces.

    A trace that overran in the second run gives a `budgets` delta, and one that overran only in the
    first gives none.
    """
    keys = [k for k, trace in second.items() if first.get(k, UNKNOWN) not in (trace, UNKNOWN)]
    deltas = []
    for key in sorted(keys)[:MOST_DIFFERENCES]:
        one, other = session.traces.find(first[key]), session.traces.find(second[key])
        if other.ending.kind == End.OVERRAN:  # A body that is near a budget is not unstable.
            deltas.append(Delta(BUDGETS, End.OVERRAN, str(other.ending), None, key, second[key]))
        elif one.ending.kind != End.OVERRAN:
            lines = difference(one.to_json(), other.to_json(), ("first", "second"))
            detail = "\n  ".join(
                ["two runs gave different traces, so this body can never click", *lines]
            )
            deltas.append(Delta(COMPLETES, Departure.UNSTABLE, detail, None, key, second[key]))
    return deltas


def differences_from_ledger(
    attempt: Attempt, run: str, worlds: Mapping[str, str], session: Session
) -> list[Delta]:
    """Return deltas where fresh contacts differ from recorded ones of the same run and worlds.

    Without this check, a body that is wrong by chance could be pressed afresh until it was lucky.
    """
    tables = {attempt.store_table()}
    for entry in session.store.entries_about(Kind.CONTACT, run, limit=EARLIER_RUNS):
        if entry["table"] in tables or entry["worlds"] != worlds:
            continue
        if not session.executor.installed.unchanged_since(entry.fields):
            continue
        tables.add(entry["table"])
        found = differences(session.store.table(entry["table"]), attempt.traces, session)
        if unstable := [delta for delta in found if delta.cls == Departure.UNSTABLE]:
            return unstable
    return []
