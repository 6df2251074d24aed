"""Which Go packages a change affects: those that import it, and those that can read any file."""

import os
import re
from collections.abc import Collection

from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
    any_of,
    with_dependents,
)

_READS_ANYTHING = (
    rb'"(?:os/exec|plugin|go/\w+)"|go/packages"|\.go"|\.(?:Walk|WalkDir|ReadDir|Glob)\('
)
"""Code that matches this starts programs, parses Go or lists folders."""
_FOREIGN_IMPORT = (
    rb"(?m:^[ \t]*(?:import[ (]*)?(?:[\w.]+ +)?"
    rb'"(?!(?:%b)["/])[\w-]+\.[\w.-]+/[^"\s]*"[ \r]*(?://.*|\))?$)'
)
"""This matches an import of a third-party package, which may read any of the project's files."""

_READ_NO_CODE = (
    *("github.com/stretchr/testify", "github.com/google/go-cmp", "github.com/google/uuid"),
    *("github.com/pkg/errors", "github.com/spf13/pflag", "gopkg.in/yaml.v3", "go.yaml.in/yaml"),
    *(f"golang.org/x/{name}" for name in ("sync", "sys", "text", "net", "crypto", "exp", "time")),
)
"""These third-party modules are known not to read the project's code."""
modules_in = re.compile(rb'(?m)^module\s+"?([^\s"]+)').findall


class GoDependencies(DependencyAnalysis):
    """Finds the affected tests from the text of Go's imports, a package at a time."""

    def unit_of(self, path: str) -> str:
        """Return a file's folder, since the tests of a package run together."""
        return os.path.dirname(path)

    def changed_dependencies(self, edited: ProjectEdit) -> ChangedDependencies | None:
        """Return the files that a change may affect, or None if it may affect any."""
        tested = set(map(self.unit_of, edited.with_tests))
        for path in edited.before:
            is_a_first_test = path.endswith("_test.go") and self.unit_of(path) not in tested
            is_data_or_vendored = "/testdata/" in f"/{path}" or "/vendor/" in f"/{path}"
            if is_a_first_test or is_data_or_vendored or not path.endswith(".go"):
                return None
        manifests = (edited.files[p] for p in edited.files if os.path.basename(p) == "go.mod")
        own = [os.fsdecode(name) for text in manifests for name in modules_in(text)]
        foreign = _FOREIGN_IMPORT % any_of([*own, *_READ_NO_CODE])

        def pattern_for(paths: Collection[str]) -> re.Pattern[bytes]:
            """Return a pattern for code that may import or read any of these files."""
            folders = {self.unit_of(path) for path in paths if not path.endswith("_test.go")}
            modules = (edited.files.get(os.path.join(folder, "go.mod"), b"") for folder in folders)
            names = [os.fsdecode(name) for text in modules for name in modules_in(text)]
            names += filter(None, map(os.path.basename, folders))
            imports = [rb'["`/](?:%b)["`]' % any_of(names)] if names else []
            return re.compile(b"|".join([*imports, _READS_ANYTHING, foreign]))

        def shares_a_package(path: str, other: str) -> bool:
            """Return whether `other` is compiled along with `path`, as a file of the same package.

            A test file is compiled only along with other test files.
            """
            is_loaded = path.endswith("_test.go") or not other.endswith("_test.go")
            return is_loaded and self.unit_of(path) == self.unit_of(other)

        code = (p for p in edited.files if p.endswith(".go") and "/vendor/" not in f"/{p}")
        affected = with_dependents(
            edited.before, {p: edited.files[p] for p in code}, pattern_for, shares_a_package
        )
        return ChangedDependencies(paths=affected, must_list=affected.isdisjoint(edited.with_tests))
