"""The packages in Go's `vendor/`, and who imports them."""

import os
import re
from collections.abc import Collection, Iterator, Mapping

from physics.runners.shared.detection import folders_with, innermost_folder
from physics.runners.shared.vendored import Vendored

_MODULES_TXT = "vendor/modules.txt"
_imports_in = re.compile(rb"(?m)^import\s*(\([^)]*\)|[^\n]*)").findall
_paths_in = re.compile(rb'["`]([^"`\s]+)["`]').findall
_helps_tests = re.compile(r"(.*/)?(\w*test(s|ing|utils?|helpers?|data)?|mocks?|fakes?)(/|$)").match


class GoVendor(Vendored):
    """The packages that `go mod vendor` has copied into a project."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """Find the `vendor/` folders among a project's files, by their `modules.txt`."""
        super().__init__(files)
        self._roots = folders_with(files, _MODULES_TXT)
        self._folders = tuple(f"{root}vendor/" for root in self._roots)

    def package_of(self, path: str) -> str | None:
        """Return the folder of a vendored file, or None for any other file."""
        is_vendored = path.startswith(self._folders) and not path.endswith(_MODULES_TXT)
        return os.path.dirname(path) if is_vendored else None

    def needed_by(self, package: str) -> Iterator[str]:
        """Yield the folder that each of a package's imports would have if it were vendored."""
        for path in self.packages[package]:
            yield from self._imported_by(path)

    def used_by_source(self) -> Iterator[str]:
        """Yield the folder that each import of the project's source would have if it were vendored.

        The imports of tests and their helpers are left out.
        """
        for path, data in self.files.items():
            if not path.endswith(".go") or path.endswith("_test.go") or self.holds(path):
                continue
            takes_a_test = re.search(rb"\btesting\.(T|TB|B)\b", data)
            if not (takes_a_test or _helps_tests(os.path.dirname(path))):
                yield from self._imported_by(path)

    def _imported_by(self, path: str) -> Iterator[str]:
        """Return the folder that each of a file's imports would have if it were vendored."""
        root = innermost_folder(self._roots, path)
        blocks = _imports_in(self.files[path]) if path.endswith(".go") else ()
        return (
            f"{root}vendor/{os.fsdecode(name)}" for block in blocks for name in _paths_in(block)
        )

    def earlier(self, then: Vendored, changed: Collection[str]) -> dict[str, bytes | None]:
        """Return the changed files of test-only packages, as `then` has them.

        If a package has since been dropped, `modules.txt` and `go.mod` are returned too, with lines
        that list it again. An upgraded module of which the source uses a part stays as it is today,
        so that it never mixes two versions.
        """
        found = super().earlier(then, changed)
        for root in self._roots:
            old, new = (
                _modules_in(side.files.get(root + _MODULES_TXT, b"")) for side in (then, self)
            )
            added = {root + _MODULES_TXT: "", f"{root}go.mod": ""}
            for heading, names in old.items():
                packages = {f"{root}vendor/{name}" for name in names}
                if heading not in new and not packages.isdisjoint(self.source_packages):
                    found = {p: d for p, d in found.items() if os.path.dirname(p) not in packages}
                elif dropped := {*names}.difference(*new.values()):
                    listed, required = _lines_to_relist(
                        heading, dropped, new, then.files[root + _MODULES_TXT]
                    )
                    added[root + _MODULES_TXT] += listed
                    added[f"{root}go.mod"] += required
            for path in (path for path in added if added[path] and path in self.files):
                found[path] = self.files[path] + added[path].encode()
        return found


def _modules_in(listed: bytes) -> dict[str, list[str]]:
    """Return the packages under each heading of modules.txt."""
    found: dict[str, list[str]] = {}
    names: list[str] = []
    for line in listed.decode(errors="replace").splitlines():
        if line.startswith("# "):
            names = found.setdefault(line, [])
        elif line and not line.startswith("#"):
            names.append(line)
    return found


def _lines_to_relist(
    heading: str, dropped: set[str], new: Collection[str], old: bytes
) -> tuple[str, str]:
    """Return the text to append to modules.txt and to go.mod to list dropped packages again.

    Go ignores a vendored package that is not listed. `heading` is their module's line in `old`, the
    earlier modules.txt, and `new` has the current headings.
    """
    module, version = [*heading.split(), ""][1:3]
    if current := next((line for line in new if line.split()[1] == module), None):
        return "\n".join([current, *sorted(dropped), ""]), ""
    language = re.search(re.escape(heading) + r"\n## .*(go [\d.]+)", old.decode(errors="replace"))
    mark = f"## explicit; {language[1]}" if language else "## explicit"
    lines = [f"# {module} {version}", mark, *sorted(dropped), ""]
    return "\n".join(lines), f"\nrequire {module} {version}\n"
