"""The provenance report: what was run, by which engines, and where the ledger says so."""

import numpy as np

from physics.core.bundle import Files
from physics.core.encoding import plain
from physics.core.ids import hash_value

from ..derived import derive
from .evidence import Contact, Evidence
from .report import Report

PROVENANCE = "provenance"


def provenance_report(evidence: Evidence) -> Report:
    """Return the report on what was run, counting only shards whose traces are complete."""
    profile = evidence.profile
    workspace = evidence.workspace
    pressed = evidence.clicked.pressed
    bundle = pressed.candidate.bundle
    complete = [
        shard for shard in evidence.on(profile.shards) if shard.records_run == shard.records_asked
    ]
    figures = derive().census.count_distinct(contact.setup for contact in complete)
    if executions := figures["executions"]:
        records = sum(contact.records_run for contact in complete)
        figures["perturbations of each execution"] = records // executions - 1

    faults = [f"{breach.path}: {breach.detail}" for breach in workspace.check().breaches]
    if profile.ignored_request is not None:
        faults.append(
            f"A request for {profile.ignored_request:,} executions is below the floor of"
            f" {profile.plan.executions:,}, and was ignored."
        )
    if evidence.clicked.sha is None:
        cites = sorted({delta.cites or "no claim" for delta in pressed.deltas})
        why = f"its deltas cite {', '.join(cites)}" if cites else "some outcomes are unknown"
        faults.append(f"The engine has no sha: {why}.")
    details = {
        "sha": evidence.clicked.sha,
        "candidate": pressed.candidate.id,
        "merkle_root": merkle_root(complete),
        "engines": {
            "body": hash_of(bundle.body),
            "reference": hash_of(bundle.reached_by(["reference"])),
        },
        "contacts": pressed.contacts,
        "cached": pressed.cached,
        "time": evidence.time,
        "ledger": [entry.to_json() for entry in workspace.log()],
    }
    return Report(PROVENANCE, faults, figures, details)


def merkle_root(shards: list[Contact]) -> str | None:
    """Return the root of the engine's Merkle tree over the shards' roots, or None if invalid."""
    merkle, arithmetic = derive().reference.merkle, derive().arithmetic
    try:
        roots = np.concatenate([arithmetic.words(int(shard.out["root"], 16)) for shard in shards])
    except (KeyError, OverflowError, TypeError, ValueError):  # no shard, or a root that is no hash
        return None
    return str(merkle.spelled(merkle.level_within(roots, 1))[0])


def hash_of(files: Files) -> str:
    """Return the hash that identifies an engine's files."""
    return hash_value("engine", plain(files))
