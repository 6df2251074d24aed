"""Which crates a change affects: those that depend on it, and those that can read any file."""

import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
    any_of,
    with_dependents,
)
from physics.runners.shared.detection import folders_with

_READS_ANYTHING = rb'"\.\.[/"]|\.rs"|Command::new|cargo_bin|read_dir|WalkDir|glob\(|trybuild'
_names_in = re.compile(rb"""(?m)^name\s*=\s*["']([^"']+)""").findall
_renames = re.compile(rb"\bpackage\s*=").search

_READ_NO_CODE = {
    *"anyhow bitflags bytes cfg-if hashbrown indexmap itertools itoa libc log memchr".split(),
    *"once_cell pretty_assertions rand regex serde serde_json smallvec thiserror".split(),
}
"""These crates are known not to read the project's code. Any other dependency may do so."""


class CargoDependencies(DependencyAnalysis):
    """Finds the affected tests from the text of Cargo's manifests, a crate at a time."""

    def changed_dependencies(self, edited: ProjectEdit) -> ChangedDependencies | None:
        """Return the files that a change may affect, or None if it may affect any."""
        manifests = {path for path in edited.files if PurePosixPath(path).name == "Cargo.toml"}

        def crate_of(path: str) -> str:
            """Return the path of the nearest `Cargo.toml` above a file, or "" if there is none."""
            above = (str(folder / "Cargo.toml") for folder in PurePosixPath(path).parents)
            return next(filter(manifests.__contains__, above), "")

        vendored = tuple(folders_with(edited.files, ".cargo-checksum.json"))
        manifests = {path for path in manifests if not path.startswith(vendored)}
        if any(_renames(edited.files[path]) for path in manifests):
            return None
        if any(path.startswith(vendored) for path in edited.before):
            return None
        for path, then in edited.before.items():
            if then is None or path not in edited.files or not path.endswith(".rs"):
                return None
        code = [path for path in edited.files if path.endswith(".rs")]
        code = [path for path in code if not path.startswith(vendored)]
        if _only_integration_tests_changed(edited, code):
            return ChangedDependencies(paths=set(edited.before))
        texts: dict[str, bytes] = {}
        for path in sorted([*manifests, *code]):
            texts[crate_of(path)] = texts.get(crate_of(path), b"") + edited.files[path]

        def pattern_for(crates: Collection[str]) -> re.Pattern[bytes]:
            """Return a pattern for a crate that may depend on or read any of these crates."""
            names = (name for path in crates for name in _names_in(edited.files.get(path, b"")))
            depends = rb"""(?m:^|[."'])(?:%b)["']?\s*[=.\]]""" % any_of(map(bytes.decode, names))
            return re.compile(b"%b|%b" % (depends, _READS_ANYTHING))

        own = {name.decode() for path in manifests for name in _names_in(edited.files[path])}
        unknown = [
            path for path in manifests if _dependencies(edited.files[path]) - own - _READ_NO_CODE
        ]
        affected = with_dependents({*map(crate_of, edited.before), *unknown}, texts, pattern_for)
        paths = {path for path in edited.files if crate_of(path) in affected}
        return ChangedDependencies(paths=paths, must_list=paths.isdisjoint(edited.with_tests))


def _dependencies(manifest: bytes) -> set[str]:
    """Return the names of all the dependencies in a manifest, or none if it is not valid."""
    with suppress(ValueError):
        whole = tomllib.loads(manifest.decode())
        tables = (whole, *whole.get("target", {}).values())
        keys = ("dependencies", "dev-dependencies", "build-dependencies")
        return {name for table in tables for key in keys for name in table.get(key, ())}
    return set()


def _only_integration_tests_changed(edited: ProjectEdit, code: Collection[str]) -> bool:
    """Return whether each changed file is a test program in `tests/` that no other includes."""
    files = [PurePosixPath(path) for path in edited.before]
    if not all(file.parent.name == "tests" and str(file) in edited.with_tests for file in files):
        return False
    if not all(str(file.parent.with_name("Cargo.toml")) in edited.files for file in files):
        return False
    includes = re.compile(rb'mod\s+(%b)\s*;|\.rs"|automod' % any_of(file.stem for file in files))
    return not any(includes.search(edited.files[path]) for path in code)
