"""The base class of the JavaScript and TypeScript runners. This package has what they share."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.execution.working_copy import Content, Link
from physics.runners import Choice, Listing, Tools
from physics.runners.shared.commands import Command, folder_and_parents
from physics.runners.shared.javascript.installed import (
    MODULES,
    Installed,
    NodeInstallation,
    copy_of,
    packages_to_copy,
)
from physics.runners.shared.javascript.managers import not_installed, remedy_in
from physics.runners.shared.javascript.packages import SuiteChecks, packages_choice, suite_checks_of
from physics.runners.shared.javascript.reports import is_a_type_test
from physics.runners.shared.javascript.scripts import (
    VARIABLES,
    ScriptCommand,
    ScriptStep,
    commands_in,
    strip_launcher,
)
from physics.runners.shared.javascript.workspaces import (
    MANIFEST,
    is_a_setting,
    manifest_error,
    parse_manifest,
)
from physics.runners.shared.jobs import Completed, Job
from physics.runners.shared.tool import Tool
from physics.runners.shared.toolchains import installed_with, path_with, query_toolchain

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.shared.identities import Snapshot
    from physics.runners.shared.namespaces import Namespaces
    from physics.runners.shared.vendored import Vendored
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions

_imports_a_runner = re.compile(
    rb"""(?m)(^import\b[^;'"]*|^[^/\n]*\brequire\()["'](vitest|@jest/globals|node:test)["']"""
).search


class NodeTool(Tool):
    """A test tool that runs on Node.js. A subclass gives `program`, `package` and `test`."""

    package = ""
    """This npm package must be installed, unless the name is empty."""
    own_patterns: tuple[str, ...] = ()
    """These match the settings and snapshots that only this tool has."""

    @property
    def languages(self) -> "Sequence[Language]":
        """Return the descriptions of JavaScript, TypeScript and TSX."""
        from physics.runners.shared.javascript.language import LANGUAGES

        return LANGUAGES

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        """Return the analysis that follows a change through the files' imports."""
        from physics.runners.shared.javascript.dependencies import NodeDependencies

        return NodeDependencies()

    @cached_property
    def versions(self) -> "Versions":
        """Return the object that restores earlier tests, with their settings in `package.json`."""
        from physics.runners.shared.javascript.versions import NodeVersions

        return NodeVersions(self.languages)

    def command_in(self, words: Sequence[str]) -> list[str] | None:
        """Return this tool's command if the words of a script run it, or else None.

        Options that the script gives to `node` itself are kept, as `NODE_OPTIONS`.
        """
        name = self.program[0]
        for at, word in enumerate(words):
            if word == name or (f"{MODULES}/" in word and Path(word).stem == name):
                options = [w for w in words[:at] if w.startswith("--") and words[0] == "node"]
                variables = [f"NODE_OPTIONS={' '.join(options)}"] if options else []
                return [*variables, name, *words[at + 1 :]]
        return None

    def takes(self, step: ScriptStep) -> bool:
        """Return whether a step of a script runs this tool."""
        return any(self.command_in(strip_launcher(words)[1]) for words in step.commands)

    def commands_of(self, scripts: Mapping[str, object], folder: str) -> list[ScriptCommand]:
        """Return this tool's commands in the scripts of the package in a folder."""
        return commands_in(scripts, folder, self.command_in)

    def holds_tests(self, data: bytes) -> bool:
        """Return whether a file's text shows it to be a test or a helper, whatever its name."""
        return bool(_imports_a_runner(data))

    def helpers_of(self, project: Listing, command: ScriptCommand) -> list[str]:
        """Return the files that a command loads for its tests, by options that only it has."""
        return []

    def builds_for(self, project: Listing, command: ScriptCommand, *, is_named: bool) -> list[str]:
        """Return the steps to run before a command. If a build `is_named`, the tests may use it."""
        return command.builds if is_named else []

    def is_used_by(self, project: Listing, folder: str, manifest: Json) -> bool:
        """Return whether a package's manifest lists this tool among its dependencies.

        This is asked of a package whose scripts do not run the tool.
        """
        tables = (manifest.get(kind) for kind in ("devDependencies", "dependencies"))
        return any(isinstance(table, dict) and self.package in table for table in tables)

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        """Return the settings for a project in which a package uses this tool, or else None."""
        return packages_choice(self, project, arguments)

    def find(self, command: Command, home: Path) -> Tools:
        """Locate Node.js and the installed packages, or refuse if the tool is not among them."""
        question = ["node", "-p", "process.versions.node + ' ' + process.execPath"]
        version, _, node = query_toolchain(question, home / command.folder).partition(" ")
        installed = Installed(home)
        if self.package and not installed.has(self.package, command.folder):
            raise not_installed(self.package, home / command.folder)
        manifests = [str(home / os.path.dirname(path) / MANIFEST) for path in installed.folders]
        manifests += [str(Path(place).with_name(MANIFEST)) for place in installed.places]
        packages = [*installed.places, *installed.neighbours]
        reads = [*installed_with(node), *packages, *filter(_has_no_symlink, manifests)]
        hoisted = [f"{installed.hoisted}/.bin"] if installed.hoisted else []
        machine = NodeInstallation(
            executable=node,
            major=int(version.partition(".")[0]),
            links=installed.links,
            copied=packages_to_copy(installed.links, home),
            programs=[*hoisted, os.path.dirname(node)],
        )
        return Tools(machine, reads, [node, *packages])

    def remedy(self, command: Command, home: Path, output: str) -> str:
        """Return the step that installs or builds a module which the tests cannot find, or ""."""
        return remedy_in(home / command.folder, output)

    def links(self, machine: NodeInstallation) -> Mapping[str, Content | Link]:
        """Return each installed package as a link, or as files if it has to be copied."""
        found: dict[str, Content | Link] = {}
        for path, target in machine["links"].items():
            is_copied = path in machine["copied"]
            found |= copy_of(path, target) if is_copied else {path: Link(target)}
        return found

    def settings(self, files: Mapping[str, bytes], command: Command) -> Mapping[str, bytes]:
        """Return the tools' configuration files, and the `jest` key of each `package.json`."""
        own = [path for path in files if f"{MODULES}/" not in path]
        found = {path: files[path] for path in own if is_a_setting(path)}
        for path in (path for path in own if os.path.basename(path) == "package.json"):
            with suppress(Refusal, KeyError):
                found[path] = json.dumps(parse_manifest(path, files[path])["jest"]).encode()
        return found

    def vendored(self, files: Mapping[str, bytes], derive: Collection[str]) -> "Vendored":
        """Return the packages in any `node_modules` that git tracks."""
        from physics.runners.shared.javascript.vendored import TrackedModules

        return TrackedModules(files, derive)

    def namespaces(self, snapshot: "Snapshot") -> "Namespaces":
        """Return JavaScript's rules for what the names in a test mean."""
        from physics.runners.shared.javascript.namespaces import NodeNamespaces

        return NodeNamespaces(snapshot)

    def rewrite_lenient_files(self, files: Mapping[str, Content | Link]) -> Mapping[str, bytes]:
        """Return each marked file of earlier tests without the imports that no longer resolve."""
        from physics.runners.shared.javascript.imports import without_lost_imports

        return without_lost_imports(files)

    def suite_checks(self, job: Job) -> SuiteChecks:
        """Return the checks of coverage and types that apply to a job.

        Neither applies to traced code, and a coverage threshold applies only to a run of all tests.
        """
        checks = suite_checks_of(self.program[0], job.command.folder, job.files, job.read)
        has_types = job.selected is None or any(map(is_a_type_test, job.selected))
        has_coverage = job.selected is None and not job.only_lists
        if job.is_traced or not has_types:
            checks = checks._replace(types=False, types_flag=False)
        if job.is_traced or not has_coverage:
            checks = checks._replace(coverage=False, coverage_flag=False)
        return checks

    def needs_a_plain_run(self, files: Mapping[str, bytes], command: Command) -> bool:
        """Return whether the suite checks coverage or types, which traced code would not show."""
        checks = suite_checks_of(
            self.program[0], command.folder, files, lambda p: files.get(p, b"")
        )
        uses_ts_jest = any(b"ts-jest" in data for data in self.settings(files, command).values())
        return checks.coverage or checks.types or uses_ts_jest

    def variables(self, machine: NodeInstallation, place: Path, kept: Path) -> dict[str, str]:
        """Return a PATH that has Node.js and the programs of the installed packages."""
        programs = place / "project" / MODULES / ".bin"
        return {"PATH": path_with(programs, *machine["programs"])}

    def set_up(self, job: Job) -> None:
        """Check the manifest, set the job's variables and run the entry's earlier steps.

        Raise `Ended` if the manifest is invalid or a step fails.
        """
        folders = (job.project / above for above in folder_and_parents(job.command.folder))
        programs = [folder / MODULES / ".bin" for folder in folders]
        path = path_with(*programs, *job.machine["programs"])
        manifest = job.command.folder + MANIFEST
        if manifest in job.files and (error := manifest_error(manifest, job.read(manifest))):
            raise job.exit_error(Completed(1, error), "before it began")
        job.variables |= {"PATH": path, **VARIABLES}
        job.run_earlier_steps()


def _has_no_symlink(path: str) -> bool:
    """Return whether an absolute path passes through no symbolic link."""
    return os.path.realpath(path) == path
