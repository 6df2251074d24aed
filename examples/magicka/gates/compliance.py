"""The obligations of a run, and whether the reports on disk satisfy them.

A new gate needs a `Report` and its floors here. Until it runs, it is shown as unsatisfied.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from ..derived import derive
from ..mutants.operators import OPERATORS
from ..profiles import Profile
from .report import Document, artifact_of, labels, write_json
from .summary import summary

REPORT = "compliance_report.json"
SUMMARY = "summary.md"

# Acceptance asks for this much work. An advisory profile is held only to its own size.
ACCEPTANCE_WORK = {"worlds": 50_000, "programs": 250_000, "executions": 1_000_000}
ACCEPTANCE_MUTANTS = 500
# With fewer, "another executor" would always be the same one.
FEWEST_EXECUTORS = 3


@dataclass(frozen=True)
class Obligation:
    """One figure of one report, and the least that it may be."""

    gate: str
    figure: str
    floor: float

    @property
    def artifact(self) -> str:
        """Return the name of the report file that must hold the figure."""
        return artifact_of(self.gate)


def obligations(profile: Profile) -> list[Obligation]:
    """Return all that a run of this profile must show."""
    plan = profile.plan
    gates = derive()
    axes = gates.layout.VARIANTS[1:]
    work = {"executions": plan.executions} if plan.advisory else ACCEPTANCE_WORK
    mutants = len(OPERATORS) * plan.mutants_for_each_gate if plan.advisory else ACCEPTANCE_MUTANTS
    floors: dict[str, dict[str, float]] = {
        "runtime-equivalence": {"executions that agree in every variant": work["executions"]},
        "compression-resistance": {
            f"variance that {attack} leaves": 1 - gates.resistance.MOST_EXPLAINED
            for attack in gates.resistance.ATTACKS
        },
        "domain-participation": {
            "a domain's share of reads, writes or influence": gates.participation.LEAST_SHARE,
            "variance that a domain shares with no other": 1 - gates.participation.MOST_LIKENESS**2,
        },
        "causal-depth": {
            "fewest domains written by a cast": gates.depth.FEWEST_DOMAINS_CAST,
            "fewest crossings in a longest chain": gates.depth.FEWEST_CROSSINGS,
            "mean crossings in a longest chain": gates.depth.LEAST_MEAN_CROSSINGS,
            "fewest turns reached by a cast": gates.layout.HORIZON,
        },
        "perturbation-response": {
            f"executions that {axis} changes": gates.response.LEAST_RESPONSE for axis in axes
        },
        "executor-divergence": {
            "runes that another executor changes": gates.divergence.LEAST_DIVERGENCE
        },
        "replay": {"cases that match": plan.corpus_cases},
        "mutation-survivor": {
            "mutants killed by their own gate": mutants,
            "gates that free a mutant when switched off": len(OPERATORS),
        },
        "provenance": {
            **work,
            "executors": FEWEST_EXECUTORS,
            "perturbations of each execution": len(axes),
        },
        "match-replay": {"matches that replay to the same hashes": plan.matches},
        "malformed-messages": {
            "malformed messages that get a typed error": plan.malformed_messages,
            "bursts that a live server survives": 1,
        },
        "socket-replay": {"matches whose replays give every turn's hash": plan.socket_matches},
        "secrecy": {
            "matches whose frames hide all that is hidden": plan.socket_matches,
            "leaking servers that are caught": 2,
        },
        "match-order": {"matches that trouble leaves unchanged": plan.socket_matches},
        "browser": {"steps done, of join, cast and replay": 3},
    }
    return [Obligation(gate, *pair) for gate, figures in floors.items() for pair in figures.items()]


def write(out: Path, profile: Profile) -> Document:
    """Write the compliance report and the summary, from nothing but the artifacts in `out`."""
    required = obligations(profile)
    reports = {obligation.gate: read_report(out / obligation.artifact) for obligation in required}
    rows = [obligation_row(obligation, reports[obligation.gate]) for obligation in required]
    passed = all(row["satisfied"] for row in rows)
    accepted = passed and not profile.plan.advisory
    document = {**labels(profile), "passed": passed, "accepted": accepted, "obligations": rows}
    write_json(out / REPORT, document)
    (out / SUMMARY).write_text(summary(document, reports), "utf-8")
    return document


def obligation_row(obligation: Obligation, report: Document | None) -> Document:
    """Return an obligation's row in the compliance report.

    An obligation is satisfied if its report exists, has passed, and reaches the floor.
    """
    measured = report["figures"].get(obligation.figure) if report else None
    reached = measured is not None and measured >= obligation.floor
    return {
        "gate": obligation.gate,
        "obligation": obligation.figure,
        "artifact": obligation.artifact,
        "present": report is not None,
        "floor": obligation.floor,
        "measured": measured,
        "satisfied": bool(report and report["passed"] and reached),
    }


def read_report(artifact: Path) -> Document | None:
    """Return the contents of a report file, or None if it was not written."""
    return json.loads(artifact.read_text("utf-8")) if artifact.is_file() else None
