"""Which files of tests a change can reach, by the paths that files name in their strings."""

import os
import re
import shlex
from collections.abc import Collection
from pathlib import PurePosixPath

from physics.runners.footprints import Altered, Edited, Footprints, any_of, spread
from physics.runners.shared.commands import Command
from physics.runners.shared.javascript.packages import SUFFIXES, is_a_setting

_NEVER_IMPORTED = (".py", ".go", ".rs")
_NAMES_ANYTHING = (
    rb"""["'`](?:\.\.?/?)+["'`]""",
    rb"""["'](?:node:)?(?:fs|child_process|worker_threads|cluster|vm)\b""",
    rb"""["'][\w-]*(?:glob|fs-|execa|spawn|shell)""",
    rb"""\b(?:import|require)\s*\(\s*(?!["'][^"'\n]*["']\s*[,)])""",
    rb"import\.meta\.glob|require\.context",
)
"""A folder by its dots; or what reads files, starts programs or works a path out."""

_is_for_a_compiler = re.compile(
    r"(.*/)?([jt]sconfig[^/]*|babel\.config\.\w+|\.babelrc.*)"
).fullmatch
_has_aliases = re.compile(rb"""\b(paths|alias|imports|jest)["']?\s*:\s*[{[]""").search
_name_in = re.compile(rb'"name"\s*:\s*"([^"]+)"').search


class NodeFootprints(Footprints):
    def altered(self, edited: Edited) -> Altered | None:
        changed = {_tests_of(path) for path in edited.before}
        if Command.of(shlex.split(edited.entry)).before or None in edited.before.values():
            return None  # a build may call its output anything, and a new file may shadow another
        if not all(path.endswith((*SUFFIXES, *_NEVER_IMPORTED)) for path in changed):
            return None
        if not edited.before.keys() <= edited.files.keys():
            return None
        helpers = (path for path in changed if path.endswith(SUFFIXES) and path in edited.derive)
        if not all(path in edited.with_tests for path in helpers):
            return None  # it may have tests now
        files = {path: edited.files[path] for path in edited.files if _can_load(path, edited)}
        reached = spread(changed, files, lambda paths: _naming(paths, edited))
        named = any_of(PurePosixPath(path).name for path in reached)
        if any(map(_is_for_all, reached)) or re.search(named, os.fsencode(edited.entry)):
            return None
        return Altered(paths=reached)


def _tests_of(path: str) -> str:
    """For a file of snapshots. Any other stands for itself."""
    return re.sub(r"__snapshots__/(.*)\.snap$|(?<=\w)\.snapshot$", lambda m: m[1] or "", path)


def _is_for_all(path: str) -> bool:
    return bool(is_a_setting(path) or _is_for_a_compiler(path) or path.endswith("package.json"))


def _can_load(path: str, edited: Edited) -> bool:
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
