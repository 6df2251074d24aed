"""The test commands of Make, CMake, Maven and Gradle, and how to detect them."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from physics.runners import Listing
from physics.runners.shared.detection import project_folders, read_file

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Build(NamedTuple):
    """A build tool's test command, and the signs that a project has it."""

    manifests: tuple[str, ...]
    """The first of these files that exists names the claim."""
    words: tuple[str, ...]
    programs: tuple[str, ...]
    """These programs must be installed."""
    declares: bytes = b""
    """The manifest must match this pattern. If it is empty, a folder `src/test` must exist."""
    stores: tuple[str, ...] = ()
    """These paths, under the user's home, hold the tool's downloaded dependencies."""


_CMAKE = (
    "cmake -S . -B .physics-build && cmake --build .physics-build"
    " && cd .physics-build && ctest --output-on-failure --no-tests=error"
)
BUILDS = (
    Build(MAKEFILES, ("make", "test"), ("make",), rb"(?m)^([\w-]+ +)*test( +[\w-]+)* *:(?!=)"),
    Build(MAKEFILES, ("make", "check"), ("make",), rb"(?m)^([\w-]+ +)*check( +[\w-]+)* *:(?!=)"),
    Build(
        ("CMakeLists.txt",),
        ("ctest",),
        ("cmake", "ctest"),
        rb"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)",
    ),
    Build(("pom.xml",), ("mvn", "--offline", "test"), ("mvn", "java"), stores=(".m2/repository",)),
    Build(
        ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"),
        ("gradle", "--offline", "--no-daemon", "test"),
        ("gradle", "java"),
        stores=(".gradle/caches",),
    ),
)
SCRIPTS: dict[tuple[str, ...], str] = {("ctest",): _CMAKE}
"""For a command that needs a build first, a shell runs this script in its place."""

_MANIFESTS_OF_RUNNERS = (
    "go.mod",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
)
_runs_a_known_runner = re.compile(
    rb"(?i)\b(py\.?test|unittest|tox|nox|manage\.py|jest|vitest"
    rb"|(go|cargo|npm|pnpm|yarn)[)}]? +(run +)?test|gotestsum|nextest)\b"
).search


def declared_in(project: Listing, scripted: list[str]) -> Iterator[tuple[str, Build]]:
    """Yield each outermost folder that has a test command, with its build.

    `scripted` are the folders of packages with a `test` script. A Makefile that only wraps another
    runner is skipped, and so is a CMake build that is only a part of another runner's project.
    """
    known = [
        *scripted,
        *(folder for name in _MANIFESTS_OF_RUNNERS for folder in project_folders(project, name)),
    ]
    places = [
        (folder, number, name)
        for number, build in enumerate(BUILDS)
        for name in build.manifests
        for folder in project_folders(project, name)
    ]
    taken: list[str] = []
    for folder, number, name in sorted(places):
        build = BUILDS[number]
        text = read_file(project, folder + name)
        if folder.startswith(tuple(taken)) or not _has_tests(build, folder, text, project):
            continue
        is_a_wrapper = build.manifests == MAKEFILES and (
            folder in known or _runs_a_known_runner(text)
        )
        is_a_part = build.declares and folder.startswith(tuple(known)) and name not in MAKEFILES
        if not (is_a_wrapper or (is_a_part and not _has_tests_in_c(folder, project))):
            taken.append(folder)
            yield folder, build


def _has_tests(build: Build, folder: str, text: bytes, project: Listing) -> bool:
    """Return whether the build in a folder has tests, given the text of its manifest."""
    if build.declares:
        return bool(re.search(build.declares, text))
    return any(path.startswith(folder) and "/src/test/" in f"/{path}" for path in project.files)


def _has_tests_in_c(folder: str, project: Listing) -> bool:
    """Return whether a folder has a C or C++ file with `test` in its path.

    That tells a build with tests of its own from one that only makes an extension.
    """
    inside = (path.removeprefix(folder) for path in project.files if path.startswith(folder))
    return any("test" in p and os.path.splitext(p)[1] in (".c", ".cc", ".cpp") for p in inside)
