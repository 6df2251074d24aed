"""Vendored packages: third-party code that is checked in to a project.

A package that only tests use counts as a test helper. It is in the identity of each test that names
it, and earlier tests run with its earlier version. `Versions.restore` cannot list the project's
files, and so cannot tell who uses a package. It therefore sends the earlier version of every
vendored file that changed, and the run chooses among them.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from pathlib import PurePosixPath

from physics.core.ids import hash_bytes, hash_value
from physics.execution.working_copy import Content, Link
from physics.runners.shared.outline import Item
from physics.runners.versions import Read

EARLIER = ".physics-earlier/"
"""The earlier versions are sent to a run in this folder."""

_ADDED = f"{EARLIER}added.json"
"""This file lists the vendored files that did not exist then."""


class Vendored:
    """A project's vendored packages, each named by its folder.

    This base class finds none. A subclass overrides the first three methods for its language.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files

    def package_of(self, path: str) -> str | None:
        """Return the vendored package that a file belongs to, or None."""
        return None

    def needed_by(self, package: str) -> Iterable[str]:
        """Return the packages that a vendored package directly depends on."""
        return ()

    def used_by_source(self) -> Iterable[str]:
        """Return the packages that the project's source uses directly."""
        return ()

    def word_for(self, package: str) -> str:
        """Return the identifier by which code refers to a package."""
        return re.split(r"[^\w$]+", re.sub(r"[./]v\d+$", "", package))[-1]

    def earlier(self, then: "Vendored", changed: Collection[str]) -> dict[str, bytes | None]:
        """Return the earlier version of each changed file of a package that only tests use.

        None stands for a file that did not exist then.
        """
        packages = {path: then.package_of(path) for path in changed}
        test_only = then.packages.keys() - then.source_packages - self.source_packages
        return {path: then.files.get(path) for path in changed if packages[path] in test_only}

    def holds(self, path: str) -> bool:
        """Return whether a file belongs to a vendored package."""
        return self.package_of(path) is not None

    @cached_property
    def packages(self) -> dict[str, list[str]]:
        """Return the paths of each package's files."""
        found: dict[str, list[str]] = {}
        for path in sorted(self.files):
            if package := self.package_of(path):
                found.setdefault(package, []).append(path)
        return found

    @cached_property
    def source_packages(self) -> set[str]:
        """Return the packages that the source uses, directly or through other packages."""
        return self.with_dependencies(self.used_by_source()) if self.packages else set()

    @cached_property
    def _dependencies(self) -> dict[str, set[str]]:
        """Return the vendored packages that each package directly depends on."""
        return {
            package: self.packages.keys() & self.needed_by(package) for package in self.packages
        }

    def with_dependencies(self, packages: Iterable[str]) -> set[str]:
        """Return the vendored ones among these packages, and all that they depend on."""
        found = new = self.packages.keys() & packages
        while new:
            new = {needed for package in new for needed in self._dependencies[package]} - found
            found = found | new
        return found

    def digest_of(self, package: str) -> str:
        """Return a hash of the paths and contents of a package's files."""
        paths = self.packages[package]
        return hash_value("package", {p: hash_bytes("object", self.files[p]) for p in paths})

    @cached_property
    def items(self) -> list[Item]:
        """Return each test-only package as a definition that tests depend on by naming it.

        Its one token is a hash of the package and of its test-only dependencies.
        """
        digests = {
            name: self.digest_of(name) for name in self.packages.keys() - self.source_packages
        }
        found = []
        for package in sorted(digests):
            hashes = sorted(
                digests[name] for name in self.with_dependencies([package]) if name in digests
            )
            word = os.fsencode(self.word_for(package))
            found.append(Item((hash_value("packages", hashes).encode(),), frozenset([word])))
        return found


def earlier_packages(changed: Collection[str], then: Read) -> dict[str, bytes]:
    """Return the earlier contents of the changed vendored files, at paths under `EARLIER`.

    One more file there lists those that did not exist then. A run chooses which to put back.
    """
    paths = sorted(path for path in changed if was_vendored(path, then))
    found = {EARLIER + path: data for path in paths if (data := then(path)) is not None}
    added = [path for path in paths if EARLIER + path not in found]
    return {**found, _ADDED: json.dumps(added).encode()} if paths else {}


def was_vendored(path: str, then: Read) -> bool:
    """Return whether a file lay in a vendored npm, Go or Cargo package in the earlier version."""
    if found := re.match(r"(.*/)?node_modules/(@[^/]+/)?[^/]+/", path):
        return any(then(found[0] + name) is not None for name in ("package.json", "index.js"))
    folders = PurePosixPath(path).parents
    marks = [f"{folder}/modules.txt" for folder in folders if folder.name == "vendor"]
    marks += [f"{folder}/.cargo-checksum.json" for folder in folders]
    return any(then(mark) is not None for mark in marks)


def with_earlier_packages(
    files: dict[str, Content | Link], read: Callable[[Mapping[str, bytes]], Vendored | None]
) -> dict[str, Content | Link]:
    """Return the files with each test-only package put back to the version sent in `EARLIER`.

    The files under `EARLIER` are left out. `read` finds the vendored packages among some files.
    """
    if _ADDED not in files:
        return files
    texts = {path: file.data for path, file in files.items() if isinstance(file, Content)}
    added = set(json.loads(texts.pop(_ADDED)))
    sent = {p.removeprefix(EARLIER): texts.pop(p) for p in list(texts) if p.startswith(EARLIER)}
    now = read(texts)
    then = read({p: data for p, data in texts.items() if p not in added} | sent)
    found = {path: file for path, file in files.items() if not path.startswith(EARLIER)}
    if not (now and then):
        return found
    for path, data in now.earlier(then, {*added, *sent}).items():
        file = found.pop(path, None)
        if data is not None:
            found[path] = Content(data, isinstance(file, Content) and file.executable)
    return found
