"""Drivers for real refactoring tools. Each makes one random rename or move in a project."""

import re
from pathlib import Path

from physics.core.storage.git import git
from physics.core.storage.layout import PROJECT_WORKSPACE


def tracked_files(project: Path, *suffixes: str) -> list[str]:
    """Return the project's tracked files that have one of these suffixes."""
    paths = git(project, "ls-files", "-z", "--", ".", f":!{PROJECT_WORKSPACE}").split("\0")
    return [path for path in paths if path.endswith(suffixes)]


def is_a_test_file(path: str) -> bool:
    """Return whether a file is among a project's tests, by the usual names."""
    return bool(re.search(r"(^|[/._-])(tests?|spec|conftest|__tests__)[/._]", path))


def words_in_tests(project: Path, *suffixes: str) -> set[str]:
    """Return the words that the tests spell, with those of tests at the end of source files."""
    words = set()
    for path in tracked_files(project, *suffixes):
        text = (project / path).read_text(errors="replace")
        tests = text if is_a_test_file(path) else text.partition("#[cfg(test)]\nmod ")[2]
        words.update(re.findall(r"\w+", tests))
    return words


def new_name(name: str) -> str:
    """Return a name in the same style that shares no word with the old one."""
    bare = name.lstrip("_")
    if bare.isupper() and len(bare) > 1 and "_" in bare:
        fresh = "OTHER_VALUE"
    else:
        fresh = "Quince" if bare[:1].isupper() else "quince"
    return name.removesuffix(bare) + fresh
