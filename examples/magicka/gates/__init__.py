"""Put a bundle to the gates, and write reports of what the record shows."""

import shutil
from collections.abc import Callable
from pathlib import Path

from physics import Options, Refusal

from ..profiles import Profile
from . import compliance
from .claims import claim_reports
from .evidence import gather
from .game import game_reports
from .mutation import mutation_report
from .provenance import provenance_report
from .report import Document, Report

WORKSPACE = "workspace"


def run_gates(
    bundle: Path,
    profile: Profile,
    out: Path,
    *,
    with_mutants: bool,
    with_game: bool,
    options: Options,
    on_report: Callable[[Report], None],
    on_skip: Callable[[Refusal], None],
) -> Document:
    """Write every report to `out`, and return the compliance report.

    All contacts are new, and none is made in the caller's workspace. However the run ends, `out`
    holds a compliance report in which whatever did not run is unsatisfied.
    """
    clear_old_reports(out, bundle, profile)

    def publish(report: Report) -> None:
        """Write a report to `out`, and pass it to the caller."""
        report.write(out, profile)
        on_report(report)

    compliance.write(out, profile)
    try:
        evidence = gather(bundle, profile, out / WORKSPACE, options)
        for report in claim_reports(evidence):
            publish(report)
        publish(provenance_report(evidence))
        if with_game and evidence.clicked.sha:
            for report in game_reports(evidence.workspace, profile.plan, out, on_skip):
                publish(report)
        if with_mutants:
            publish(mutation_report(bundle, profile.plan.mutants_for_each_gate, options))
    finally:
        document = compliance.write(out, profile)
    return document


def clear_old_reports(out: Path, bundle: Path, profile: Profile) -> None:
    """Remove what an earlier run left, so that no old report can stand in for a missing one."""
    if out.resolve().is_relative_to(bundle) or bundle.is_relative_to(out.resolve()):
        raise Refusal(f"{out} and the bundle are one inside the other.", "Name another --out.")
    if (out / compliance.REPORT).is_file():
        if (out / WORKSPACE).exists():
            shutil.rmtree(out / WORKSPACE)
        for obligation in compliance.obligations(profile):
            (out / obligation.artifact).unlink(missing_ok=True)
        for picture in out.glob("browser_*.png"):
            picture.unlink()
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refusal(f"{out} is not empty, and holds no earlier reports.", "Name a new --out.")
    out.mkdir(parents=True, exist_ok=True)
