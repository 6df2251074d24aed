"""Earlier versions of tests in a project with several runners."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property

from physics.runners import RUNNERS, find_runner
from physics.runners.several import NAME, parts_in
from physics.runners.shared.commands import BESIDE, entry_text
from physics.runners.syntax import language_of
from physics.runners.versions import Read, Restored, VersionedTest, Versions

_NAMES = [name for name in RUNNERS if name != NAME]


class SeveralVersions(Versions):
    """Passes each question to every runner's `Versions`, which ignores other languages."""

    builds_each_mutant = True

    @cached_property
    def _all(self) -> list[Versions]:
        """Return the `Versions` of every other built-in runner."""
        return [find_runner(name).versions for name in _NAMES]

    def _of_parts(self, entry: str) -> list[tuple[Versions, str]]:
        """Return each command of an entry as text, with its runner's `Versions`."""
        return [(p.runner.versions, entry_text(p.words)) for p in parts_in(entry)]

    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        """Return the entry and files that give each command its earlier settings."""
        found = [
            versions.settings(command, then, now) for versions, command in self._of_parts(entry)
        ]
        files = {path: data for _, more in found for path, data in more.items()}
        return f" {BESIDE} ".join(command for command, _ in found), files

    def without_new_plugins(
        self, entry: str, changed: Collection[str], then: Read, now: Read
    ) -> str:
        """Return the entry with each command's newly installed plugins turned off."""
        parts = self._of_parts(entry)
        entries = (
            versions.without_new_plugins(command, changed, then, now) for versions, command in parts
        )
        return f" {BESIDE} ".join(entries)

    def restore(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        """Return what every runner restores for its own tests. The first runner wins a clash."""
        found = Restored({}, {})
        for name, versions in zip(_NAMES, self._all, strict=True):
            tests = [n for n in names if name in _runners_of(n.partition("::")[0])]
            files, places = versions.restore(tests, changed, then, now)
            found = Restored(files | found.files, places | found.places)
        return found

    def is_code(self, path: str) -> bool:
        """Return whether any runner takes a file for code that can change what is imported."""
        return any(versions.is_code(path) for versions in self._all)

    def missing_packages(self, explanation: str) -> set[str]:
        """Return the packages that any runner reads as missing in a failure's explanation."""
        return {name for versions in self._all for name in versions.missing_packages(explanation)}

    def make_lenient(self, path: str, file: bytes) -> bytes:
        """Return a test file that is marked to load even if the source has dropped some names."""
        for versions in self._all:
            file = versions.make_lenient(path, file)
        return file

    def text(self, test: VersionedTest) -> str:
        """Return a test's source text, from the first runner that can find it."""
        return next(filter(None, (versions.text(test) for versions in self._all)), "")

    def implications(
        self, new: Collection[VersionedTest], old: Collection[VersionedTest]
    ) -> dict[str, VersionedTest]:
        """Map the name of each new test to an old test that it implies, by any runner."""
        return {k: v for versions in self._all for k, v in versions.implications(new, old).items()}

    def with_statements_of(self, file: bytes, old: Mapping[str, VersionedTest]) -> bytes:
        """Return the file with old tests' statements put in, by the first runner that finds one."""
        able = (versions for versions in self._all if any(map(versions.text, old.values())))
        return next(able, Versions()).with_statements_of(file, old)


@cache
def _runners_of(path: str) -> list[str]:
    """Return the runners that know a file's language, or all of them if none does."""
    return [name for name in _NAMES if language_of(path, name)] or _NAMES
