"""Earlier versions of tests, by whichever runner knows them."""

from collections.abc import Collection, Mapping
from functools import cache, cached_property

from physics.runners import RUNNERS, find_runner
from physics.runners.several import NAME, parts_in
from physics.runners.shared.commands import BESIDE, joined
from physics.runners.syntax import language_of
from physics.runners.versions import Read, Restored, Versions, Written

_NAMES = [name for name in RUNNERS if name != NAME]


class SeveralVersions(Versions):
    """Each runner's own leave the files of other languages alone."""

    are_built_afresh = True

    @cached_property
    def _all(self) -> list[Versions]:
        return [find_runner(name).versions for name in _NAMES]

    def _of_parts(self, entry: str) -> list[tuple[Versions, str]]:
        return [(p.runner.versions, joined(p.words)) for p in parts_in(entry)]

    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        found = [versions.settings(its, then, now) for versions, its in self._of_parts(entry)]
        files = {path: data for _, more in found for path, data in more.items()}
        return f" {BESIDE} ".join(its for its, _ in found), files

    def without_new_plugins(
        self, entry: str, changed: Collection[str], then: Read, now: Read
    ) -> str:
        parts = self._of_parts(entry)
        entries = (versions.without_new_plugins(its, changed, then, now) for versions, its in parts)
        return f" {BESIDE} ".join(entries)

    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        found = Restored({}, {})
        for name, versions in zip(_NAMES, self._all, strict=True):
            its = [n for n in names if name in _runners_of(n.partition("::")[0])]
            files, places = versions.restored(its, changed, then, now)
            found = Restored(files | found.files, places | found.places)
        return found

    def is_code(self, path: str) -> bool:
        return any(versions.is_code(path) for versions in self._all)

    def missing_packages(self, explanation: str) -> set[str]:
        return {name for versions in self._all for name in versions.missing_packages(explanation)}

    def lenient(self, path: str, file: bytes) -> bytes:
        for versions in self._all:
            file = versions.lenient(path, file)
        return file

    def text(self, test: Written) -> str:
        return next(filter(None, (versions.text(test) for versions in self._all)), "")

    def implications(
        self, new: Collection[Written], old: Collection[Written]
    ) -> dict[str, Written]:
        return {k: v for versions in self._all for k, v in versions.implications(new, old).items()}

    def with_statements_of(self, file: bytes, old: Mapping[str, Written]) -> bytes:
        knowing = (versions for versions in self._all if any(map(versions.text, old.values())))
        return next(knowing, Versions()).with_statements_of(file, old)


@cache
def _runners_of(path: str) -> list[str]:
    return [name for name in _NAMES if language_of(path, name)] or _NAMES
