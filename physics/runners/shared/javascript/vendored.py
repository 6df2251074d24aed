"""The packages of a `node_modules` that git tracks, and who imports them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.shared.javascript.workspaces import MANIFEST, is_a_setting, manifest_of
from physics.runners.shared.vendored import Vendored

_package_prefix = re.compile(r"(.*/)?node_modules/(@[^/]+/)?[^/]+(?=/)").match
_imported_in = re.compile(
    rb"""\b(?:from|import|require)\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)"""
).findall
_DEPENDENCY_TABLES = ("dependencies", "peerDependencies", "optionalDependencies")


class TrackedModules(Vendored):
    """The npm packages that are checked in to a project."""

    def __init__(self, files: Mapping[str, bytes], derive: Collection[str]) -> None:
        """Hold a project's files by path, of which `derive` are the tests."""
        super().__init__(files)
        self._derive = derive

    def package_of(self, path: str) -> str | None:
        """Return the folder of the innermost package that holds a file, or None."""
        found = _package_prefix(path) if "node_modules/" in path else None
        return found[0] if found else None

    def needed_by(self, package: str) -> Iterator[str]:
        """Yield the folders of the packages that a package's manifest depends on."""
        manifest = manifest_of(f"{package}/", lambda path: self.files.get(path, b""))
        tables = (
            manifest[key] for key in _DEPENDENCY_TABLES if isinstance(manifest.get(key), dict)
        )
        return self._resolve([name for table in tables for name in table], f"{package}/{MANIFEST}")

    def used_by_source(self) -> Iterator[str]:
        """Yield the packages that the source imports, and all that no test needs, such as tools."""
        code = [path for path in self.files if path.endswith(SUFFIXES) and not self.holds(path)]
        tests = {path for path in code if path in self._derive and not is_a_setting(path)}
        yield from self.packages.keys() - self.with_dependencies(self._imported_by(tests))
        yield from self._imported_by(path for path in code if path not in tests)

    def _imported_by(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield the folder of each package that these files import."""
        for path in paths:
            yield from self._resolve(map(os.fsdecode, _imported_in(self.files[path])), path)

    def _resolve(self, names: Iterable[str], path: str) -> Iterator[str]:
        """Yield the folder that Node.js would find for each name from a file, or "" for none."""
        for name in names:
            places = (str(above / "node_modules" / name) for above in PurePosixPath(path).parents)
            yield next((place for place in places if place in self.packages), "")
