"""The sub-projects of a repository that have a pytest run of their own."""

import os
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from physics.runners import Listing
from physics.runners.pytest.builds import reader
from physics.runners.pytest.manifests import MANIFESTS, is_aside, page_in
from physics.runners.pytest.restoring import settings_of
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES

_MARKS = (*MANIFESTS, *OWN_FILES, "tox.ini", "requirements.txt", "Pipfile", "manage.py")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")


def parts_in(
    project: Listing, tests: Collection[str], settings: Mapping[str, Sequence[str]]
) -> list[str]:
    """Return the folders that have a manifest and tests, which pytest at the top does not run."""
    files, read = set(project.files), reader(project.folder)
    marks = (path for path in files if os.path.basename(path) in _MARKS and "/" in path)
    folders = {f"{os.path.dirname(path)}/" for path in marks if not is_aside(path)}
    folders = {f for f in folders if {"test", "tests", "testing"}.isdisjoint(f.split("/"))}
    folders = {f for f in folders if f"{f}__init__.py" not in files}
    page = page_in("", read)
    is_a_workspace = "workspace" in page.get("tool", {}).get("uv", {})
    is_a_project = "project" in page or "poetry" in page.get("tool", {}) or "setup.py" in files
    has_a_run = bool(settings) or is_a_workspace or "conftest.py" in files
    wanted = [os.path.normpath(path) for path in settings.get("testpaths", ["."])]

    def is_apart(folder: str) -> bool:
        if any(folder + name in files for name in _LOCKS):
            return True
        has_settings = any(settings_of(folder + n, read) for n in (*OWN_FILES, *SHARED_FILES))
        if not (has_settings or any(folder + name in files for name in MANIFESTS)):
            return not (has_a_run or is_a_project)  # It has only a list of requirements.
        is_run = has_a_run and any(_overlap(folder, path) for path in wanted)
        return not is_run or (has_settings and not is_a_workspace)

    found: list[str] = []
    for folder in sorted(folders):
        has_tests = any(path.startswith(folder) for path in tests)
        if has_tests and not folder.startswith(tuple(found)) and is_apart(folder):
            found.append(folder)
    return found


def _overlap(folder: str, pattern: str) -> bool:
    pairs = zip(folder.split("/")[:-1], pattern.split("/"), strict=False)
    return pattern == "." or "**" in pattern or all(fnmatchcase(name, p) for name, p in pairs)
