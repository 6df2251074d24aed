"""The gate `mutation-survivor`, which spans candidates and so cannot be a claim."""

from pathlib import Path
from tempfile import TemporaryDirectory

from physics import Change, Options, Workspace
from physics.core.results import Pressed

from .. import bodies
from ..mutants import Mutant, mutant_setups, mutants
from ..narrowing import EQUIVALENCE
from ..speed import Stopwatch
from ..workspaces import make_workspace
from .report import Report

MUTATION = "mutation-survivor"


def mutation_report(bundle: Path, for_each_gate: int, options: Options) -> Report:
    """Hatch mutants of the plain engine under a bundle's claims, and click them as one population.

    With them go the reference, which must pass, and the control: one mutant for each gate with that
    gate switched off, which must survive.
    """
    stopwatch = Stopwatch()
    population = mutants(for_each_gate)
    with TemporaryDirectory(prefix="magicka-mutants-") as scratch:
        workspace = make_workspace(Path(scratch), bundle, mutant_setups(), bodies.plain())
        (parent,) = workspace.click(options=options)
        if parent.sha is None:
            fault = (
                f"The plain engine does not click, so it has no mutants: {cites(parent.pressed)}"
            )
            return Report(MUTATION, [fault], {})
        claim_ids = {claim.id for claim in parent.pressed.candidate.bundle.claims}
        controls = [mutant for mutant in mutants(1) if mutant.gate in claim_ids]
        as_body = bodies.file_changes(bodies.plain(), bodies.reference(bundle))
        changes = [
            Change("the reference", files=as_body),
            *(Change(mutant.name, files=files_of(mutant)) for mutant in population),
            *(control_change(mutant, bundle) for mutant in controls),
        ]
        reference, *results = click_all(workspace, changes, options)

    outcomes = list(zip(population, results, strict=False))
    control_outcomes = list(zip(controls, results[len(population) :], strict=True))
    survivors = [mutant for mutant, pressed in outcomes if survives(mutant, pressed)]
    freed = [mutant.gate for mutant, pressed in control_outcomes if is_freed(mutant, pressed)]
    passes = reference.is_settled and not reference.deltas
    faults = [
        *(f"{mutant.name} survives {mutant.gate}." for mutant in survivors),
        *(f"Switching {m.gate} off frees no mutant." for m in controls if m.gate not in freed),
        *([] if passes else [f"The reference does not pass: {cites(reference)}"]),
    ]
    figures: dict[str, float] = {
        "mutants killed by their own gate": len(population) - len(survivors),
        "gates that free a mutant when switched off": len(freed),
    }
    details = {
        "time": stopwatch.read(),
        "reference": {"candidate": reference.candidate.id, "passed": passes},
        "survivors": [mutant.name for mutant in survivors],
        "controls": [mutant_entry(*pair) for pair in control_outcomes],
        "mutants": [mutant_entry(*pair) for pair in outcomes],
    }
    return Report(MUTATION, faults, figures, details)


def click_all(workspace: Workspace, changes: list[Change], options: Options) -> list[Pressed]:
    """Return the outcome of each change, in the order given."""
    ids = [candidate.id for candidate in workspace.hatch_all(changes)]
    outcomes = (clicked.pressed for clicked in workspace.click(*ids, options=options))
    by_id = {pressed.candidate.id: pressed for pressed in outcomes}
    return [by_id[identity] for identity in ids]


def files_of(mutant: Mutant) -> dict[str, str | None]:
    """Return the changes to a bundle's files that turn the plain engine into a mutant."""
    return bodies.file_changes(bodies.plain(), mutant.body())


def control_change(mutant: Mutant, bundle: Path) -> Change:
    """Return the mutant in a bundle that lacks the gate which it targets."""
    files = files_of(mutant) | {"claims.yaml": bodies.claims_without(mutant.gate, bundle)}
    why = "The control of mutation-survivor."
    return Change(f"{mutant.name}, unwatched", files=files, kill={mutant.gate: why})


def survives(mutant: Mutant, pressed: Pressed) -> bool:
    """Return whether a mutant fails to contradict both its own gate and equivalence.

    A crash does not count as a contradiction.
    """
    contradicted = {delta.cites for delta in pressed.deltas if delta.cls == "contradiction"}
    return not {mutant.gate, EQUIVALENCE} <= contradicted


def is_freed(mutant: Mutant, pressed: Pressed) -> bool:
    """Return whether a mutant whose gate is switched off was fully checked, and survived."""
    return pressed.is_settled and survives(mutant, pressed)


def cites(pressed: Pressed) -> list[str]:
    """Return the ids of the claims that a press's deltas cite, in sorted order."""
    return sorted({delta.cites or "no claim" for delta in pressed.deltas})


def mutant_entry(mutant: Mutant, pressed: Pressed) -> dict[str, object]:
    """Return a mutant's entry in the report: the gate that it targets and those that objected."""
    return {
        "name": mutant.name,
        "targets": mutant.gate,
        "cites": cites(pressed),
        "candidate": pressed.candidate.id,
        "trace": next((delta.trace for delta in pressed.deltas), None),
    }
