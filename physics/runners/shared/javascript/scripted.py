"""The base class of Mocha and AVA, which rely on a package's script for globs and builds."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from glob import glob

from physics.core.encoding import Json
from physics.runners import Listing
from physics.runners.shared.commands import THEN, Command, folder_and_parents, split
from physics.runners.shared.detection import read_file
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.packages import SUFFIXES, has_a_test_script
from physics.runners.shared.javascript.scripts import (
    ScriptCommand,
    ScriptStep,
    commands_in,
    is_a_build,
    names_for_tests,
    steps_of,
)
from physics.runners.shared.javascript.workspaces import MANIFEST, manifest_of, scripts_of
from physics.runners.shared.javascript.wrappers import without_meter
from physics.runners.shared.jobs import Job

_expands_text = re.compile(r"\$[\w{(]|`").search
_names_a_loader = re.compile(r"ts-node|\btsx\b|tsimp|[/-]register\b").search
_builds_named_in = re.compile(r"""[\s"'](?:\.\.?/)*(dist|build|lib|out)/""").findall
_imports_in = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']""").findall
_compiles_by_itself = re.compile(r"""\bcompile["']?\s*:\s*["']tsc""").search
_is_named_a_helper = re.compile(r"test|spec|setup|helper|fixture|mocha|bootstrap|support").search


