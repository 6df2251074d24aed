"""Finding the project that a folder is in, where there may be no workspace."""

from pathlib import Path

from physics.core.errors import Refusal
from physics.core.storage.git import in_repository, top_of
from physics.inputs.projects.snapshot import is_project

_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_OF_MEMBERS = ("package.json", "go.mod", "Cargo.toml")
"""These mark the members of a workspace too, which need what lies above them."""


def project_around(start: Path) -> Path:
    """The nearest folder that is adopted, or has one of `_MARKS`.

    Or else the outermost with one of `_OF_MEMBERS`; or else the top.
    """
    if not in_repository(start):
        raise Refusal(f"{start} is not in a git repository.", "Run it in a clone.")
    top = top_of(start)
    above = [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]
    marked = (
        folder
        for folders, names in ((above, _MARKS), (above[::-1], _OF_MEMBERS))
        for folder in folders
        if any((folder / name).exists() for name in names)
    )
    return next(filter(is_project, above), None) or next(marked, top)
