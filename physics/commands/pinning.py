"""The pin command, which works both in an adopted project and in a plain git repository."""

from pathlib import Path

from physics.commands.opened import OpenWorkspace
from physics.core.results import Pinned
from physics.core.storage.store import explain_machine_faults
from physics.inputs.projects.home import project_around
from physics.inputs.projects.snapshot import is_project
from physics.project.differences.pinning import pin


def pin_difference(prefix: str, start: Path, *, new: bool) -> Pinned:
    """Write a difference as a test of the project around `start`, with its record if it has one."""
    with explain_machine_faults():
        adopted = next(filter(is_project, (start, *start.parents)), None)
        if adopted is None:
            return pin(prefix, project_around(start), None, new=new)
        with OpenWorkspace(adopted).store() as store:
            return pin(prefix, adopted, store, new=new)
