"""The adopt command: give a project a workspace, and click its first sha."""

from dataclasses import replace
from pathlib import Path

from physics.commands.clicking import click_change, freeze_suite
from physics.commands.opened import OpenWorkspace
from physics.core.options import Options
from physics.core.results import Adopted
from physics.core.storage.store import explain_machine_faults
from physics.inputs.requests import Change
from physics.project.adoption.command import advice_notes, prepare_adoption
from physics.project.adoption.settings import AdoptionOptions


def adopt_project(
    folder: Path, request: AdoptionOptions, seat: str | None, options: Options
) -> Adopted:
    """Make a workspace in the project's folder, and click the project as it is.

    The notes of that click also carry the advice on the settings that were chosen.
    """
    with explain_machine_faults(), prepare_adoption(folder, request, options) as (choice, advice):
        workspace = OpenWorkspace(folder, seat=seat)
        with workspace.session("click", options) as session:
            freeze_suite(session, at_once=False)  # So the adoption is one ledger file.
            (clicked,) = click_change((), Change("Adopt the project"), session)
    notes = (*clicked.pressed.notes, *choice.notes, *advice_notes(advice, request))
    clicked = replace(clicked, pressed=replace(clicked.pressed, notes=notes))
    return Adopted(workspace.root, choice.project, clicked, tuple(advice), choice.entry)
