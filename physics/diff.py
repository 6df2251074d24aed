"""diff: hold a trace against claims and derive."""

from physics.core.bundle import BUDGETS, COMPLETES, Names
from physics.core.claims.measures import Measure, Measures, TestClaim
from physics.core.delta import Delta, Departure
from physics.core.encoding import Json
from physics.core.trace import End, Trace
from physics.execution.inside import describe, steady


def diff(
    trace: Trace, bundle: Measures, *, setup: Json, given: Json, expected: Json = None
) -> list[Delta]:
    """Every way in which the trace departs from the claims that are held against it.

    Each claim is asked, whatever the others say. One that raises has not held.
    """
    deltas = []
    for measure in bundle.claims:
        try:
            if objection := measure.objection(trace, setup, given, expected):
                detail = objection.explain()
                deltas.append(cite(measure, Departure.CONTRADICTION, detail, objection.event))
        except BaseException as error:
            detail = f"{measure.show(trace, setup, given)}\n  raised {describe(error)}"
            deltas.append(cite(measure, Departure.CLAIM_FAILED, detail))
    if bundle.built_in:
        if trace.ending.kind != End.RETURNED:
            deltas.append(_unfinished(trace))
        if trace.events:
            deltas += _uncitable(trace, bundle.names)
    return deltas


def cite(
    measure: Measure | TestClaim, departure: Departure, detail: str, event: int | None = None
) -> Delta:
    return Delta(measure.id, departure, steady(detail), measure.digest, event=event)


def _unfinished(trace: Trace) -> Delta:
    ending = trace.ending
    return Delta(BUDGETS if ending.kind == End.OVERRAN else COMPLETES, ending.kind, str(ending))


def _uncitable(trace: Trace, names: Names) -> list[Delta]:
    """No claim can speak of what has no name, so this delta cites none."""
    known = {"act": names.acts, "value": names.values}
    unnamed = {
        f"{event.kind} {event.name!r:.80}"
        for event in trace.events
        if event.kind in known and event.name not in known[event.kind]
    }
    detail = f"not in names.yaml: {', '.join(sorted(unnamed)[:10])}"
    return [Delta(None, Departure.UNCITABLE, detail)] if unnamed else []
