"""The names of the spec's invariants, which each breach cites."""

COVERAGE = "coverage"
SCENARIOS = "scenarios-append-only"
LINEAGE = "lineage-extend-only"
CLAIMS = "claims-die-whole"
TRACES = "traces-immutable"
RECORDS = "records-append-only"
CONTACTS = "contacts-recorded"
