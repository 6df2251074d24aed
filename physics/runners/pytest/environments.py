"""A first guess at which Python environment is a project's."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from physics.sandbox.poetry import POETRY, poetry_python

_INSIDE = (".venv", "venv", "env", ".env", ".conda")


def python_for(folder: Path) -> str:
    """As `project.python`, and so in words that hold in every clone."""
    for name in _INSIDE:
        if (folder / name / "bin/python").exists():
            return f"{name}/bin/python"
    if poetry_python(folder):
        return POETRY
    for above in folder.parents:  # the members of a uv workspace share one
        if (above / "uv.lock").exists() and (python := above / ".venv/bin/python").exists():
            return os.path.relpath(python, folder)
    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    theirs = next(filter(None, active), sys.prefix)
    is_ours = os.path.realpath(theirs) == os.path.realpath(sys.prefix)
    has_pytest = any(Path(theirs).glob("lib/python*/site-packages/pytest"))
    return "" if find_spec("pytest") and (is_ours or not has_pytest) else "python3"
