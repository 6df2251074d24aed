"""What the runners of JavaScript and TypeScript have in common: Node.js, packages and syntax."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.storage.layout import ASIDE
from physics.execution.survey import entries
from physics.execution.working_copy import Content, Link
from physics.runners import Choice, Listing, Tools
from physics.runners.shared.commands import Command
from physics.runners.shared.finding import asked, installed_with, path_with
from physics.runners.shared.javascript.packages import packages_choice
from physics.runners.shared.javascript.rooted import copy_of, rooted_among
from physics.runners.shared.javascript.totals import Totals, totals_of
from physics.runners.shared.javascript.workspaces import (
    MANIFEST,
    fault_in,
    is_a_setting,
    manifest_in,
)
from physics.runners.shared.jobs import Done, Job
from physics.runners.shared.tool import Tool

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.shared.vendored import Vendored
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions

MODULES = "node_modules"

DEEPEST = 4
"""So many folders down, a package of a workspace can have dependencies of its own."""

_has_no_package = re.compile(rf"\..*|{MODULES}|{ASIDE}|target|venv").fullmatch


class NodeTool(Tool):
    package = ""
    """The one that must be installed."""

    @property
    def languages(self) -> "Sequence[Language]":
        from physics.runners.shared.javascript.language import LANGUAGES

        return LANGUAGES

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        from physics.runners.shared.javascript.dependencies import NodeFootprints

        return NodeFootprints()

    @cached_property
    def versions(self) -> "Versions":
        from physics.runners.shared.javascript.versions import NodeVersions

        return NodeVersions(self.languages)

    def in_script(self, words: Sequence[str]) -> list[str] | None:
        """Its command, if these words of a package's script run it."""
        name = self.program[0]
        for at, word in enumerate(words):
            if word == name or (f"{MODULES}/" in word and Path(word).stem == name):
                options = [w for w in words[:at] if w.startswith("--") and words[0] == "node"]
                variables = [f"NODE_OPTIONS={' '.join(options)}"] * bool(options)
                return [*variables, name, *words[at + 1 :]]
        return None

    def is_used_by(self, project: Listing, folder: str, manifest: Json) -> bool:
        """For a package with no script that runs it."""
        kinds = (manifest.get(kind) for kind in ("devDependencies", "dependencies"))
        return any(isinstance(its, dict) and self.package in its for its in kinds)

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        return packages_choice(self, project, arguments)

    def find(self, command: Command, home: Path) -> Tools:
        question = ["node", "-p", "process.versions.node + ' ' + process.execPath"]
        version, _, node = asked(question, home / command.folder).partition(" ")
        installed = dict(_installed(home))
        above = PurePosixPath(command.folder, "_").parents
        places = (home / folder / MODULES / self.package for folder in above)
        if self.package and not any(place.exists() for place in places):
            cause = f"{self.package} is not installed for {home / command.folder}."
            raise Refusal(cause, "Install the project's packages, as with: npm install")
        links = {
            f"{path}/{name}": _target(entry, f"{path}/{name}", home)
            for path, place in installed.items()
            for name, entry in _packages_in(place)
        }
        manifests = [str(home / os.path.dirname(path) / "package.json") for path in installed]
        reads = [*installed_with(node), *installed.values(), *filter(_is_plain, manifests)]
        machine = {"node": node, "major": int(version.partition(".")[0]), "links": links}
        machine["copied"] = rooted_among(links, home)
        return Tools(machine, reads, [node, *installed.values()])

    def links(self, machine: Json) -> Mapping[str, Content | Link]:
        found: dict[str, Content | Link] = {}
        for path, target in machine["links"].items():
            is_copied = path in machine.get("copied", ())
            found |= copy_of(path, target) if is_copied else {path: Link(target)}
        return found

    def settings(self, files: Mapping[str, bytes], command: Command) -> Mapping[str, bytes]:
        own = [path for path in files if f"{MODULES}/" not in path]
        found = {path: files[path] for path in own if is_a_setting(path)}
        for path in (path for path in own if os.path.basename(path) == "package.json"):
            with suppress(Refusal, KeyError):
                found[path] = json.dumps(manifest_in(path, files[path])["jest"]).encode()
        return found

    def vendored(self, files: Mapping[str, bytes], derive: Collection[str]) -> "Vendored":
        from physics.runners.shared.javascript.vendored import TrackedModules

        return TrackedModules(files, derive)

    def fitted(self, files: Mapping[str, Content | Link]) -> Mapping[str, bytes]:
        from physics.runners.shared.javascript.imports import without_lost_imports

        return without_lost_imports(files)

    def totals(self, job: Job) -> Totals:
        """Only a run of all the tests, on source that logs nothing, can be held to a threshold."""
        totals = totals_of(self.program[0], job.command.folder, job.files, job.read)
        has_types = job.wanted is None or any("test-d" in each.path for each in job.wanted)
        has_coverage = job.wanted is None and not job.only_lists
        if job.is_watched or not has_types:
            totals = totals._replace(types=False, types_flag=False)
        if job.is_watched or not has_coverage:
            totals = totals._replace(coverage=False, coverage_flag=False)
        return totals

    def needs_a_plain_run(self, files: Mapping[str, bytes], command: Command) -> bool:
        """Code that logs its steps has other coverage, and its types are not checked."""
        totals = totals_of(self.program[0], command.folder, files, lambda p: files.get(p, b""))
        checks_types = any(b"ts-jest" in data for data in self.settings(files, command).values())
        return totals.coverage or totals.types or checks_types

    def variables(self, machine: Json, place: Path, kept: Path) -> dict[str, str]:
        programs = place / "project" / MODULES / ".bin"
        return {"PATH": path_with(programs, os.path.dirname(machine["node"]))}

    def set_up(self, job: Job) -> None:
        """With `CI` set, no tool writes a snapshot that is missing, or waits for changes."""
        folders = (job.project / each for each in PurePosixPath(job.command.folder, "_").parents)
        programs = [folder / MODULES / ".bin" for folder in folders]
        path = path_with(*programs, os.path.dirname(job.machine["node"]))
        manifest = job.command.folder + MANIFEST
        if manifest in job.files and (fault := fault_in(manifest, job.read(manifest))):
            raise job.ended(Done(1, fault), "before it began")
        job.variables |= {"PATH": path, "CI": "true", "NO_COLOR": "1"}
        job.prepare()


def _installed(home: Path) -> Iterator[tuple[str, str]]:
    """Each folder of packages in a project: its path there, and where it really is."""
    for here, inside, _ in os.walk(home):
        place = os.path.realpath(f"{here}/{MODULES}") if MODULES in inside else ""
        if os.path.basename(place) == MODULES:  # so that a link opens nothing else
            yield os.path.relpath(f"{here}/{MODULES}", home), place
        is_deep = len(Path(here).relative_to(home).parts) >= DEEPEST
        inside[:] = [name for name in inside if not (is_deep or _has_no_package(name))]


def _packages_in(place: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in entries(place):
        if entry.name.startswith("@"):
            yield from ((f"{entry.name}/{each.name}", each) for each in entries(entry.path))
        elif entry.name in (".bin", ".pnpm", ".prisma") or not entry.name.startswith("."):
            yield entry.name, entry


def _target(entry: os.DirEntry[str], path: str, home: Path) -> str:
    """A package of the project's own is the snapshot's."""
    real = Path(os.path.realpath(entry) if entry.is_symlink() else entry)
    if real.is_relative_to(home) and MODULES not in real.relative_to(home).parts:
        return os.path.relpath(real, (home / path).parent)
    return str(real)


def _is_plain(path: str) -> bool:
    return os.path.realpath(path) == path
