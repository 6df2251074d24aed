"""Which files of tests a change can reach, by the paths that files name in their strings."""

import os
import re
import shlex
from collections.abc import Collection
from pathlib import PurePosixPath

from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    Edited,
    any_of,
    spread,
)
from physics.runners.shared.commands import Command
from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.shared.javascript.totals import totals_of
from physics.runners.shared.javascript.workspaces import is_a_setting

_NEVER_IMPORTED = (".py", ".go", ".rs")
_NAMES_ANYTHING = (
    rb"""["'`](?:\.\.?/?)+["'`]""",
    rb"""["'](?:node:)?(?:fs|child_process|worker_threads|cluster|vm)\b""",
    rb"""["'][\w-]*(?:glob|fs-|execa|spawn|shell)""",
    rb"""\b(?:import|require)\s*\(\s*(?!["'][^"'\n]*["']\s*[,)])""",
    rb"import\.meta\.glob|require\.context",
)
"""A folder by its dots; or what reads files, starts programs or works a path out."""

_FOREIGN_IMPORT = (
    rb"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']"""
    rb"""(?!node:|(?:%b)["'/])(?:@[\w-]+/)?\w[\w./-]*["']"""
)
"""A dependency may find any file by itself, unless it is known not to."""

_FIND_NO_FILES = [
    *"vitest @jest/globals jest chai sinon fast-check @testing-library react react-dom vue".split(),
    *"lodash zod date-fns assert buffer crypto events os path process stream url util".split(),
]
_is_found_by_a_tool = re.compile(r"(^|/)(node_modules/|\.[^/]+$|[^/]+\.config\.\w+$)").search
_is_a_manifest = re.compile(r"(?!.*node_modules/)(.*/)?package\.json").fullmatch
_is_for_a_compiler = re.compile(
    r"(.*/)?([jt]sconfig[^/]*|babel\.config\.\w+|\.babelrc.*)"
).fullmatch
_has_aliases = re.compile(rb"""\b(paths|alias|imports|jest)["']?\s*:\s*[{[]""").search
_name_in = re.compile(rb'"name"\s*:\s*"([^"]+)"').search


class NodeFootprints(DependencyAnalysis):
    def altered(self, edited: Edited) -> ChangedDependencies | None:
        changed = {_tests_of(path) for path in edited.before}
        command = Command.of(shlex.split(edited.entry))
        tool, read = command.last.words[0], lambda path: edited.files.get(path, b"")
        totals = totals_of(tool, command.folder, edited.files, read)
        if totals.coverage or totals.types or any(map(_is_found_by_a_tool, changed)):
            return None
        if command.before or None in edited.before.values():
            return None  # a build may call its output anything, and a new file may shadow another
        if not all(path.endswith((*SUFFIXES, *_NEVER_IMPORTED)) for path in changed):
            return None
        if not edited.before.keys() <= edited.files.keys():
            return None
        helpers = (path for path in changed if path.endswith(SUFFIXES) and path in edited.derive)
        if not all(path in edited.with_tests for path in helpers):
            return None  # it may have tests now
        files = {path: edited.files[path] for path in edited.files if _can_load(path, edited)}
        manifests = (edited.files[p] for p in edited.files if _is_a_manifest(p))
        own = [os.fsdecode(found[1]) for found in map(_name_in, manifests) if found]
        imports_a_stranger = re.compile(_FOREIGN_IMPORT % any_of([*own, *_FIND_NO_FILES])).search
        is_of_code = any(path.endswith(SUFFIXES) for path in changed)
        finding = [path for path in files if is_of_code and imports_a_stranger(files[path])]
        reached = spread({*changed, *finding}, files, lambda paths: _naming(paths, edited))
        named = any_of(PurePosixPath(path).name for path in reached)
        if any(map(_is_for_all, reached)) or re.search(named, os.fsencode(edited.entry)):
            return None
        return ChangedDependencies(paths=reached)


def _tests_of(path: str) -> str:
    """For a file of snapshots. Any other stands for itself."""
    return re.sub(r"__snapshots__/(.*)\.snap$|(?<=\w)\.snapshot$", lambda m: m[1] or "", path)


def _is_for_all(path: str) -> bool:
    return bool(is_a_setting(path) or _is_for_a_compiler(path) or path.endswith("package.json"))


def _can_load(path: str, edited: Edited) -> bool:
    if "node_modules/" in path:
        return False
    if _is_for_a_compiler(path) or path.endswith("package.json"):
        return bool(_has_aliases(edited.files[path]))
    return path.endswith((*SUFFIXES, ".vue", ".svelte", ".astro", ".mdx")) or _is_for_all(path)


def _naming(paths: Collection[str], edited: Edited) -> re.Pattern[bytes]:
    """A string that ends in the name of a file or of a folder round it, or has its package's."""
    names, packages = set[str](), set[str]()
    names.update(PurePosixPath(path).stem for path in paths if path in edited.with_tests)
    others = (p for p in paths if p not in edited.with_tests and not p.endswith(_NEVER_IMPORTED))
    for path in map(PurePosixPath, others):
        names.update([path.name.partition(".")[0] or path.name, *path.parent.parts])
        manifests = (edited.files.get(str(above / "package.json"), b"") for above in path.parents)
        packages.update(os.fsdecode(found[1]) for found in map(_name_in, manifests) if found)
    patterns = [rb"""["'`/](?:%b)(?:\.[\w.]+|/)?(?:\?\w+)?["'`]""" % any_of(names)] * bool(names)
    patterns += [
        rb"""(?:from|import|require\w*|[mM]ock)\s*\(?\s*["'](?:%b)["'/]""" % any_of(packages)
    ] * bool(packages)
    return re.compile(b"|".join([*patterns, *_NAMES_ANYTHING]))
