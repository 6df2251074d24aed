"""A first guess at a project's settings, from where its manifests and its code lie."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from physics.core.bundle import Project
from physics.runners import Choice, Listing, anchored
from physics.runners.shared.commands import entry_for

TEST_PATTERNS = [
    *("test/", "tests/", "spec/", "t/", "testdata/", "__tests__/", "*.Tests/", "*.bats"),
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "*Test.*", "*Tests.*"),
]
"""How tests are named or placed, in any language."""

_ASIDE = {"test", "tests", "__tests__", "testdata", "vendor", "third_party", "node_modules"}
_is_a_sample = re.compile(r"_*(examples?|fixtures?|templates?|samples?|demos?|docs?)_*").fullmatch
_words_in_strings = re.compile(rb"""(?<=["'`/])[\w.-]*\w(?=["'`/])""").findall
_is_private = re.compile(r"\.env.*|\.npmrc|\.yarnrc.*|\.netrc|\.git.*").fullmatch


def folders_with(paths: Iterable[str], manifest: str) -> list[str]:
    """Return the folders that have such a file, the outermost first.

    Each has a slash at its end, or is empty.
    """
    found = (path for path in paths if path == manifest or path.endswith(f"/{manifest}"))
    return sorted((path.removesuffix(manifest) for path in found), key=lambda f: (len(f), f))


def is_set_aside(folder: str) -> bool:
    """Whether a folder is hidden, or lies among samples, tests' data or other people's code."""
    parts = PurePosixPath(folder).parts
    return any(part in _ASIDE or _is_a_sample(part) or part.startswith(".") for part in parts)


def homes(project: Listing, manifest: str) -> list[str]:
    return [each for each in folders_with(project.files, manifest) if not is_set_aside(each)]


def nearest_of(folders: Iterable[str], path: str) -> str | None:
    """Return the innermost of some folders that a path lies in."""
    return max((folder for folder in folders if path.startswith(folder)), key=len, default=None)


def text_in(project: Listing, path: str) -> bytes:
    place = project.folder / path
    return place.read_bytes() if place.is_file() else b""


def choice_of(
    carrier: str,
    project: Listing,
    parts: Sequence[tuple[str, Sequence[str]]],
    *,
    code: Collection[str],
    body: Iterable[str],
    derive: Iterable[str],
    named: Iterable[bytes] = (),
    reads: Sequence[str] = (),
    vendored: Sequence[str] = (),
    has_tests: bool = True,
) -> Choice:
    """`parts` are folders, each with words to run in it. `code` are the files that can name others.

    Besides its patterns, the body has each folder that holds code, and what the code names at the
    top, in its strings or as `named`. `reads` are in neither list. The folders that are
    `vendored` are in the body, with any tests that they have.
    """
    tops = {path.split("/")[0] + "/" * ("/" in path) for path in project.files}
    folders = {path.split("/")[0] + "/" for path in code if "/" in path} - {"doc/", "docs/"}
    words = {word for path in code for word in _words_in_strings(text_in(project, path))}
    words.update(named)
    used = {top for top in tops if os.fsencode(top.rstrip("/")) in words and not _is_private(top)}
    aside = [f"!{anchored(path)}/**" for path in reads if (project.folder / path).is_dir()]
    chosen = sorted(top for top in folders | used if top.rstrip("/") not in reads)
    theirs = [f"{anchored(folder)}/**" for folder in vendored]
    patterns = Project(
        [*body, *map(anchored, chosen), *theirs, *aside],
        [*derive, *aside, *(f"!{pattern}" for pattern in theirs)],
    )
    return Choice(
        carrier if len(parts) == 1 else "several", entry_for(parts), patterns, [*reads], has_tests
    )


def lying(project: Listing, paths: Iterable[str]) -> list[str]:
    """Those that are there, and that no link leads elsewhere."""
    top = project.folder.resolve()
    return [
        path for path in paths if (top / path).exists() and (top / path).resolve() == top / path
    ]
