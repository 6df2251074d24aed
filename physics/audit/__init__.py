"""`physics check`: the invariants of the stores, asserted without believing any cache."""

COVERAGE = "coverage"
SCENARIOS = "scenarios-append-only"
LINEAGE = "lineage-extend-only"
CLAIMS = "claims-die-whole"
TRACES = "traces-immutable"
RECORDS = "records-append-only"
CONTACTS = "contacts-recorded"


def invariant_for(path: str) -> str:
    """The invariant that is broken when a stored file changes or goes."""
    return {"scenarios": SCENARIOS, "stores": TRACES}.get(path.partition("/")[0], RECORDS)
