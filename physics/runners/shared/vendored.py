"""Other people's packages among a project's files. Those that only tests use are tests' helpers.

So such a package is in the identity of each test that names it, and earlier tests run with its
earlier version. `Versions.restored` cannot list the files, and so cannot tell who uses a package.
It sends the earlier version of every vendored file that changed, and the run chooses among them.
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
"""The folder in which the earlier versions reach a run."""

_ADDED = f"{EARLIER}added.json"


class Vendored:
    """A package goes by its folder. A subclass finds them, and reads who uses which."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files

    def package_of(self, path: str) -> str | None:
        return None

    def needed_by(self, package: str) -> Iterable[str]:
        return ()

    def used_by_source(self) -> Iterable[str]:
        return ()

    def word_for(self, package: str) -> str:
        """Return a word that a test must reach in order to use the package."""
        return re.split(r"[^\w$]+", re.sub(r"[./]v\d+$", "", package))[-1]

    def earlier(self, then: "Vendored", changed: Collection[str]) -> dict[str, bytes | None]:
        """Return the earlier version of each changed file that tests alone use. None is absent."""
        packages = {path: then.package_of(path) for path in changed}
        wanted = then.packages.keys() - then.of_source - self.of_source
        return {path: then.files.get(path) for path in changed if packages[path] in wanted}

    def holds(self, path: str) -> bool:
        return self.package_of(path) is not None

    @cached_property
    def packages(self) -> dict[str, list[str]]:
        """The files of each package."""
        found: dict[str, list[str]] = {}
        for path in sorted(self.files):
            if package := self.package_of(path):
                found.setdefault(package, []).append(path)
        return found

    @cached_property
    def of_source(self) -> set[str]:
        return self.with_needs(self.used_by_source()) if self.packages else set()

    @cached_property
    def _needs(self) -> dict[str, set[str]]:
        return {
            package: self.packages.keys() & self.needed_by(package) for package in self.packages
        }

    def with_needs(self, packages: Iterable[str]) -> set[str]:
        found = new = self.packages.keys() & packages
        while new:
            new = {needed for package in new for needed in self._needs[package]} - found
            found = found | new
        return found

    def digest_of(self, package: str) -> str:
        paths = self.packages[package]
        return hash_value("package", {p: hash_bytes("object", self.files[p]) for p in paths})

    @cached_property
    def items(self) -> list[Item]:
        """An item for each package that the source does not use, with all that it needs."""
        digests = {each: self.digest_of(each) for each in self.packages.keys() - self.of_source}
        found = []
        for package in sorted(digests):
            needs = sorted(digests[each] for each in self.with_needs([package]) if each in digests)
            word = os.fsencode(self.word_for(package))
            found.append(Item((hash_value("packages", needs).encode(),), frozenset([word])))
        return found


def earlier_packages(changed: Collection[str], then: Read) -> dict[str, bytes]:
    """Return the files that carry the earlier vendored code to a run."""
    paths = sorted(path for path in changed if was_vendored(path, then))
    found = {EARLIER + path: data for path in paths if (data := then(path)) is not None}
    added = [path for path in paths if EARLIER + path not in found]
    return {**found, _ADDED: json.dumps(added).encode()} if paths else {}


def was_vendored(path: str, then: Read) -> bool:
    if found := re.match(r"(.*/)?node_modules/(@[^/]+/)?[^/]+/", path):
        return any(then(found[0] + name) is not None for name in ("package.json", "index.js"))
    folders = PurePosixPath(path).parents
    marks = [f"{each}/modules.txt" for each in folders if each.name == "vendor"]
    marks += [f"{each}/.cargo-checksum.json" for each in folders]
    return any(then(mark) is not None for mark in marks)


def with_earlier_packages(
    files: dict[str, Content | Link], read: Callable[[Mapping[str, bytes]], Vendored | None]
) -> dict[str, Content | Link]:
    """Put the earlier version of what only tests use in the place of today's."""
    if _ADDED not in files:
        return files
    texts = {path: file.data for path, file in files.items() if isinstance(file, Content)}
    added = set(json.loads(texts.pop(_ADDED)))
    sent = {p.removeprefix(EARLIER): texts.pop(p) for p in list(texts) if p.startswith(EARLIER)}
    now, then = read(texts), read({p: data for p, data in texts.items() if p not in added} | sent)
    found = {path: file for path, file in files.items() if not path.startswith(EARLIER)}
    for path, data in (now.earlier(then, {*added, *sent}) if now and then else {}).items():
        file = found.pop(path, None)
        if data is not None:
            found[path] = Content(data, isinstance(file, Content) and file.executable)
    return found
