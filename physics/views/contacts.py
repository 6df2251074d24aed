"""Look up what a bundle last did when it ran, whichever candidates carried it."""

from collections.abc import Collection

from physics.core.bundle import Bundle
from physics.core.encoding import encode
from physics.core.ids import UNKNOWN
from physics.core.scenario import Frame
from physics.core.storage.store import Store
from physics.core.test_results import SUITE, Results
from physics.trace import Traces


def last_traces(bundle: str, subjects: Collection[str], store: Store) -> dict[str, str]:
    """Return the trace that a bundle last gave on each of the subjects that it has run on."""
    traces: dict[str, str] = {}
    for table in dict.fromkeys(entry["table"] for entry in store.contacts_of_bundle(bundle)):
        if len(traces) == len(subjects):
            break
        rows = store.table(table)
        traces = {s: rows[s] for s in subjects if rows.get(s, UNKNOWN) != UNKNOWN} | traces
    return traces


def last_results(bundle: Bundle, store: Store) -> Results:
    """Return the last results of an adopted project's tests. They are empty for other bundles."""
    suite = Frame().ids([encode(SUITE)]) if bundle.project else []
    traces = map(Traces(store).find, last_traces(bundle.id, suite, store).values())
    return next(filter(None, map(Results.of, traces)), Results())