class ScriptedTool(NodeTool):
    """A test tool whose command is taken from the `test` script, with the steps that prepare it.

    A step whose meaning only a shell knows, such as `mocha $(cat list)`, is left to the runner
    `command`.
    """

    is_own_setting: Callable[[str], object]
    """This says whether a path is that of a settings file which the tool finds by itself."""
    is_a_default_test: Callable[[str], object]
    """This says whether the tool runs a file unasked, given its path from the package's folder."""

    def takes(self, step: ScriptStep) -> bool:
        """Return whether a step of a script runs this tool, with words that need no shell."""
        return not _expands_text(step.whole) and super().takes(step)

    def commands_of(self, scripts: Mapping[str, object], folder: str) -> list[ScriptCommand]:
        """Return the tool's commands in `test`. With no such script, try each `test…` in turn."""
        names = _script_names(scripts)
        found = (list(self._commands_of_script(scripts, name, folder)) for name in names)
        return next(filter(None, found), [])

    def _commands_of_script(
        self, scripts: Mapping[str, object], name: str, folder: str
    ) -> Iterator[ScriptCommand]:
        """Yield the tool's commands in one script, each with the earlier steps that prepare it."""
        earlier: list[str] = []
        steps = (s for outer in steps_of(scripts, name) for s in without_meter(outer, scripts))
        for step in steps:
            if not self.takes(step):
                earlier += step.preparation
                continue
            for here, builds, words in commands_in({"test": step.whole}, folder, self.command_in):
                builds = [*earlier, *builds] if here == folder else builds
                yield ScriptCommand(here, builds, [*step.exported, *words])

    def is_used_by(self, project: Listing, folder: str, manifest: Json) -> bool:
        """Return whether a package lists this tool and has tests for it, and no outer script."""
        read = partial(read_file, project)
        outer = (f"{above}/".removeprefix("./") for above in [*folder_and_parents(folder)][1:])
        if any(has_a_test_script(scripts_of(manifest_of(above, read))) for above in outer):
            return False
        paths = [path.removeprefix(folder) for path in project.files]
        has_tests = any(map(self.is_a_default_test, paths)) or self._settings_text(project, folder)
        return bool(has_tests) and super().is_used_by(project, folder, manifest)

    def builds_for(self, project: Listing, command: ScriptCommand, *, is_named: bool) -> list[str]:
        """Return the steps to run before a command. If a build `is_named`, the tests may use it.

        The script's steps are dropped only if they just compile, and a loader compiles the source
        too. A script with no such step gets the package's `build`, if the tests need its output.
        """
        text = " ".join(["", *command.words, self._settings_text(project, command.folder)])
        if not command.builds:
            is_needed = _needs_an_untracked_build(project, command.folder, text)
            return ["npm", "run", "build", THEN] if is_needed else []
        only_compile = all(is_a_build(" ".join(step)) for step in split(command.builds, THEN))
        is_unused = only_compile and _names_a_loader(text) and not _builds_named_in(text)
        return [] if is_unused and not is_named else command.builds

    def helpers_of(self, project: Listing, command: ScriptCommand) -> list[str]:
        """Return the files that a command or its settings load for the tests, going by name."""
        text = " ".join([*command.words, self._settings_text(project, command.folder)])
        named = {os.path.normpath(command.folder + w) for w in re.findall(r"[\w@./-]+", text)}
        places = {path + ending for path in named for ending in ("", *SUFFIXES)}
        return [
            path
            for path in places.intersection(project.files)
            if _is_named_a_helper(path.removeprefix(command.folder))
        ]

    def _settings_text(self, project: Listing, folder: str) -> str:
        """Return the text of the settings that the tool finds in a package's folder."""
        places = (folder.rstrip("/"), f"{folder}test")
        paths = [
            p for p in project.files if os.path.dirname(p) in places and self.is_own_setting(p)
        ]
        files = {path: read_file(project, path) for path in [*paths, folder + MANIFEST]}
        return b"\n".join(self._settings_among(files).values()).decode(errors="replace")

    def settings(self, files: Mapping[str, bytes], command: Command) -> Mapping[str, bytes]:
        """Return the tool's settings files, any that the command names, and its manifest keys."""
        names = re.findall(r" --(?:config|opts)[ =](\S+)", " ".join(command.last.words))
        named = (os.path.normpath(command.folder + name) for name in names)
        return {path: files[path] for path in named if path in files} | self._settings_among(files)

    def _settings_among(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Return the tool's settings files, and its key in each manifest that has one."""
        found = {}
        for path in (path for path in files if "node_modules/" not in path):
            if self.is_own_setting(path):
                found[path] = files[path]
            elif os.path.basename(path) == MANIFEST:
                manifest = manifest_of(path.removesuffix(MANIFEST), files.__getitem__)
                if self.package in manifest:
                    found[path] = json.dumps(manifest[self.package]).encode()
        return found

    def needs_a_plain_run(self, files: Mapping[str, bytes], command: Command) -> bool:
        """Return whether a loader may check types, which it would not do in traced code."""
        settings = b" ".join(self.settings(files, command).values()).decode(errors="replace")
        words = [*command.last.words, *command.last.variables.values(), settings]
        return bool(command.before or re.search("ts-node|tsimp|typescript", " ".join(words)))


def script_text(job: Job) -> str:
    """Return the steps of the package's test scripts that run a job's tool, one to a line."""
    scripts = scripts_of(manifest_of(job.command.folder, job.read))
    lines = []
    for step in (step for name in _script_names(scripts) for step in steps_of(scripts, name)):
        own = [inner.text for inner in without_meter(step, scripts) if job.words[0] in inner.text]
        lines += [step.text, *own] if own else []
    return "\n".join(lines)


def _script_names(scripts: Mapping[str, object]) -> list[str]:
    """Return the name of the `test` script, or else those of the scripts that may stand for it."""
    return ["test"] if has_a_test_script(scripts) else names_for_tests(scripts)


def with_globs_expanded(words: Sequence[str], job: Job) -> list[str]:
    """Expand each glob that the package's script leaves to the shell, as `sh` would.

    The tool expands the others itself, and it reads `**` differently.
    """
    unquoted = set(script_text(job).split())
    expanded = []
    for word in words:
        is_a_glob = word in unquoted and re.search(r"[*?[]", word)
        expanded += (sorted(glob(word, root_dir=job.folder)) if is_a_glob else []) or [word]
    return expanded


def _needs_an_untracked_build(project: Listing, folder: str, settings: str) -> bool:
    """Return whether a package has a `build` script, and its tests load a folder that git lacks.

    `settings` is the text of the tool's command and settings.
    """
    manifest = manifest_of(folder, partial(read_file, project))
    if "build" not in scripts_of(manifest) or _compiles_by_itself(settings):
        return False
    inside = [path.removeprefix(folder) for path in project.files if path.startswith(folder)]
    tests = (path for path in inside if path.endswith(SUFFIXES) and _is_named_a_helper(path))
    texts = (read_file(project, folder + path).decode(errors="replace") for path in tests)
    imported = {name.rstrip("/") for text in texts for name in _imports_in(text)}
    named = [settings, *(f" {name}/" for name in imported if name.startswith("."))]
    parents = () if _names_a_loader(settings) else ("..", "../..")  # These may mean src/index.ts.
    if imported & {str(manifest.get("name")), *parents}:
        named.append(json.dumps([manifest.get(key) for key in ("exports", "main")]))
    tracked = {path.partition("/")[0] for path in inside}
    return not tracked.issuperset(_builds_named_in(" ".join(named)))
