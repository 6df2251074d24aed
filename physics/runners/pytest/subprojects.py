"""Finds the sub-projects of a repository that need a pytest run of their own."""

import os
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from physics.runners import Listing
from physics.runners.pytest.builds import reader
from physics.runners.pytest.manifests import MANIFESTS, is_auxiliary, pyproject_in
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES, settings_of

_PROJECT_FILES = (*MANIFESTS, *OWN_FILES, "tox.ini", "requirements.txt", "Pipfile", "manage.py")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")


def find_subprojects(
    project: Listing, tests: Collection[str], settings: Mapping[str, Sequence[str]]
) -> list[str]:
    """Return the folders that have a manifest and tests, which pytest at the top does not run."""
    files = set(project.files)
    read = reader(project.folder)
    project_files = (
        path for path in files if os.path.basename(path) in _PROJECT_FILES and "/" in path
    )
    folders = {f"{os.path.dirname(path)}/" for path in project_files if not is_auxiliary(path)}
    folders = {f for f in folders if {"test", "tests", "testing"}.isdisjoint(f.split("/"))}
    folders = {f for f in folders if f"{f}__init__.py" not in files}
    pyproject = pyproject_in("", read)
    is_a_workspace = "workspace" in pyproject.get("tool", {}).get("uv", {})
    is_a_project = (
        "project" in pyproject or "poetry" in pyproject.get("tool", {}) or "setup.py" in files
    )
    has_a_top_run = bool(settings) or is_a_workspace or "conftest.py" in files
    testpaths = [os.path.normpath(path) for path in settings.get("testpaths", ["."])]

    def runs_separately(folder: str) -> bool:
        """Return whether a folder's tests need their own run, and not the one at the top."""
        if any(folder + name in files for name in _LOCKS):
            return True
        has_settings = any(settings_of(folder + n, read) for n in (*OWN_FILES, *SHARED_FILES))
        if not (has_settings or any(folder + name in files for name in MANIFESTS)):
            return not (has_a_top_run or is_a_project)  # It has only a list of requirements.
        is_run = has_a_top_run and any(_may_overlap(folder, path) for path in testpaths)
        return not is_run or (has_settings and not is_a_workspace)

    found: list[str] = []
    for folder in sorted(folders):
        has_tests = any(path.startswith(folder) for path in tests)
        if has_tests and not folder.startswith(tuple(found)) and runs_separately(folder):
            found.append(folder)
    return found


def _may_overlap(folder: str, pattern: str) -> bool:
    """Return whether a pattern of `testpaths` may match a path inside, at or above a folder."""
    pairs = zip(folder.split("/")[:-1], pattern.split("/"), strict=False)
    return pattern == "." or "**" in pattern or all(fnmatchcase(name, p) for name, p in pairs)
