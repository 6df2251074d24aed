"""The test commands that other kinds of build declare."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from physics.runners import Listing
from physics.runners.shared.choosing import homes, text_in

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Build(NamedTuple):
    manifests: tuple[str, ...]
    """The first that exists names the claim."""
    words: tuple[str, ...]
    programs: tuple[str, ...]
    declares: bytes = b""
    """A pattern that the manifest must match. With none, there must be a folder `src/test`."""
    stores: tuple[str, ...] = ()
    """Where its downloaded dependencies lie."""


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
"""What a shell runs for a command that needs a build first."""

_OF_KNOWN_RUNNERS = ("go.mod", "Cargo.toml", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_runs_a_known_runner = re.compile(
    rb"(?i)\b(py\.?test|unittest|tox|nox|manage\.py|jest|vitest"
    rb"|(go|cargo|npm|pnpm|yarn)[)}]? +(run +)?test|gotestsum|nextest)\b"
).search


def declared_in(project: Listing, scripted: list[str]) -> Iterator[tuple[str, Build]]:
    """Yield the outermost folders with a test command. `scripted` are those with a package's."""
    known = [*scripted, *(folder for name in _OF_KNOWN_RUNNERS for folder in homes(project, name))]
    places = [
        (folder, number, name)
        for number, build in enumerate(BUILDS)
        for name in build.manifests
        for folder in homes(project, name)
    ]
    taken: list[str] = []
    for folder, number, name in sorted(places):
        build, text = BUILDS[number], text_in(project, folder + name)
        if folder.startswith(tuple(taken)) or not _has_tests(build, folder, text, project):
            continue
        is_a_front = build.manifests == MAKEFILES and (
            folder in known or _runs_a_known_runner(text)
        )
        is_a_part = build.declares and folder.startswith(tuple(known)) and name not in MAKEFILES
        if not (is_a_front or (is_a_part and not _has_tests_in_c(folder, project))):
            taken.append(folder)
            yield folder, build


def _has_tests(build: Build, folder: str, text: bytes, project: Listing) -> bool:
    if build.declares:
        return bool(re.search(build.declares, text))
    return any(path.startswith(folder) and "/src/test/" in f"/{path}" for path in project.files)


def _has_tests_in_c(folder: str, project: Listing) -> bool:
    """A CMake build that only makes another language's extension has no tests written in C."""
    inside = (path.removeprefix(folder) for path in project.files if path.startswith(folder))
    return any("test" in p and os.path.splitext(p)[1] in (".c", ".cc", ".cpp") for p in inside)
