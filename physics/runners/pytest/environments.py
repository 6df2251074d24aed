"""A first guess at which Python environment is a project's."""

import os
import shlex
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from physics.core.errors import Refusal
from physics.execution.interpreters import Interpreter
from physics.execution.poetry import POETRY, poetry_python
from physics.execution.worktrees import trees_of
from physics.runners.pytest.builds import reader
from physics.runners.pytest.manifests import MANIFESTS, dependencies_of, normalised

_INSIDE = (".venv", "venv", "env", ".env", ".conda")


def _own_python(folder: Path) -> str:
    """Return the name of the folder's own interpreter, here or in the main tree, if it has one."""
    for tree in trees_of(folder):
        for name in _INSIDE:
            if (tree / name / "bin/python").exists():
                return f"{name}/bin/python"
        if poetry_python(tree):
            return POETRY
    return ""


def _workspace_python(folder: Path) -> str:
    """The members of a uv workspace share one environment."""
    for tree in trees_of(folder):
        for above in tree.parents:
            if (above / "uv.lock").exists() and (python := above / ".venv/bin/python").exists():
                return os.path.relpath(python, tree)
    return ""


def interpreter_of_part(folder: str, given: Interpreter) -> Interpreter:
    """Return a sub-project's own interpreter; or else the project's, if that has what it needs."""
    place = Path(given.home, folder)
    if name := _own_python(place) or _workspace_python(place):
        return replace(Interpreter.named(name, place), home=given.home)
    installed = {normalised(each.partition("-")[0]) for each in given.distributions}
    lacking = sorted(dependencies_of(folder, reader(Path(given.home))) - installed)
    if lacking := lacking + ["pytest"] * (not given.has("pytest")):
        cause = f"{folder} has no Python environment, and {given.executable} lacks {lacking[0]}."
        raise Refusal(cause, f"Make one: cd {shlex.quote(str(place))} && {_installing(place)}")
    return given


def _installing(folder: Path) -> str:
    if (folder / "uv.lock").exists():
        return "uv sync --all-extras"
    if (folder / "poetry.lock").exists():
        return "poetry install"
    wanted = [f"-r {shlex.quote(path.name)}" for path in sorted(folder.glob("requirements*.txt"))]
    if not wanted and any((folder / name).exists() for name in MANIFESTS):
        wanted = ["-e ."]
    return " ".join(["python3 -m venv .venv && .venv/bin/pip install pytest", *wanted])


def python_for(folder: Path) -> str:
    """As `project.python`, and so in words that hold in every clone."""
    if name := _own_python(folder) or _workspace_python(folder):
        return name
    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    theirs = next(filter(None, active), sys.prefix)
    is_ours = os.path.realpath(theirs) == os.path.realpath(sys.prefix)
    has_pytest = any(Path(theirs).glob("lib/python*/site-packages/pytest"))
    return "" if find_spec("pytest") and (is_ours or not has_pytest) else "python3"
