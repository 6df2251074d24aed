"""The runner for a suite that no other runner knows. The exit code of its command is the claim.

Its entry is `command WORDS…`. With `command npm test`, each step of the package's script that no
other runner takes is a claim of its own.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from physics.core.bundle import Project
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.execution.working_copy import Content, Link
from physics.runners import Choice, Listing, Tools, anchored
from physics.runners.command.builds import BUILDS, declared_in
from physics.runners.command.claims import (
    DERIVE,
    OF_TYPES,
    CommandIdentities,
    files_named,
    manifest_for,
    titles_of,
    words_of,
)
from physics.runners.command.steps import NPM_TEST, script_in
from physics.runners.shared.choosing import text_in
from physics.runners.shared.commands import Command, entry_for
from physics.runners.shared.finding import installed_with, program
from physics.runners.shared.javascript import MODULES, NodeTool
from physics.runners.shared.javascript.packages import NO_SCRIPT, built_first
from physics.runners.shared.javascript.scripts import ScriptStep, launched
from physics.runners.shared.javascript.workspaces import (
    MANIFEST,
    fault_in,
    manifest_of,
    package_folders,
    scripts_of,
)
from physics.runners.shared.jobs import Job, Report
from physics.runners.shared.tool import Tool

if TYPE_CHECKING:
    from physics.runners.shared.identities import Named, Snapshot
    from physics.runners.shared.vendored import Vendored
    from physics.runners.versions import Versions

_OF_THE_SHELL = {
    *"cd exit export set unset if then else elif fi for while do done case esac".split(),
    *"test [ ! { } . : source true false echo exec eval trap command read wait".split(),
}
_HELPING = ("npm", "pnpm", "yarn", "cc", "c++", "make", "python3")
"""A command may start these without naming them."""


class AnyCommand(Tool):
    program = ("command",)
    is_by_command = True
    takes_all_tests = True
    """Beside other runners it is given every test's file, and takes none from them."""

    @cached_property
    def versions(self) -> "Versions":
        from physics.runners.shared.javascript.versions import NodeVersions

        return NodeVersions(())

    def detect(self, project: Listing, arguments: Sequence[str]) -> Choice | None:
        paths, read = set(project.files), partial(text_in, project)
        parts, named, scripted = list[tuple[str, Sequence[str]]](), list[str](), list[str]()
        for folder in package_folders(paths, read):
            claimed = script_in(folder, paths, read).claimed
            if claimed or fault_in(MANIFEST, read(folder + MANIFEST)):
                parts.append((folder, NPM_TEST))
            if NO_SCRIPT not in str(scripts_of(manifest_of(folder, read)).get("test", NO_SCRIPT)):
                scripted.append(folder)
            tests = (each.text for each in claimed if not each.is_a_check)
            named += files_named(" ".join(tests), folder, paths)
        parts += [(folder, build.words) for folder, build in declared_in(project, scripted)]
        if arguments and project.is_asked:
            parts, named = [("", arguments)], files_named(" ".join(arguments), "", paths)
        if not parts:
            return None
        holding = [folder for folder, words in parts if _holds_tests(folder, words, project)]
        typed = [
            folder for folder, _ in parts if re.search(b"tsd|tstyche", read(folder + MANIFEST))
        ]
        derive = [_under(folder, pattern) for folder in holding for pattern in DERIVE]
        derive += [_under(f, pattern) for f in typed if f not in holding for pattern in OF_TYPES]
        derive += [*map(anchored, named), *[f"!**/{MODULES}/**"] * bool(derive)]
        body = [*(f"{anchored(folder)}**" for folder, _ in parts), "!.env*"]
        manifests = {folder: manifest_of(folder, read) for folder in package_folders(paths, read)}
        builds = {f: built_first(f, manifests) for f, words in parts if words == NPM_TEST}
        entry = entry_for((f, [*builds.get(f, ()), *self.program, *words]) for f, words in parts)
        carrier = "command" if len(parts) == 1 else "several"
        are_anothers = bool(arguments) and not project.is_asked
        return Choice(carrier, entry, Project(body, derive), [], has_tests=not are_anothers)

    def arguments(self, entry: Sequence[str]) -> list[str]:
        if not words_of(Command.of(super().arguments(entry))):
            hint = "Write it as in: `entry: command make test`."
            raise Refusal("The runner command needs a command to run.", hint)
        return list(entry)

    def owns(self, name: str, arguments: Sequence[str]) -> bool:
        """Whether a test, or the file that its name starts with, is this command's."""
        path = name.partition("::")[0]
        return path == manifest_for(Command.of(arguments), [path])

    def find(self, command: Command, home: Path) -> Tools:
        words, node = words_of(command), Tools({"links": {}})
        build = next((each for each in BUILDS if each.words == words), None)
        needed = [*(build.programs if build else words[:1])]
        if words == NPM_TEST:
            if not (needed := _programs_of_script(command.folder, home)):
                return Tools({**node.machine, "folders": [], "stores": {}})
            node = NodeTool().find(command, home)
            needed = _not_installed(needed, command.folder, home)
        needed += [step.words[0] for step in command.before]
        found = [program(name) for name in needed if "/" not in name]
        found += filter(None, map(shutil.which, _HELPING))
        places = {name: Path.home() / name for name in (build.stores if build else ())}
        stores = {name: str(place.resolve()) for name, place in places.items() if place.exists()}
        if places and not stores:
            cause = f"The dependencies of {command.folder or './'} have not been downloaded."
            online = " ".join(word for word in words if word != "--offline")
            raise Refusal(cause, f"Run this there once: {online}")
        folders = list(dict.fromkeys(map(os.path.dirname, found)))
        reads = [path for each in found for path in (each, *installed_with(each))]
        machine = {**node.machine, "folders": folders, "stores": stores}
        reads += [*node.reads, *stores.values()]
        return Tools(machine, reads, [*node.marks, *found], builds=words != NPM_TEST)

    def links(self, machine: Json) -> Mapping[str, Content | Link]:
        return NodeTool().links(machine)

    def vendored(self, files: Mapping[str, bytes], derive: Collection[str]) -> "Vendored":
        return NodeTool().vendored(files, derive)

    def test(self, job: Job) -> Report:
        from physics.runners.command.running import run_claims

        return run_claims(job)

    def identities(
        self, snapshot: "Snapshot", tests: "Sequence[Named]", command: Command
    ) -> list[str]:
        known = CommandIdentities(command, snapshot.files, snapshot.derive)
        by_titles = {tuple(titles_of(each)): known.of(each) for each in known.script.claimed}
        found = [by_titles.get(tuple(test.reported.titles), "0" * 40) for test in tests]
        return [
            f"{each[:-2]}{found[:n].count(each):02x}" if each in found[:n] else each
            for n, each in enumerate(found)
        ]


