"""The crates that `cargo vendor` has copied into a project, and who depends on them."""

import json
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from physics.core.encoding import Json
from physics.execution.folders import remove_tree
from physics.runners.shared.detection import folders_with
from physics.runners.shared.jobs import Job
from physics.runners.shared.vendored import Vendored

CHECKSUMS, MANIFEST = ".cargo-checksum.json", "Cargo.toml"
_DEPENDENCY_TABLES = ("dependencies", "build-dependencies")


class CargoVendor(Vendored):
    """A project's vendored crates, each of which is a folder with a `.cargo-checksum.json`."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Find the vendored crates among a project's files, and index them by package name."""
        super().__init__(files)
        self._crates = {folder.rstrip("/") for folder in folders_with(files, CHECKSUMS)}
        self._by_name: dict[str, list[str]] = {}
        for crate in self._crates:
            self._by_name.setdefault(self.name_of(crate), []).append(crate)

    def package_of(self, path: str) -> str | None:
        """Return the folder of the vendored crate that holds a file, or None."""
        above = map(str, PurePosixPath(path).parents) if self._crates else ()
        return next((folder for folder in above if folder in self._crates), None)

    def name_of(self, crate: str) -> str:
        """Return the package name in a vendored crate's manifest, or else the crate's folder."""
        return str(_manifest(self, f"{crate}/").get("package", {}).get("name", crate))

    def word_for(self, package: str) -> str:
        """Return the identifier by which Rust code refers to a crate."""
        return self.name_of(package).replace("-", "_")

    def needed_by(self, package: str) -> Iterator[str]:
        """Yield the vendored crates that a crate's manifest depends on."""
        return self._dependencies_in(_manifest(self, f"{package}/"), {})

    def used_by_source(self) -> Iterator[str]:
        """Yield the vendored crates that the project depends on, other than for development."""
        folders = (f for f in folders_with(self.files, MANIFEST) if not self.holds(f + MANIFEST))
        own = [_manifest(self, folder) for folder in folders]
        tables = [manifest.get("workspace", {}).get("dependencies", {}) for manifest in own]
        shared = {name: value for table in tables for name, value in table.items()}
        return (crate for manifest in own for crate in self._dependencies_in(manifest, shared))

    def _dependencies_in(self, manifest: Json, shared: Json) -> Iterator[str]:
        """Yield the folders of a manifest's vendored dependencies, except those for development.

        `shared` is the workspace's table of dependencies, which may rename some.
        """
        for table in (manifest, *manifest.get("target", {}).values()):
            for name, value in (
                pair for key in _DEPENDENCY_TABLES for pair in table.get(key, {}).items()
            ):
                renames = (spec for spec in (value, shared.get(name)) if isinstance(spec, dict))
                real = next((spec["package"] for spec in renames if "package" in spec), name)
                yield from self._by_name.get(real, ())

    def earlier(self, then: Vendored, changed: Collection[str]) -> dict[str, bytes | None]:
        """Return the changed files of test-only crates as `then` has them, with checksums off.

        The lock file stays today's, so an upgraded crate keeps today's manifest. Upgraded crates go
        back only if none of them has changed its dependencies or features.
        """
        found = super().earlier(then, changed)
        crates = {crate for path in found if (crate := then.package_of(path)) in self._crates}
        pairs = {
            crate: (_manifest(then, f"{crate}/"), _manifest(self, f"{crate}/"))
            for crate in crates
            if crate
        }
        upgraded = {crate for crate, (old, new) in pairs.items() if _version(old) != _version(new)}
        if any(
            _build_settings(pairs[crate][0]) != _build_settings(pairs[crate][1])
            for crate in upgraded
        ):
            crates -= upgraded
        found = {path: data for path, data in found.items() if then.package_of(path) in crates}
        for crate in crates:
            if crate in upgraded:
                found.pop(f"{crate}/{MANIFEST}", None)
            with suppress(ValueError, TypeError):
                sums = json.loads(self.files[f"{crate}/{CHECKSUMS}"]) | {"files": {}}
                found[f"{crate}/{CHECKSUMS}"] = json.dumps(sums).encode()
        return found


def _manifest(vendored: Vendored, folder: str) -> Json:
    """Return a folder's parsed manifest, or an empty one if it is invalid. Cargo reports that."""
    with suppress(ValueError):
        return tomllib.loads(vendored.files.get(folder + MANIFEST, b"").decode())
    return {}


def _version(manifest: Json) -> object:
    """Return the package's version in a parsed `Cargo.toml`, or None."""
    return manifest.get("package", {}).get("version")


def _build_settings(manifest: Json) -> list[object]:
    """Return the parts of a manifest that decide how its crate is built."""
    package = manifest.get("package", {})
    tables = [manifest.get(key) for key in (*_DEPENDENCY_TABLES, "target", "features", "lib")]
    return [*tables, package.get("edition"), package.get("build")]


def forget_changed_crates(job: Job) -> None:
    """Make Cargo rebuild each vendored crate that has changed since the last job here.

    Cargo would not notice, so the crate's fingerprints are deleted from the build folder. The
    crates' digests are then saved beside the project's copy, for the next job.
    """
    vendored = CargoVendor({path: job.read(path) for path in job.files})
    place = job.project.parent / "vendored.json"
    known = {}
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
