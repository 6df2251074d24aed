"""A first guess at which Python environment is a project's."""

import os
import shlex
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from physics.core.errors import Refusal
from physics.execution.interpreters import POETRY, Interpreter, poetry_python, trees_of
from physics.runners.pytest.builds import reader
from physics.runners.pytest.manifests import MANIFESTS, dependencies_of, normalised

_ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".conda")


def _own_python(folder: Path) -> str:
    """Return the `project.python` value for a folder's own environment, or "" if it has none.

    That is an interpreter's relative path, or `POETRY`. The same folder in git's main working tree
    is searched too.
    """
    for tree in trees_of(folder):
        for name in _ENVIRONMENT_FOLDERS:
            if (tree / name / "bin/python").exists():
                return f"{name}/bin/python"
        if poetry_python(tree):
            return POETRY
    return ""


def _workspace_python(folder: Path) -> str:
    """Return the relative path of the interpreter of a uv workspace above a folder, or ""."""
    for tree in trees_of(folder):
        for above in tree.parents:
            if (above / "uv.lock").exists() and (python := above / ".venv/bin/python").exists():
                return os.path.relpath(python, tree)
    return ""


def subproject_interpreter(folder: str, given: Interpreter) -> Interpreter:
    """Return a sub-project's own interpreter, or else the `given` one of the whole project.

    Raise a `Refusal` if the sub-project has none, and `given` does not have its dependencies.
    """
    place = Path(given.home, folder)
    if name := _own_python(place) or _workspace_python(place):
        return replace(Interpreter.named(name, place), home=given.home)
    installed = {normalised(distribution.partition("-")[0]) for distribution in given.distributions}
    missing = sorted(dependencies_of(folder, reader(Path(given.home))) - installed)
    if not given.has("pytest"):
        missing.append("pytest")
    if missing:
        cause = f"{folder} has no Python environment, and {given.executable} lacks {missing[0]}."
        raise Refusal(cause, f"Make one: cd {shlex.quote(str(place))} && {_setup_command(place)}")
    return given


def _setup_command(folder: Path) -> str:
    """Return the shell command that makes an environment for the project in this folder."""
    if (folder / "uv.lock").exists():
        return "uv sync --all-extras"
    if (folder / "poetry.lock").exists():
        return "poetry install"
    requirements = [
        f"-r {shlex.quote(path.name)}" for path in sorted(folder.glob("requirements*.txt"))
    ]
    if not requirements and any((folder / name).exists() for name in MANIFESTS):
        requirements = ["-e ."]
    return " ".join(["python3 -m venv .venv && .venv/bin/pip install pytest", *requirements])


def python_for(folder: Path) -> str:
    """Return the value for `project.python`, in a form that holds in every clone of the project.

    An empty string stands for the interpreter that runs physics.
    """
    if name := _own_python(folder) or _workspace_python(folder):
        return name
    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    prefix = next(filter(None, active), sys.prefix)
    is_ours = os.path.realpath(prefix) == os.path.realpath(sys.prefix)
    has_pytest = any(Path(prefix).glob("lib/python*/site-packages/pytest"))
    return "" if find_spec("pytest") and (is_ours or not has_pytest) else "python3"
