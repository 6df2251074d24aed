"""Which packages a change can reach: those that import it, and those that can read any file."""

import os
import re
from collections.abc import Collection

from physics.runners.footprints import Altered, Edited, Footprints, any_of, spread

_READS_ANYTHING = (
    rb'"(?:os/exec|plugin|go/\w+)"|go/packages"|\.go"|\.(?:Walk|WalkDir|ReadDir|Glob)\('
)
_module_in = re.compile(rb'(?m)^module\s+"?([^\s"]+)').findall


class GoFootprints(Footprints):
    def unit_of(self, path: str) -> str:
        return os.path.dirname(path)

    def altered(self, edited: Edited) -> Altered | None:
        tested = set(map(self.unit_of, edited.with_tests))
        for path in edited.before:
            is_a_first_test = path.endswith("_test.go") and self.unit_of(path) not in tested
            if is_a_first_test or "/testdata/" in f"/{path}" or not path.endswith(".go"):
                return None

        def naming(paths: Collection[str]) -> re.Pattern[bytes]:
            folders = {self.unit_of(path) for path in paths if not path.endswith("_test.go")}
            modules = (edited.files.get(os.path.join(each, "go.mod"), b"") for each in folders)
            names = [os.fsdecode(name) for text in modules for name in _module_in(text)]
            names += filter(None, map(os.path.basename, folders))
            imports = [rb'["`/](?:%b)["`]' % any_of(names)] * bool(names)
            return re.compile(b"|".join([*imports, _READS_ANYTHING]))

        def inside(path: str, other: str) -> bool:
            is_loaded = path.endswith("_test.go") or not other.endswith("_test.go")
            return is_loaded and self.unit_of(path) == self.unit_of(other)

        files = {path: edited.files[path] for path in edited.files if path.endswith(".go")}
        return Altered(paths=spread(edited.before, files, naming, inside))
