"""Which packages a change can reach: those that import it, and those that can read any file."""

import os
import re
from collections.abc import Collection

from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    Edited,
    any_of,
    spread,
)

_READS_ANYTHING = (
    rb'"(?:os/exec|plugin|go/\w+)"|go/packages"|\.go"|\.(?:Walk|WalkDir|ReadDir|Glob)\('
)
_FOREIGN_IMPORT = (
    rb"(?m:^[ \t]*(?:import[ (]*)?(?:[\w.]+ +)?"
    rb'"(?!(?:%b)["/])[\w-]+\.[\w.-]+/[^"\s]*"[ \r]*(?://.*|\))?$)'
)
"""A dependency may find any file by itself, unless it is known not to."""

_READ_NO_CODE = (
    *("github.com/stretchr/testify", "github.com/google/go-cmp", "github.com/google/uuid"),
    *("github.com/pkg/errors", "github.com/spf13/pflag", "gopkg.in/yaml.v3", "go.yaml.in/yaml"),
    *(f"golang.org/x/{name}" for name in ("sync", "sys", "text", "net", "crypto", "exp", "time")),
)
_module_in = re.compile(rb'(?m)^module\s+"?([^\s"]+)').findall


class GoFootprints(DependencyAnalysis):
    def unit_of(self, path: str) -> str:
        return os.path.dirname(path)

    def altered(self, edited: Edited) -> ChangedDependencies | None:
        tested = set(map(self.unit_of, edited.with_tests))
        for path in edited.before:
            is_a_first_test = path.endswith("_test.go") and self.unit_of(path) not in tested
            is_apart = "/testdata/" in f"/{path}" or "/vendor/" in f"/{path}"
            if is_a_first_test or is_apart or not path.endswith(".go"):
                return None
        manifests = (edited.files[p] for p in edited.files if os.path.basename(p) == "go.mod")
        own = [os.fsdecode(name) for text in manifests for name in _module_in(text)]
        foreign = _FOREIGN_IMPORT % any_of([*own, *_READ_NO_CODE])

        def naming(paths: Collection[str]) -> re.Pattern[bytes]:
            folders = {self.unit_of(path) for path in paths if not path.endswith("_test.go")}
            modules = (edited.files.get(os.path.join(each, "go.mod"), b"") for each in folders)
            names = [os.fsdecode(name) for text in modules for name in _module_in(text)]
            names += filter(None, map(os.path.basename, folders))
            imports = [rb'["`/](?:%b)["`]' % any_of(names)] * bool(names)
            return re.compile(b"|".join([*imports, _READS_ANYTHING, foreign]))

        def inside(path: str, other: str) -> bool:
            is_loaded = path.endswith("_test.go") or not other.endswith("_test.go")
            return is_loaded and self.unit_of(path) == self.unit_of(other)

        code = (p for p in edited.files if p.endswith(".go") and "/vendor/" not in f"/{p}")
        reached = spread(edited.before, {p: edited.files[p] for p in code}, naming, inside)
        return ChangedDependencies(paths=reached, must_list=reached.isdisjoint(edited.with_tests))
