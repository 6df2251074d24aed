"""Which untracked files belong to a project, and which files the record knows only by hash."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from physics.core.storage.tracked import blob_id
from physics.inputs.folders import Content, Snapshot
from physics.inputs.projects.trees import Tree
from physics.runners.imports import CODE, is_named_a_test, loaded_by_tests
from physics.runners.manifests import is_a_manifest, is_a_setting

MOST_FILE_BYTES = 4 << 20
MOST_DATA_BYTES, MOST_DATA_FILES = 16 << 20, 5000
"""Of the files that are not code, the smallest are stored until one of these is reached."""

MOST_UNNAMED_BYTES = 64 << 20
"""A larger untracked file belongs to the project only if some file names it."""


def untracked_files(tree: Tree, paths: Sequence[str], is_wanted: Callable[[str], bool]) -> Snapshot:
    """Read those of the untracked files that a test or a build may use.

    All are withheld, except the code that the tests load. `is_wanted` says whether the settings
    name a path.
    """
    code = tree.read(path for path in paths if path.endswith(CODE))
    both = tree.files | code
    loaded: set[str] = set()
    if code:
        new = code.keys() - _moved_tests(code, tree)
        loaded = loaded_by_tests(both, lambda path: both[path].data, new) & code.keys()
    stored = {path: code[path] for path in loaded if not code[path].link}
    may_be_used = _usage_filter(tree.files | stored, paths, is_wanted)
    others = [
        path
        for path in paths
        if path not in stored and may_be_used(path, os.lstat(tree.folder / path).st_size)
    ]
    return stored | {path: _withheld(content, tree) for path, content in tree.read(others).items()}


def _moved_tests(untracked: Snapshot, tree: Tree) -> set[str]:
    """Return the untracked test files that are much like a deleted one, as after a plain `mv`."""
    added, gone = (list(filter(is_named_a_test, paths)) for paths in (untracked, tree.deleted))
    if not (added and gone):
        return set()
    from physics.runners.renaming.matching import ALIKE, similarity

    deleted = [content.data.split() for content in tree.read_deleted(gone).values()]
    words = {path: untracked[path].data.split() for path in added}
    return {path for path in added if any(similarity(words[path], old) > ALIKE for old in deleted)}


def _usage_filter(
    known: Snapshot, untracked: Sequence[str], is_wanted: Callable[[str], bool]
) -> Callable[[str, int], bool]:
    """Return a function that says, from its path and size, whether an untracked file may be used.

    It errs towards yes, because leaving a file out could hide a failure.
    """
    text = b"\n".join(
        content.data
        for path, content in known.items()
        if path.endswith(CODE) or is_a_manifest(path) or is_a_setting(path)
    )
    code = [path for path in known if path.endswith(CODE)]
    manifests = [path for path in untracked if is_a_manifest(path)]
    with_code = {path.partition("/")[0] for path in (*code, *manifests) if "/" in path}

    @cache
    def is_named(name: str) -> bool:
        """Return whether any known code, manifest or setting has this name as a whole word."""
        word = os.fsencode(name)
        return word in text and bool(re.search(rb"(?<![\w-])%b(?![\w-])" % re.escape(word), text))

    def may_be_used(path: str, size: int) -> bool:
        """Return whether a test or a build may use the untracked file with this path and size."""
        name = os.path.basename(path)
        top, is_inside, _ = path.partition("/")
        stem, ending = os.path.splitext(name)
        if size > MOST_UNNAMED_BYTES:
            return is_named(name)
        if is_wanted(path) or is_a_manifest(path) or is_a_setting(path) or is_named_a_test(path):
            return True
        if is_inside:
            return top in with_code or is_named(top) or is_named(name)
        is_compiled = ending in (".go", ".c", ".h", ".s") and "go.mod" in known
        return is_compiled or is_named(stem if ending in CODE else name) or is_named(f"*{ending}")

    return may_be_used


def with_large_files_withheld(files: Snapshot, tree: Tree) -> Snapshot:
    """Return all the files, with very large ones and data past the limits marked as withheld.

    Git holds these already, and a second copy in the working tree would only be in the way.
    """
    large = []
    total = 0
    data = (path for path in files if not path.endswith(CODE))
    for number, path in enumerate(sorted(data, key=lambda path: (len(files[path].data), path))):
        total += len(files[path].data)
        if total > MOST_DATA_BYTES or number >= MOST_DATA_FILES:
            large.append(path)
    large += [path for path, content in files.items() if len(content.data) > MOST_FILE_BYTES]
    return files | {path: _withheld(files[path], tree) for path in large}


def _withheld(content: Content, tree: Tree) -> Content:
    """Return the content with git's id for it, so that only its hash is stored."""
    return replace(content, blob=content.blob or blob_id(content.data, tree.blob_like))
