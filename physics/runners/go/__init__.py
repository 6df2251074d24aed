"""The runner for `go test`."""

import fnmatch
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.runners import Choice, Listing, Tools
from physics.runners.shared.choosing import (
    choice_of,
    folders_with,
    is_set_aside,
    lying,
    nearest_of,
    text_in,
)
from physics.runners.shared.commands import Command
from physics.runners.shared.finding import asked, path_with
from physics.runners.shared.jobs import Job, Report
from physics.runners.shared.tool import Tool

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.shared.identities import Snapshot
    from physics.runners.shared.outline import Item
    from physics.runners.shared.vendored import Vendored
    from physics.runners.syntax import Language


class Go(Tool):
    program = ("go", "test")

    @property
    def languages(self) -> "list[Language]":
        from physics.runners.go.language import GO

        return [GO]

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        from physics.runners.go.dependencies import GoFootprints

        return GoFootprints()

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        every = folders_with(project.files, "go.mod")
        if not (modules := _own_modules(every, project)):
            return None
        places = sorted(f"{folder}vendor" for folder in {"", *modules})
        vendored = [path for path in places if f"{path}/modules.txt" in project.files]
        untracked = [path for path in places if f"{path}/" in project.ignored]
        code = [p for p in project.files if p.endswith(".go") and "/vendor/" not in f"/{p}"]
        owners = {nearest_of(every, path) for path in code if path.endswith("_test.go")}
        tested = [module for module in modules if module in owners]
        has_packages = any(word.startswith(".") for word in arguments)
        words = [*self.program, *["./..."] * (not has_packages), *arguments]
        return choice_of(
            "go",
            project,
            [(each, words) for each in (tested or modules[:1])[: 1 if has_packages else None]],
            code=code,
            body=["*.go", "*.s", "*.c", "*.h", "go.mod", "go.sum", "go.work", "go.work.sum"],
            derive=["*_test.go", "testdata/", "*.golden"],
            named=_embedded(project, code),
            reads=lying(project, untracked),
            vendored=vendored,
            has_tests=bool(tested),
        )

    def find(self, command: Command, home: Path) -> Tools:
        names = ["GOROOT", "GOMODCACHE", "GOVERSION", "CGO_ENABLED"]
        found = json.loads(asked(["go", "env", "-json", *names], home / command.folder, _OFFLINE))
        root, modules = found["GOROOT"], found["GOMODCACHE"]
        reads, marks = (
            [root, f"{root}/bin/go", modules],
            [f"{root}/bin/go", f"{modules}/cache/download"],
        )
        return Tools(found, reads, marks, builds=True)

    def test(self, job: Job) -> Report:
        from physics.runners.go.report import go_test

        job.variables |= self.variables(job.machine, job.project.parent, job.kept)
        return go_test(job)

    def variables(self, machine: Json, place: Path, kept: Path) -> dict[str, str]:
        (telemetry := Path.home() / ".config/go/telemetry").mkdir(parents=True, exist_ok=True)
        (telemetry / "mode").write_text("off")
        return {
            "PATH": path_with(f"{machine['GOROOT']}/bin"),
            "GOCACHE": str(kept / "built"),
            "GOPROXY": "off",
            "GOTOOLCHAIN": "local",
            **{name: machine[name] for name in ("GOROOT", "GOMODCACHE", "CGO_ENABLED")},
        }

    def vendored(self, files: Mapping[str, bytes], derive: Collection[str]) -> "Vendored":
        from physics.runners.go.vendored import GoVendor

        return GoVendor(files)

    def beside(self, snapshot: "Snapshot", path: str) -> "Iterator[Item]":
        for other in snapshot.derive:
            is_beside = other != path and PurePosixPath(other).parent == PurePosixPath(path).parent
            if is_beside and (outline := snapshot.outline(other)):
                yield from outline.items_of(outline.code.root)


_OFFLINE = {"GOPROXY": "off", "GOFLAGS": ""}


def _embedded(project: Listing, code: Sequence[str]) -> list[bytes]:
    lines = (
        line for path in code for line in re.findall(rb"//go:embed (.*)", text_in(project, path))
    )
    patterns = [
        os.fsdecode(w).strip('"').removeprefix("all:") for line in lines for w in line.split()
    ]
    tops = {path.partition("/")[0] for path in project.files}
    return [
        os.fsencode(top)
        for each in patterns
        for top in fnmatch.filter(tops, each.partition("/")[0])
    ]


def _own_modules(every: Sequence[str], project: Listing) -> list[str]:
    """A module in a folder of tests is a suite. A sample is one only if a `go.work` uses it."""
    used = {
        f"{os.path.normpath(folder + os.fsdecode(name))}/"
        for folder in folders_with(project.files, "go.work")
        for name in re.findall(rb"""(?<![^\s"(])\.[^\s")]*""", text_in(project, f"{folder}go.work"))
    }
    plain = {each: re.sub(r"(?<![^/])tests?/", "", each) for each in every}
    return [each for each in every if each in used or not is_set_aside(plain[each])]


RUNNER = Go()
