"""The runner for `cargo test`."""

import os
import re
import shutil
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.execution.working_copy import Link, update_copy
from physics.runners import Choice, Listing, Tools, anchored
from physics.runners.shared.choosing import (
    choice_of,
    folders_with,
    homes,
    lying,
    nearest_of,
    text_in,
)
from physics.runners.shared.commands import Command
from physics.runners.shared.finding import asked, installed_with, path_with, program
from physics.runners.shared.jobs import Job, Report
from physics.runners.shared.tool import Tool

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.shared.identities import Snapshot
    from physics.runners.shared.outline import Item
    from physics.runners.shared.vendored import Vendored
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions

_SHARED = ("registry", "git", "config.toml", "config")
"""Of Cargo's own folder, which has credentials too."""

_has_tests = re.compile(rb"#\[(\w+::)*test\b|//[/!] *```").search
_test_modules_in = re.compile(
    rb"#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S*\s+)?mod\s+(\w+)\s*;"
).findall
_is_a_workspace = re.compile(rb"(?m)^\[workspace\b").search


class Cargo(Tool):
    program = ("cargo", "test")

    @property
    def languages(self) -> "list[Language]":
        from physics.runners.cargo.language import RUST

        return [RUST]

    @cached_property
    def versions(self) -> "Versions":
        from physics.runners.cargo.versions import CargoVersions

        return CargoVersions(self.languages)

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        from physics.runners.cargo.dependencies import CargoFootprints

        return CargoFootprints()

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        every = homes(project, "Cargo.toml")
        if not every:
            return None
        sums = folders_with(project.files, ".cargo-checksum.json")
        vendored = sorted({os.path.dirname(folder.rstrip("/")) for folder in sums} - {""})
        every = [folder for folder in every if folder not in sums]
        code = [p for p in project.files if p.endswith(".rs") and "/vendor/" not in f"/{p}"]
        texts = {path: text_in(project, path) for path in code}
        roots = _roots(every, [path for path in code if _has_tests(texts[path])], project)
        parts = [(r, [*self.program, *_members(r, project, arguments), *arguments]) for r in roots]
        names = (".cargo/config.toml", ".cargo/config", "vendor", "Cargo.lock")
        aside = [root + name for root in roots for name in names]
        vendored += [
            path
            for path in aside
            if path not in vendored and any(each.startswith(f"{path}/") for each in project.files)
        ]
        aside = [path for path in aside if path not in vendored]
        modules = {file for path in code for file in _test_files(path, texts[path], project)}
        return choice_of(
            "cargo",
            project,
            parts,
            code=[*code, *(f"{folder}Cargo.toml" for folder in every)],
            body=["*.rs", "Cargo.toml", "Cargo.lock"],
            derive=["tests/", "tests.rs", "snapshots/", *map(anchored, sorted(modules))],
            reads=lying(project, (path for path in aside if path not in project.files)),
            vendored=vendored,
            has_tests=any(map(_has_tests, texts.values())),
        )

    def find(self, command: Command, home: Path) -> Tools:
        found = [program("cargo"), program("rustc")]
        if (rustup := shutil.which("rustup")) and os.path.samefile(rustup, found[0]):
            offline = {"RUSTUP_AUTO_INSTALL": "0"}
            found = [asked(["rustup", "which", "cargo"], home / command.folder, offline)]
        own = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").resolve()
        shared = [str(own / name) for name in _SHARED if (own / name).exists()]
        folders = [os.path.dirname(os.path.realpath(each)) for each in found]
        reads = [*shared, *(path for each in found for path in installed_with(each))]
        marks = [f"{folder}/{name}" for folder in folders for name in ("cargo", "rustc")]
        marks += [str(own / "registry/cache")]
        return Tools({"folders": folders, "shared": shared}, reads, marks, builds=True)

    def test(self, job: Job) -> Report:
        from physics.runners.cargo.report import CargoRun
        from physics.runners.cargo.vendored import forget_changed_crates

        job.variables |= self.variables(job.machine, job.project.parent, job.kept)
        forget_changed_crates(job)
        return CargoRun(job).report()

    def variables(self, machine: Json, place: Path, kept: Path) -> dict[str, str]:
        home = place / "home"
        if not (home / "shared").exists() or (home / "shared").read_text() != str(machine):
            update_copy(home, {os.path.basename(each): Link(each) for each in machine["shared"]})
            (home / "shared").write_text(str(machine))
        return {
            "PATH": path_with(*machine["folders"]),
            "CARGO_HOME": str(home),
            "CARGO_TARGET_DIR": str(place / "target"),
            "CARGO_NET_OFFLINE": "true",
        }

    def vendored(self, files: Mapping[str, bytes], derive: Collection[str]) -> "Vendored":
        from physics.runners.cargo.vendored import CargoVendor

        return CargoVendor(files)

    def beside(self, snapshot: "Snapshot", path: str) -> "Iterator[Item]":
        """The helpers that the source offers to tests, outside their own module."""
        for other, data in () if path.startswith("tests/") else snapshot.files.items():
            is_likely = other not in snapshot.derive and b"cfg(test)" in data
            if is_likely and (outline := snapshot.outline(other)):
                offered = (item for item in outline.round(None) if item.defines)
                yield from (item for item in offered if {b"pub", b"cfg"} & {*item.tokens})


def _roots(crates: Sequence[str], with_tests: Sequence[str], project: Listing) -> list[str]:
    """Return the outermost crates, and the inner ones with tests that no workspace has."""
    workspaces = [f for f in crates if _is_a_workspace(text_in(project, f"{f}Cargo.toml"))]

    def is_apart(crate: str) -> bool:
        workspace = nearest_of(workspaces, crate)
        return workspace in (None, crate) or crate.startswith(_excluded(workspace or "", project))

    apart = list(filter(is_apart, crates))
    tested = {nearest_of(apart, path) for path in with_tests}
    outermost = [
        f for f in crates if not any(f != other and f.startswith(other) for other in crates)
    ]
    return [crate for crate in apart if crate in outermost or crate in tested]


def _excluded(workspace: str, project: Listing) -> tuple[str, ...]:
    with suppress(ValueError, KeyError, TypeError):
        table = tomllib.loads(text_in(project, f"{workspace}Cargo.toml").decode())["workspace"]
        names = {*table["exclude"]} - {*table.get("members", ())}
        return tuple(f"{os.path.normpath(workspace + name)}/" for name in names)
    return ()


def _members(root: str, project: Listing, arguments: Sequence[str]) -> list[str]:
    """All of a workspace's, unless the arguments choose."""
    chooses = any(re.match("-p|--(package|workspace|all$)", word) for word in arguments)
    is_a_workspace = _is_a_workspace(text_in(project, f"{root}Cargo.toml"))
    return ["--workspace"] if is_a_workspace and not chooses else []


def _test_files(path: str, text: bytes, project: Listing) -> Iterator[str]:
    """Those that a file declares as modules for tests alone."""
    for name in {os.fsdecode(name) for name in _test_modules_in(text)} - {"tests"}:
        for folder in (os.path.dirname(path), path.removesuffix(".rs")):
            if (file := f"{folder}/{name}.rs") in project.files:
                yield file
            elif f"{folder}/{name}/mod.rs" in project.files:
                yield f"{folder}/{name}/"


RUNNER = Cargo()
