"""An adopted project's files as a bundle: read where they lie, and written back there."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from physics.core.bounds import LIMITS
from physics.core.bundle import Project
from physics.core.documents.text import as_text, read_input
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_bytes
from physics.core.storage.index import Index
from physics.core.storage.layout import ASIDE
from physics.core.words import first_few
from physics.inputs.folders import Content, Snapshot
from physics.runners.imports import has_tests, is_named_a_test, loaded_by

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from physics.inputs.projects.trees import Tree

SETTINGS = f"{ASIDE}/bundle.yaml"


class _Settings(NamedTuple):
    project: Project
    entry: str
    reads: list[str]
    bounded: list[str]
    """Patterns for the files that its bounds may read."""


def is_project(folder: Path) -> bool:
    return (folder / SETTINGS).is_file()


def project_of(folder: Path, settings: bytes | None = None) -> Project:
    return _parsed(settings or read_input(folder / SETTINGS)).project


def _parsed(settings: bytes) -> _Settings:
    from physics.bounds.settings import wanted_by
    from physics.core.documents.validate import validated
    from physics.core.documents.yaml12 import read_one
    from physics.inputs.schema import BundlePage

    page = validated(BundlePage, read_one(as_text(settings, SETTINGS), SETTINGS, LIMITS), SETTINGS)
    if page.project is None:
        raise Refusal(f"{SETTINGS} has no `project`.", f"Restore it: git checkout -- {SETTINGS}")
    bounded = wanted_by((each.run, each.derive) for each in page.bounds)
    return _Settings(page.project.parsed(), page.entry, page.needs.reads, bounded)


def _recalled(settings: bytes, index: Index | None) -> _Settings:
    """Parsing is slow to start."""
    key = hash_bytes("project's settings", settings)
    if index and (kept := index.recall(key)):
        return _Settings(Project(**kept[0]), *kept[1:])
    parsed = _parsed(settings)
    if index:
        index.remember(key, [asdict(parsed.project), *parsed[1:]])
    return parsed


def read_project(
    folder: Path, settings: bytes | None = None, index: Index | None = None
) -> Snapshot:
    from physics.inputs.projects.trees import working_tree

    return snapshot_of(working_tree(folder), settings or read_input(folder / SETTINGS), index)


def snapshot_of(tree: "Tree", settings: bytes, index: Index | None = None) -> Snapshot:
    """Tests and their helpers are under `derive/`, and every other file is under `body/`."""
    from physics.inputs.projects.suites import found_in
    from physics.inputs.projects.trees import with_links_followed
    from physics.inputs.projects.withholding import with_large_files_withheld

    parsed = _recalled(settings, index)
    if tree.stale:
        cause = (
            f"The submodule {first_few(tree.stale)} is not at the commit that this project names."
        )
        step = (
            f"Run: git submodule update --recursive\nOr, to name its own: git add {tree.stale[0]}"
        )
        raise Unknown(cause, step)
    files = with_links_followed(
        _belonging(tree, parsed), patterns(parsed.project.derive).match_file
    )
    files = with_large_files_withheld(files, tree) if tree.is_in_git else files
    found = found_in(files, parsed.entry, parsed.project, index, tree)
    tests = set(filter(patterns([*found.derive, *parsed.project.derive]).match_file, files))
    # Django keeps an application's tests in this file, and one can be added at any time.
    tests |= {p for p in files if f"/{p}".endswith("/tests.py") and has_tests(p, files[p].data)}
    tests -= _source_among(tests, files)
    return {"bundle.yaml": Content(settings)} | {
        f"{'derive' if path in tests else 'body'}/{path}": content
        for path, content in sorted(files.items())
    }


def _source_among(tests: set[str], files: Snapshot) -> set[str]:
    """A module such as `ab_test.py` is source if it has no test, and the source imports it."""
    with_source = {os.path.dirname(path) for path in files.keys() - tests if path.endswith(".py")}
    named = (p for p in tests if p.endswith(".py") and os.path.dirname(p) in with_source)
    if not (idle := {p for p in named if is_named_a_test(p) and not has_tests(p, files[p].data)}):
        return set()
    source = files.keys() - tests
    return idle & loaded_by(source, source | idle, lambda path: files[path].data)


def _belonging(tree: "Tree", settings: _Settings) -> Snapshot:
    """What is read in place, or is an exception in the patterns, counts only if it is tracked."""
    from physics.core.storage.tracked import blob_id
    from physics.inputs.projects.withholding import untracked_files

    project, in_place = settings.project, tuple(f"{path.rstrip('/')}/" for path in settings.reads)
    derive, body = patterns(project.derive), patterns([*settings.bounded, *project.body])

    def counts(path: str) -> bool:
        is_an_exception = body.check_file(path).include is False and not derive.match_file(path)
        return not (is_an_exception or f"{path}/".startswith(in_place))

    if not tree.is_in_git:
        files = {path: content for path, content in tree.files.items() if counts(path)}
        others = (p for p in files if not (derive.match_file(p) or body.match_file(p)))
        private = (path for path in files if "/.env" in f"/{path}")
        return files | {
            path: replace(files[path], blob=blob_id(files[path].data))
            for path in (*others, *private)
        }
    if not (untracked := list(filter(counts, tree.untracked))):
        return tree.files
    if not tree.files:  # so that the first commit changes nothing
        return untracked_files(tree, untracked, lambda path: True)
    # A pattern such as `*.py` says which language the project is in, and not that a file is used.
    named = patterns([each for each in (*settings.bounded, *project.body) if each[:2] != "*."])
    return tree.files | untracked_files(
        tree, untracked, lambda path: derive.match_file(path) or named.match_file(path)
    )


def patterns(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise Refusal(f"{SETTINGS}: {error}.", "Write each pattern as in .gitignore.") from None


def as_it_lies(snapshot: Snapshot) -> Snapshot:
    """The same files, by their paths in the project."""
    return {path.partition("/")[2] or SETTINGS: content for path, content in snapshot.items()}
