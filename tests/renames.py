"""Two versions of a small project in memory, and what is inferred and rewritten between them."""

import os
import re

from physics.core.bundle import File
from physics.core.ids import hash_bytes
from physics.runners import find_runner
from physics.runners.renaming.inference import infer
from physics.runners.renaming.rewriting import Rewriting
from physics.runners.renaming.versions import Version


def version(texts):
    """Return the version that has these files. One with `test` in its path is a test file."""
    contents = {
        hash_bytes("object", os.fsencode(text)): os.fsencode(text) for text in texts.values()
    }
    files = {path: File(hash_bytes("object", os.fsencode(text))) for path, text in texts.items()}
    tests = {path: file for path, file in files.items() if "test" in path}
    source = {path: file for path, file in files.items() if path not in tests}
    return Version(source, tests, contents.__getitem__, find_runner("several").languages)


class Refactor:
    """A change to some files. Each pair of `replacements` is a word and what replaces it."""

    def __init__(self, before, *replacements):
        self.before, self.after = before, dict(before)
        for old, new in replacements:
            self.after = {
                path.replace(old, new): re.sub(rf"\b{re.escape(old)}\b", new, text)
                for path, text in self.after.items()
            }

    def then(self, files):
        """Write some files of the new version. None deletes one."""
        self.after = {path: text for path, text in (self.after | files).items() if text is not None}
        return self

    def renames(self):
        return infer(version(self.before), version(self.after))

    def described(self):
        return [rename.describe() for rename in self.renames()]

    def rewriting(self, with_todays_tests=True):
        after = {p: t for p, t in self.after.items() if with_todays_tests or "test" not in p}
        return Rewriting(version(self.before), version(after), self.renames())

    def rewritten(self, with_todays_tests=True, run=()):
        """Return the earlier test files, and the files to `run`, as they run on the new source."""
        rewriting = self.rewriting(with_todays_tests)
        paths = [path for path in self.before if "test" in path or path in run]
        contents = rewriting.contents(paths)
        for path, data in contents.items():
            assert data.count(b"\n") == self.before[path].count("\n"), "no line may move"
        return {
            rewriting.paths.get(path, path): os.fsdecode(contents.get(path, self.before[path]))
            for path in paths
        }

    def todays_tests(self, run=()):
        return {path: text for path, text in self.after.items() if "test" in path or path in run}
