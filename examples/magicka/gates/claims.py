"""Reports on the seven gates that are claims.

A gate fails by the deltas that cite it. Its figures are measured again from the stored traces.
"""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace

from physics.core.ids import short

from ..derived import derive
from ..narrowing import EQUIVALENCE, narrow
from ..profiles import Setup
from .evidence import Contact, Evidence
from .report import Document, Report

Figures = dict[str, float]
# A measure raises one of these on a trace that is not of the right shape.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def resistance(contact: Contact) -> Figures:
    """Measure the share of variance that each attack leaves unexplained."""
    explained = derive().resistance.measure(contact.setup, contact.out)
    return {f"variance that {attack} leaves": 1 - share for attack, share in explained.items()}


def participation(contact: Contact) -> Figures:
    """Measure the smallest share and the least independence that any domain has."""
    measured = derive().participation.measure(contact.out)
    return {
        "a domain's share of reads, writes or influence": min(measured["shares"].values()),
        "variance that a domain shares with no other": 1 - max(measured["likeness"].values()) ** 2,
    }


def depth(contact: Contact) -> Figures:
    """Measure how many domains and turns the casts and their causal chains reach."""
    return dict(derive().depth.measure(contact.out))


def response(contact: Contact) -> Figures:
    """Measure the share of executions that each perturbation changes."""
    changed = derive().response.measure(contact.out)
    return {f"executions that {axis} changes": share for axis, share in changed.items()}


def divergence(contact: Contact) -> Figures:
    """Measure the smallest share of runes that a change of executor changes."""
    changed = derive().divergence.measure(contact.out)
    return {"runes that another executor changes": min(changed.values())}


STATISTICS: dict[str, Callable[[Contact], Figures]] = {
    "compression-resistance": resistance,
    "domain-participation": participation,
    "causal-depth": depth,
    "perturbation-response": response,
    "executor-divergence": divergence,
}


def claim_reports(evidence: Evidence) -> Iterator[Report]:
    """Yield the seven reports."""
    yield equivalence_report(evidence)
    for gate, measure in STATISTICS.items():
        yield statistical_report(gate, measure, evidence)
    yield replay_report(evidence)


def base_report(gate: str, setups: list[Setup], evidence: Evidence) -> Report:
    """Start a gate's report with what the record says of it on the setups that it watches."""
    pressed, contacts = evidence.clicked.pressed, evidence.on(setups)
    deltas = [delta for delta in pressed.deltas if delta.cites == gate]
    faults = [f"delta {short(delta.id)}: {delta.detail}" for delta in deltas]
    if gate not in {claim.id for claim in pressed.candidate.bundle.claims}:
        faults.append("The bundle does not hold this claim.")
    if len(contacts) < len(setups) or pressed.unknown:
        faults.append("Not every scenario that it watches has an outcome.")
    details = {
        "candidate": pressed.candidate.id,
        "traces": {contact.scenario: contact.trace for contact in contacts},
        "deltas": [delta.to_json() for delta in deltas],
    }
    return Report(gate, faults, {}, details)


def statistical_report(
    gate: str, measure: Callable[[Contact], Figures], evidence: Evidence
) -> Report:
    """Return a statistical gate's report, with each figure from its worst shard."""
    shards = evidence.profile.shards
    report = base_report(gate, shards, evidence)
    try:
        by_shard = {contact.scenario: measure(contact) for contact in evidence.on(shards)}
    except MALFORMED as error:
        return replace(report, faults=[*report.faults, f"A trace cannot be measured: {error!r}"])
    names = next(iter(by_shard.values()), {})
    worst = {name: min(figures[name] for figures in by_shard.values()) for name in names}
    return replace(report, figures=worst, details=report.details | {"by_shard": by_shard})


def replay_report(evidence: Evidence) -> Report:
    """Count the cases of the corpus that were replayed with no delta."""
    replays = evidence.profile.replays
    report = base_report("replay", replays, evidence)
    return replace(report, figures={"cases that match": count_green(report, replays, evidence)})


def equivalence_report(evidence: Evidence) -> Report:
    """Count what was run and compared, and narrow the first red range to one execution."""
    profile = evidence.profile
    report = base_report(EQUIVALENCE, profile.setups, evidence)
    run = sum(contact.records_run for contact in evidence.contacts)
    compared = sum(contact.records_asked for contact in evidence.contacts)
    uneven = [f"{run:,} records were run, and {compared:,} compared."] if run != compared else []
    agreeing = count_green(report, profile.shards, evidence)
    details = {"records_run": run, "records_compared": compared}
    return Report(
        EQUIVALENCE,
        report.faults + uneven,
        {"executions that agree in every variant": agreeing},
        details | {"narrowed": narrow_first_red(report, evidence)} | report.details,
    )


def red_scenarios(report: Report) -> set[str | None]:
    """Return the ids of the scenarios on which a report has a delta."""
    return {delta["scenario"] for delta in report.details["deltas"]}


def count_green(report: Report, ranges: list[Setup], evidence: Evidence) -> int:
    """Count the executions of the ranges that were run whole, and yielded no delta."""
    red = red_scenarios(report)
    return sum(
        contact.setup["count"]
        for contact in evidence.on(ranges)
        if contact.scenario not in red and contact.records_run == contact.records_asked
    )


def narrow_first_red(report: Report, evidence: Evidence) -> Document | None:
    """Return one execution that differs, with the command that freezes it alone."""
    red, workspace = red_scenarios(report), evidence.workspace
    ranges = (c.setup for c in evidence.contacts if c.scenario in red and "count" in c.setup)
    setup = next(ranges, None)
    if not setup or not (mismatch := narrow(workspace, report.details["candidate"], setup)):
        return None
    return {
        "setup": mismatch.setup,
        "place": mismatch.place,
        "fields": [
            {"field": name, "engine": value, "reference": right}
            for name, value, right in mismatch.fields
        ],
        "mint": f"physics -C {shlex.quote(str(workspace.root))} mint {short(mismatch.delta.id)}",
    }
