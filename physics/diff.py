"""diff: compare a trace with the claims, and list every way in which it departs from them."""

from physics.core.bundle import BUDGETS, COMPLETES, Names
from physics.core.claims.measures import Measure, Measures, TestClaim
from physics.core.delta import Delta, Departure
from physics.core.encoding import Json
from physics.core.trace import End, Trace
from physics.execution.inside import describe_error, normalize_text


def diff(
    trace: Trace, bundle: Measures, *, setup: Json, given: Json, expected: Json = None
) -> list[Delta]:
    """Return a delta for every way in which the trace departs from the bundle's claims.

    Every claim is evaluated, whatever the others find. A claim that raises counts as not holding.
    With `bundle.built_in`, an abnormal ending and an act or value that has no name are deltas too.
    """
    deltas = []
    for measure in bundle.claims:
        try:
            if objection := measure.objection(trace, setup, given, expected):
                detail = objection.explain()
                deltas.append(cite(measure, Departure.CONTRADICTION, detail, objection.event))
        except BaseException as error:
            detail = f"{measure.show(trace, setup, given)}\n  raised {describe_error(error)}"
            deltas.append(cite(measure, Departure.CLAIM_FAILED, detail))
    if bundle.built_in:
        if trace.ending.kind != End.RETURNED:
            deltas.append(_ending_delta(trace))
        if trace.events:
            deltas += _uncitable_deltas(trace, bundle.names)
    return deltas


def cite(
    measure: Measure | TestClaim, departure: Departure, detail: str, event: int | None = None
) -> Delta:
    """Return a delta that cites a claim, with what varies between runs removed from `detail`."""
    return Delta(measure.id, departure, normalize_text(detail), measure.digest, event=event)


def _ending_delta(trace: Trace) -> Delta:
    """Return the delta for a contact that did not return, citing `budgets` or `completes`."""
    ending = trace.ending
    return Delta(BUDGETS if ending.kind == End.OVERRAN else COMPLETES, ending.kind, str(ending))


def _uncitable_deltas(trace: Trace, names: Names) -> list[Delta]:
    """Return one delta if the trace has acts or values that `names.yaml` does not list.

    No claim can speak of what has no name, so this delta cites none.
    """
    known = {"act": names.acts, "value": names.values}
    unnamed = {
        f"{event.kind} {event.name!r:.80}"
        for event in trace.events
        if event.kind in known and event.name not in known[event.kind]
    }
    detail = f"not in names.yaml: {', '.join(sorted(unnamed)[:10])}"
    return [Delta(None, Departure.UNCITABLE, detail)] if unnamed else []
