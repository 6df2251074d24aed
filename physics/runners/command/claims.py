"""A command's claims: their names, and the files that are in their identities."""

import json
import os
import re
import shlex
from collections.abc import Collection, Mapping

from pathspec import GitIgnoreSpec

from physics.core.ids import hash_bytes, hash_value
from physics.core.test_results import OWN_DIGITS
from physics.runners.command.builds import BUILDS, SCRIPTS
from physics.runners.command.steps import NPM_TEST, Claimed, Script, script_in
from physics.runners.shared.choosing import TEST_PATTERNS
from physics.runners.shared.commands import Command
from physics.runners.shared.javascript.packages import SUFFIXES, TEST_KEYS
from physics.runners.shared.javascript.workspaces import (
    MANIFEST,
    ReadFile,
    manifest_of,
    package_folders,
)
from physics.runners.versions import CHECK

OTHER_DIGITS = 32

OF_TYPES = ["*.test-d.*", "test-d/", "*.tst.*"]
"""Tests of types, which tools such as tsd run."""

DERIVE = [
    *TEST_PATTERNS,
    *("/test.*", "/tests.*", "/test-*", "*-test.*", *OF_TYPES, "__snapshots__/"),
    *(".mocharc*", "ava.config.*", ".taprc", "karma.conf.*"),
]

_is_named_a_test = re.compile(r"test|check|spec|verif|smoke|assert").search


def words_of(command: Command) -> tuple[str, ...]:
    return tuple(command.last.words[1:])


def manifest_for(command: Command, paths: Collection[str]) -> str:
    """Return the path that the names of a command's claims start with."""
    words = words_of(command)
    names = next((build.manifests for build in BUILDS if build.words == words), ())
    places = [command.folder + name for name in ((MANIFEST,) if words == NPM_TEST else names)]
    return next(
        (path for path in places if path in paths), [*places, f"{command.folder}command"][0]
    )


def script_for(command: Command, paths: Collection[str], read: ReadFile) -> Script:
    if (words := words_of(command)) == NPM_TEST:
        return script_in(command.folder, paths, read)
    return Script([Claimed(" ".join(words), SCRIPTS.get(words) or shlex.join(words))], False)


def titles_of(claimed: Claimed) -> list[str]:
    return [CHECK, claimed.title] if claimed.is_a_check else [claimed.title]


def files_named(text: str, folder: str, paths: Collection[str]) -> list[str]:
    """Return the files that a command names, and whose own names say that they are tests."""
    named = (os.path.normpath(folder + word) for word in re.findall(r"[\w./@-]+", text))
    return [path for path in named if path in paths and _is_named_a_test(os.path.basename(path))]


class CommandIdentities:
    def __init__(
        self, command: Command, files: Mapping[str, bytes], derive: Collection[str]
    ) -> None:
        self._command, self._files, self._derive = command, files, derive
        self.script = script_for(command, files, self._read)

    def _read(self, path: str) -> bytes:
        return self._files.get(path, b"")

    def of(self, claimed: Claimed) -> str:
        """A check holds no test, so an edited test leaves no earlier version of it."""
        folder, own = self._command.folder, hash_value("command", claimed.text)
        paths = [] if claimed.is_a_check else self._tests_near(claimed)
        tests = {path: hash_bytes("object", self._files[path]) for path in paths}
        manifest = {} if claimed.is_a_check else manifest_of(folder, self._read)
        settings = json.dumps({key: manifest[key] for key in TEST_KEYS if key in manifest})
        before = [[dict(step.variables), list(step.words)] for step in self._command.before]
        facts = [own, folder, tests, settings, before, dict(self._command.last.variables)]
        return own[:OWN_DIGITS] + hash_value("identity", facts)[:OTHER_DIGITS]

    def _tests_near(self, claimed: Claimed) -> list[str]:
        """Those of inner packages are left out, and so are those that another runner claims."""
        folder, files = self._command.folder, self._files
        packages = package_folders(files, self._read) if words_of(self._command) == NPM_TEST else []
        inner = tuple(each for each in packages if each != folder and each.startswith(folder))
        is_a_test = GitIgnoreSpec.from_lines(DERIVE).match_file
        near = {
            path
            for path in files
            if path.startswith(folder) and not path.startswith(inner)
            if path in self._derive
            or (is_a_test(path[len(folder) :]) and "node_modules/" not in path)
        }
        if self.script.has_a_runner:
            taken = (*SUFFIXES, ".snap")
            is_of_types = GitIgnoreSpec.from_lines(OF_TYPES).match_file
            near = {path for path in near if not path.endswith(taken) or is_of_types(path)}
        return sorted(near.union(files_named(claimed.text, folder, files)))
