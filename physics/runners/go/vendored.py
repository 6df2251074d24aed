"""The packages in Go's `vendor/`, and who imports them."""

import os
import re
from collections.abc import Collection, Iterator, Mapping

from physics.runners.shared.choosing import folders_with, nearest_of
from physics.runners.shared.vendored import Vendored

_LIST = "vendor/modules.txt"
_imports_in = re.compile(rb"(?m)^import\s*(\([^)]*\)|[^\n]*)").findall
_paths_in = re.compile(rb'["`]([^"`\s]+)["`]').findall
_helps_tests = re.compile(r"(.*/)?(\w*test(s|ing|utils?|helpers?|data)?|mocks?|fakes?)(/|$)").match


class GoVendor(Vendored):
    def __init__(self, files: Mapping[str, bytes]) -> None:
        super().__init__(files)
        self._tops = folders_with(files, _LIST)
        self._folders = tuple(f"{top}vendor/" for top in self._tops)

    def package_of(self, path: str) -> str | None:
        is_vendored = path.startswith(self._folders) and not path.endswith(_LIST)
        return os.path.dirname(path) if is_vendored else None

    def needed_by(self, package: str) -> Iterator[str]:
        for path in self.packages[package]:
            yield from self._imported_by(path)

    def used_by_source(self) -> Iterator[str]:
        """A package of the project's own that is there to help tests is no source."""
        code = (path for path in self.files if path.endswith(".go") and not self.holds(path))
        for path in (path for path in code if not path.endswith("_test.go")):
            imported = list(self._imported_by(path))
            takes_a_test = re.search(rb"\btesting\.(T|TB|B)\b", self.files[path])
            yield from () if takes_a_test or _helps_tests(os.path.dirname(path)) else imported

    def _imported_by(self, path: str) -> Iterator[str]:
        top = nearest_of(self._tops, path)
        blocks = _imports_in(self.files[path]) if path.endswith(".go") else ()
        return (f"{top}vendor/{os.fsdecode(name)}" for each in blocks for name in _paths_in(each))

    def earlier(self, then: Vendored, changed: Collection[str]) -> dict[str, bytes | None]:
        """A module that the source uses in part is never left with parts of two versions."""
        found = super().earlier(then, changed)
        for top in self._tops:
            old, new = (_modules_in(side.files.get(top + _LIST, b"")) for side in (then, self))
            added = {top + _LIST: "", f"{top}go.mod": ""}
            for heading, names in old.items():
                packages = {f"{top}vendor/{name}" for name in names}
                if heading not in new and not packages.isdisjoint(self.of_source):
                    found = {p: d for p, d in found.items() if os.path.dirname(p) not in packages}
                elif lost := {*names}.difference(*new.values()):
                    listed, required = _listed_again(heading, lost, new, then.files[top + _LIST])
                    added[top + _LIST] += listed
                    added[f"{top}go.mod"] += required
            for path in (path for path in added if added[path] and path in self.files):
                found[path] = self.files[path] + added[path].encode()
        return found


def _modules_in(listed: bytes) -> dict[str, list[str]]:
    """Return the packages under each heading of modules.txt."""
    found, names = dict[str, list[str]](), list[str]()
    for line in listed.decode(errors="replace").splitlines():
        if line.startswith("# "):
            names = found.setdefault(line, [])
        elif line and not line.startswith("#"):
            names.append(line)
    return found


def _listed_again(
    heading: str, lost: set[str], new: Collection[str], old: bytes
) -> tuple[str, str]:
    """Return lines for modules.txt and for go.mod. Go ignores a package that is not listed."""
    module, version = [*heading.split(), ""][1:3]
    if current := next((each for each in new if each.split()[1] == module), None):
        return "\n".join([current, *sorted(lost), ""]), ""
    language = re.search(re.escape(heading) + r"\n## .*(go [\d.]+)", old.decode(errors="replace"))
    mark = f"## explicit; {language[1]}" if language else "## explicit"
    lines = [f"# {module} {version}", mark, *sorted(lost), ""]
    return "\n".join(lines), f"\nrequire {module} {version}\n"
