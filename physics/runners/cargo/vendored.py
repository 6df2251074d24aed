"""The crates that `cargo vendor` has copied into a project, and who depends on them."""

import json
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from physics.core.encoding import Json
from physics.execution.folders import remove_tree
from physics.runners.shared.choosing import folders_with
from physics.runners.shared.jobs import Job
from physics.runners.shared.vendored import Vendored

SUMS, MANIFEST = ".cargo-checksum.json", "Cargo.toml"
_NEEDS = ("dependencies", "build-dependencies")


class CargoVendor(Vendored):
    def __init__(self, files: Mapping[str, bytes]) -> None:
        super().__init__(files)
        self._crates = {folder.rstrip("/") for folder in folders_with(files, SUMS)}
        self._by_name: dict[str, list[str]] = {}
        for crate in self._crates:
            self._by_name.setdefault(self.name_of(crate), []).append(crate)

    def package_of(self, path: str) -> str | None:
        above = map(str, PurePosixPath(path).parents) if self._crates else ()
        return next((folder for folder in above if folder in self._crates), None)

    def name_of(self, crate: str) -> str:
        return str(_manifest(self, f"{crate}/").get("package", {}).get("name", crate))

    def word_for(self, package: str) -> str:
        return self.name_of(package).replace("-", "_")

    def needed_by(self, package: str) -> Iterator[str]:
        return self._named_in(_manifest(self, f"{package}/"), {})

    def used_by_source(self) -> Iterator[str]:
        folders = (f for f in folders_with(self.files, MANIFEST) if not self.holds(f + MANIFEST))
        own = [_manifest(self, folder) for folder in folders]
        tables = [each.get("workspace", {}).get("dependencies", {}) for each in own]
        shared = {name: value for table in tables for name, value in table.items()}
        return (crate for manifest in own for crate in self._named_in(manifest, shared))

    def _named_in(self, manifest: Json, shared: Json) -> Iterator[str]:
        for table in (manifest, *manifest.get("target", {}).values()):
            for name, value in (pair for key in _NEEDS for pair in table.get(key, {}).items()):
                renames = (each for each in (value, shared.get(name)) if isinstance(each, dict))
                real = next((each["package"] for each in renames if "package" in each), name)
                yield from self._by_name.get(real, ())

    def earlier(self, then: Vendored, changed: Collection[str]) -> dict[str, bytes | None]:
        """The lock file stays today's, so each crate keeps the manifest that agrees with it.

        Crates that were upgraded go back only if none of them has other dependencies or features.
        """
        found = super().earlier(then, changed)
        crates = {crate for path in found if (crate := then.package_of(path)) in self._crates}
        pairs = {c: (_manifest(then, f"{c}/"), _manifest(self, f"{c}/")) for c in crates if c}
        upgraded = {c for c, (old, new) in pairs.items() if _version(old) != _version(new)}
        if any(_build_of(pairs[c][0]) != _build_of(pairs[c][1]) for c in upgraded):
            crates -= upgraded
        found = {path: data for path, data in found.items() if then.package_of(path) in crates}
        for crate in crates:
            if crate in upgraded:
                found.pop(f"{crate}/{MANIFEST}", None)
            with suppress(ValueError, TypeError):
                sums = json.loads(self.files[f"{crate}/{SUMS}"]) | {"files": {}}
                found[f"{crate}/{SUMS}"] = json.dumps(sums).encode()
        return found


def _manifest(vendored: Vendored, folder: str) -> Json:
    """Cargo itself reports a manifest that cannot be read."""
    with suppress(ValueError):
        return tomllib.loads(vendored.files.get(folder + MANIFEST, b"").decode())
    return {}


def _version(manifest: Json) -> object:
    return manifest.get("package", {}).get("version")


def _build_of(manifest: Json) -> list[object]:
    package = manifest.get("package", {})
    tables = [manifest.get(key) for key in (*_NEEDS, "target", "features", "lib")]
    return [*tables, package.get("edition"), package.get("build")]


def forget_changed_crates(job: Job) -> None:
    """Remove the build of each vendored crate that has changed. Cargo would not notice."""
    vendored = CargoVendor({path: job.read(path) for path in job.files})
    place, known = job.project.parent / "vendored.json", {}
    digests = {crate: vendored.digest_of(crate) for crate in vendored.packages}
    with suppress(OSError, ValueError):
        known = json.loads(place.read_bytes())
    for crate in (crate for crate in digests if known.get(crate) != digests[crate]):
        name = os.path.basename(vendored.name_of(crate))
        for depth in ("*", "*/*"):
            for built in job.project.parent.glob(f"target/{depth}/.fingerprint/{name}-*"):
                remove_tree(str(built))
    if digests:
        place.write_text(json.dumps(known | digests))
