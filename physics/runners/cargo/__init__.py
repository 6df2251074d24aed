"""The runner for `cargo test`."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from physics.data.encoding import Json
from physics.runners import Choice, Listing, Tools, anchored
from physics.runners.shared.choosing import choice_of, homes, lying, text_in
from physics.runners.shared.commands import Command
from physics.runners.shared.finding import asked, installed_with, path_with, program
from physics.runners.shared.jobs import Job, Link, Report, lay_out
from physics.runners.shared.tool import Tool

if TYPE_CHECKING:
    from physics.runners.footprints import Footprints
    from physics.runners.shared.identities import Snapshot
    from physics.runners.shared.outline import Item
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
    def footprints(self) -> "Footprints":
        from physics.runners.cargo.footprints import CargoFootprints

        return CargoFootprints()

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        every = homes(project, "Cargo.toml")
        if not (roots := [r for r in every if not any(r != o and r.startswith(o) for o in every)]):
            return None
        code = [p for p in project.files if p.endswith(".rs") and "/vendor/" not in f"/{p}"]
        texts = {path: text_in(project, path) for path in code}
        parts = [(r, [*self.program, *_members(r, project, arguments), *arguments]) for r in roots]
        names = (".cargo/config.toml", ".cargo/config", "vendor", "Cargo.lock")
        aside = [root + name for root in roots for name in names]
        modules = {file for path in code for file in _test_files(path, texts[path], project)}
        return choice_of(
            "cargo",
            project,
            parts,
            code=[*code, *(f"{folder}Cargo.toml" for folder in every)],
            body=["*.rs", "Cargo.toml", "Cargo.lock"],
            derive=["tests/", "tests.rs", "snapshots/", *map(anchored, sorted(modules))],
            reads=lying(project, (path for path in aside if path not in project.files)),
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

        job.variables |= self.variables(job.machine, job.project.parent, job.kept)
        return CargoRun(job).report()

    def variables(self, machine: Json, place: Path, kept: Path) -> dict[str, str]:
        home = place / "home"
        if not (home / "shared").exists() or (home / "shared").read_text() != str(machine):
            lay_out(home, {os.path.basename(each): Link(each) for each in machine["shared"]})
            (home / "shared").write_text(str(machine))
        return {
            "PATH": path_with(*machine["folders"]),
            "CARGO_HOME": str(home),
            "CARGO_TARGET_DIR": str(place / "target"),
            "CARGO_NET_OFFLINE": "true",
        }

    def beside(self, snapshot: "Snapshot", path: str) -> "Iterator[Item]":
        """The helpers that the source offers to tests, outside their own module."""
        for other, data in () if path.startswith("tests/") else snapshot.files.items():
            is_likely = other not in snapshot.derive and b"cfg(test)" in data
            if is_likely and (outline := snapshot.outline(other)):
                offered = (item for item in outline.round(None) if item.defines)
                yield from (item for item in offered if {b"pub", b"cfg"} & {*item.tokens})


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