def _holds_tests(folder: str, words: Sequence[str], project: Listing) -> bool:
    """A script that only checks, or whose tests another runner has, says nothing of their place."""
    if tuple(words) != NPM_TEST:
        return True
    script = script_in(folder, set(project.files), partial(text_in, project))
    return not script.has_a_runner and not all(each.is_a_check for each in script.claimed)


def _under(folder: str, pattern: str) -> str:
    if pattern.startswith("/"):
        return anchored(folder) + pattern[1:]
    return f"{anchored(folder)}**/{pattern}" if folder else pattern


def _programs_of_script(folder: str, home: Path) -> list[str]:
    """Return the programs that the claimed steps start. A script with any step needs Node.js."""
    project = Listing(home, [], ())
    read = partial(text_in, project)
    inner = [str(path.relative_to(home)) for path in (home / folder).glob(f"*/{MANIFEST}")]
    inner += [str(path.relative_to(home)) for path in (home / folder).glob(f"*/*/{MANIFEST}")]
    claimed = script_in(folder, {folder + MANIFEST, *inner}, read).claimed
    plain = (re.split(r"[(`]", each.text)[0] for each in claimed)  # the rest may be arguments
    commands = [words for text in plain for words in ScriptStep("", text).commands]
    names = [name for words in commands for name in _started_by(words)]
    return [*(name for name in names if name not in _OF_THE_SHELL), *["node"] * bool(claimed)]


def _started_by(words: Sequence[str]) -> list[str]:
    first = next((word for word in words if "=" not in word), "")
    started = [first, *launched(words)[1][:1]] if first in ("npx", "cross-env", "env") else [first]
    return [name for name in started if name[:1].isalpha() and "$" not in name]


def _not_installed(names: Sequence[str], folder: str, home: Path) -> list[str]:
    """Return the programs that no package provides, or refuse if the packages are missing."""
    places = [home / above / MODULES for above in PurePosixPath(folder, "_").parents]
    others = [name for name in names if not any((p / ".bin" / name).exists() for p in places)]
    manifest = manifest_of(folder, partial(text_in, Listing(home, [], ())))
    has_dependencies = manifest.get("dependencies") or manifest.get("devDependencies")
    missing = [name for name in others if "/" not in name and not shutil.which(name)]
    if has_dependencies and (missing or not any(place.exists() for place in places)):
        what = f"`{missing[0]}` is" if missing else "Its packages are"
        cause = f"{folder}{MANIFEST} has a test script. {what} not installed."
        raise Refusal(cause, f"Install them, as with: npm install --prefix {home / folder}")
    return others


RUNNER = AnyCommand()
