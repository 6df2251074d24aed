"""Finding the project that a folder is in, whether or not it has been adopted."""

from pathlib import Path

from physics.core.errors import Refusal
from physics.core.storage.git import in_repository, top_of
from physics.inputs.projects.snapshot import is_project

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_NESTING_MANIFESTS = ("package.json", "go.mod", "Cargo.toml")
"""These also mark the member packages of a monorepo, so the outermost one counts."""


def project_around(start: Path) -> Path:
    """Return the root of the project that a folder is in. Refuse a folder outside git.

    That is the nearest adopted folder, or else the nearest Python project, or else the outermost
    Node, Go or Rust project, or else the top of the repository.
    """
    if not in_repository(start):
        raise Refusal(f"{start} is not in a git repository.", "Run it in a clone.")
    top = top_of(start)
    above = [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]
    if adopted := next(filter(is_project, above), None):
        return adopted
    for folders, names in ((above, _PYTHON_MANIFESTS), (above[::-1], _NESTING_MANIFESTS)):
        for folder in folders:
            if any((folder / name).exists() for name in names):
                return folder
    return top
