"""Helpers for `Runner.detect`, which guesses a project's settings from the paths of its files."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from physics.core.bundle import Project
from physics.runners import Choice, Listing, anchored_pattern
from physics.runners.shared.commands import entry_for

TEST_PATTERNS = [
    *("test/", "tests/", "spec/", "t/", "testdata/", "__tests__/", "*.Tests/", "*.bats"),
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "*Test.*", "*Tests.*"),
]
"""These patterns match the usual names and folders of tests, in any language."""

_AUXILIARY = {"test", "tests", "__tests__", "testdata", "vendor", "third_party", "node_modules"}
_is_a_sample = re.compile(r"_*(examples?|fixtures?|templates?|samples?|demos?|docs?)_*").fullmatch
_words_in_strings = re.compile(rb"""(?<=["'`/])[\w.-]*\w(?=["'`/])""").findall
_is_private = re.compile(r"\.env.*|\.npmrc|\.yarnrc.*|\.netrc|\.git.*").fullmatch


def folders_with(paths: Iterable[str], manifest: str) -> list[str]:
    """Return the folders that contain a file named `manifest`, the outermost first.

    Each folder ends with a slash, except the project's top, which is the empty string.
    """
    found = (path for path in paths if path == manifest or path.endswith(f"/{manifest}"))
    return sorted((path.removesuffix(manifest) for path in found), key=lambda f: (len(f), f))


def is_auxiliary(folder: str) -> bool:
    """Return whether a folder is hidden, or lies among examples, docs, tests or vendored code."""
    parts = PurePosixPath(folder).parts
    return any(part in _AUXILIARY or _is_a_sample(part) or part.startswith(".") for part in parts)


def project_folders(project: Listing, manifest: str) -> list[str]:
    """Return the folders that contain a file named `manifest`, except the auxiliary ones."""
    return [folder for folder in folders_with(project.files, manifest) if not is_auxiliary(folder)]


def innermost_folder(folders: Iterable[str], path: str) -> str | None:
    """Return the innermost of the folders that contains the path, or None if none does."""
    return max((folder for folder in folders if path.startswith(folder)), key=len, default=None)


def read_file(project: Listing, path: str) -> bytes:
    """Return the contents of a project's file, or no bytes if there is no such file."""
    place = project.folder / path
    return place.read_bytes() if place.is_file() else b""


def make_choice(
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
    """Return a project's settings, given each folder with the command to run there (`parts`).

    `body` and `derive` are the patterns of the source and of the tests. The source also gets each
    top-level folder that holds a file of `code`, and each top-level entry whose name is in `named`
    or in a string of that code. The paths in `reads` are read in place, so they count as neither
    source nor tests. The `vendored` folders count as source, even where they hold tests. With more
    than one part, the carrier is `several` in place of `carrier`.
    """
    tops = {"".join(path.partition("/")[:2]) for path in project.files}  # A folder keeps its slash.
    folders = {path.split("/")[0] + "/" for path in code if "/" in path} - {"doc/", "docs/"}
    words = {word for path in code for word in _words_in_strings(read_file(project, path))}
    words.update(named)
    used = {top for top in tops if os.fsencode(top.rstrip("/")) in words and not _is_private(top)}
    not_read_in_place = [
        f"!{anchored_pattern(path)}/**" for path in reads if (project.folder / path).is_dir()
    ]
    chosen = sorted(top for top in folders | used if top.rstrip("/") not in reads)
    vendored_patterns = [f"{anchored_pattern(folder)}/**" for folder in vendored]
    patterns = Project(
        [*body, *map(anchored_pattern, chosen), *vendored_patterns, *not_read_in_place],
        [*derive, *not_read_in_place, *(f"!{pattern}" for pattern in vendored_patterns)],
    )
    return Choice(
        carrier if len(parts) == 1 else "several", entry_for(parts), patterns, [*reads], has_tests
    )


def existing_paths(project: Listing, paths: Iterable[str]) -> list[str]:
    """Return the paths that exist in the project and do not pass through a symbolic link."""
    top = project.folder.resolve()
    return [
        path for path in paths if (top / path).exists() and (top / path).resolve() == top / path
    ]
