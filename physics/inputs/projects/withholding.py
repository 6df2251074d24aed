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
"""A larger untracked file counts only if some file names it."""


def untracked_files(tree: Tree, paths: Sequence[str], is_wanted: Callable[[str], bool]) -> Snapshot:
    """Those of some untracked files that a test or a build may touch.

    All but the code that the tests load are withheld. `is_wanted` says which the settings name.
    """
    code = tree.read(path for path in paths if path.endswith(CODE))
    both = tree.files | code
    loaded = (
        loaded_by_tests(both, lambda path: both[path].data, code) & code.keys() if code else set()
    )
    stored = {path: code[path] for path in loaded if not code[path].link}
    may_be_touched = _touching(tree.files | stored, paths, is_wanted)
    others = [
        path
        for path in paths
        if path not in stored and may_be_touched(path, os.lstat(tree.folder / path).st_size)
    ]
    return stored | {path: _withheld(each, tree) for path, each in tree.read(others).items()}


def _touching(
    known: Snapshot, untracked: Sequence[str], is_wanted: Callable[[str], bool]
) -> Callable[[str, int], bool]:
    """Return a test that errs towards yes: a file that is left out could hide a failure."""
    telling = (p for p in known if p.endswith(CODE) or is_a_manifest(p) or is_a_setting(p))
    text = b"\n".join(known[path].data for path in telling)
    with_code = {p.partition("/")[0] for p in known if "/" in p and p.endswith(CODE)}
    with_code |= {p.partition("/")[0] for p in untracked if "/" in p and is_a_manifest(p)}

    @cache
    def is_named(name: str) -> bool:
        word = os.fsencode(name)
        return word in text and bool(re.search(rb"(?<![\w-])%b(?![\w-])" % re.escape(word), text))

    def may_be_touched(path: str, size: int) -> bool:
        name, (top, is_inside, _) = os.path.basename(path), path.partition("/")
        stem, ending = os.path.splitext(name)
        if size > MOST_UNNAMED_BYTES:
            return is_named(name)
        if is_wanted(path) or is_a_manifest(path) or is_a_setting(path) or is_named_a_test(path):
            return True
        if is_inside:
            return top in with_code or is_named(top) or is_named(name)
        is_compiled = ending in (".go", ".c", ".h", ".s") and "go.mod" in known
        return is_compiled or is_named(stem if ending in CODE else name) or is_named(f"*{ending}")

    return may_be_touched


def with_large_files_withheld(files: Snapshot, tree: Tree) -> Snapshot:
    """Git holds these already, and a second copy in the working tree would only be in the way."""
    large, total = [], 0
    data = (path for path in files if not path.endswith(CODE))
    for number, path in enumerate(sorted(data, key=lambda path: (len(files[path].data), path))):
        total += len(files[path].data)
        if total > MOST_DATA_BYTES or number >= MOST_DATA_FILES:
            large.append(path)
    large += [path for path, content in files.items() if len(content.data) > MOST_FILE_BYTES]
    return files | {path: _withheld(files[path], tree) for path in large}


def _withheld(content: Content, tree: Tree) -> Content:
    return replace(content, blob=content.blob or blob_id(content.data, tree.blob_like))
