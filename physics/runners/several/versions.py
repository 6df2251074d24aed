"""Earlier versions of tests in a project with several runners."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property

from physics.runners import RUNNERS, find_runner
from physics.runners.several import NAME, parts_in
from physics.runners.shared.commands import BESIDE, entry_text
from physics.runners.syntax import language_of
from physics.runners.versions import ProjectFiles, Read, Restored, Undone, VersionedTest, Versions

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

    def is_a_type_error(self, name: str, explanation: str) -> bool:
        """Return whether any runner takes a test's failure for one of a check of its types."""
        return any(versions.is_a_type_error(name, explanation) for versions in self._all)

    def text(self, test: VersionedTest) -> str:
        """Return a test's source text, from the first runner that can find it."""
        return next(filter(None, (versions.text(test) for versions in self._all)), "")

    def implications(
        self, new: Collection[VersionedTest], old: Collection[VersionedTest]
    ) -> dict[str, VersionedTest]:
        """Map the name of each new test to an old test that it implies, by any runner."""
        return {k: v for versions in self._all for k, v in versions.implications(new, old).items()}

    def has_same_statements(self, new: VersionedTest, old: VersionedTest) -> bool:
        """Return whether any runner finds that a test has an old one's statements."""
        return any(versions.has_same_statements(new, old) for versions in self._all)

    def undo_changes(
        self, pairs: Collection[tuple[str, str]], then: ProjectFiles, now: ProjectFiles
    ) -> Undone:
        """Return what each command's runner undoes, for its own tests and in its own files."""
        found, parts = Undone({}, {}), parts_in(now.entry)
        for part in parts:
            own = [pair for pair in pairs if all(part.has(name, parts) for name in pair)]
            paths = {path for path in now.test_paths if part.has(path, parts)} if own else ()
            files, functions = part.runner.versions.undo_changes(
                own, then, now._replace(test_paths=paths)
            )
            found = Undone(found.files | files, found.functions | functions)
        return found

    def with_statements_of(self, file: bytes, old: Mapping[str, VersionedTest]) -> bytes:
        """Return the file with old tests' statements put in, by the first runner that finds one."""
        able = (versions for versions in self._all if any(map(versions.text, old.values())))
        return next(able, Versions()).with_statements_of(file, old)


@cache
def _runners_of(path: str) -> list[str]:
    """Return the runners that know a file's language, or all of them if none does."""
    return [name for name in _NAMES if language_of(path, name)] or _NAMES
