"""Reading back the test results of a click.

Commands that run nothing use this module, so it imports little.
"""

from physics.core.state import Entry
from physics.core.storage.store import Store
from physics.core.test_results import Results
from physics.trace import Traces


def results_of(click: Entry, store: Store, run: int = 0) -> Results:
    """Return the test results that a click recorded in one of its runs."""
    return results_in(click.fields.get("samples", [click["table"]])[run], store, Traces(store))


def results_in(table: str, store: Store, traces: Traces) -> Results:
    """Return the test results in a stored table of traces, or empty results if it has none."""
    found = map(traces.find, store.table(table).values())
    return next(filter(None, map(Results.of, found)), Results())


def places_that_vary(click: Entry, store: Store) -> dict[str, tuple[str, int]]:
    """Return the function and position of each case that had another name in the second run."""
    suite, again = (results_of(click, store, run) for run in (0, -1))
    return {name: place for name, place in suite.case_positions.items() if name not in again.tests}
