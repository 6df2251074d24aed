"""The packages of a `node_modules` that git tracks, and who imports them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.shared.javascript.workspaces import MANIFEST, is_a_setting, manifest_of
from physics.runners.shared.vendored import Vendored

_package_round = re.compile(r"(.*/)?node_modules/(@[^/]+/)?[^/]+(?=/)").match
_imported_in = re.compile(
    rb"""\b(?:from|import|require)\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)"""
).findall
_NEEDS = ("dependencies", "peerDependencies", "optionalDependencies")


class TrackedModules(Vendored):
    def __init__(self, files: Mapping[str, bytes], derive: Collection[str]) -> None:
        super().__init__(files)
        self._derive = derive

    def package_of(self, path: str) -> str | None:
        found = _package_round(path) if "node_modules/" in path else None
        return found[0] if found else None

    def needed_by(self, package: str) -> Iterator[str]:
        manifest = manifest_of(f"{package}/", lambda path: self.files.get(path, b""))
        tables = (manifest[key] for key in _NEEDS if isinstance(manifest.get(key), dict))
        return self._resolved([name for table in tables for name in table], f"{package}/{MANIFEST}")

    def used_by_source(self) -> Iterator[str]:
        """Compilers and other tools, which no test leads to, stay as they are today too."""
        code = [path for path in self.files if path.endswith(SUFFIXES) and not self.holds(path)]
        tests = {path for path in code if path in self._derive and not is_a_setting(path)}
        yield from self.packages.keys() - self.with_needs(self._imported_by(tests))
        yield from self._imported_by(path for path in code if path not in tests)

    def _imported_by(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            yield from self._resolved(map(os.fsdecode, _imported_in(self.files[path])), path)

    def _resolved(self, names: Iterable[str], path: str) -> Iterator[str]:
        for name in names:
            places = (str(each / "node_modules" / name) for each in PurePosixPath(path).parents)
            yield next((place for place in places if place in self.packages), "")
