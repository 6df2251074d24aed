"""Makes the writable copy of a snapshot that pytest runs in, with what an install would add."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from physics.execution.inside import raise_if_disk_failed
from physics.execution.interpreters import ROOTS
from physics.execution.snapshot_copies import copies
from physics.runners.pytest import manifests
from physics.runners.pytest.builds import CompiledModules, reader
from physics.runners.pytest.messages import Installation
from physics.runners.requests import Source


class ProjectCopy:
    """A copy of the project in a worker's scratch folder, which imports as the real one does."""

    def __init__(
        self, source: Source, folder: str, compiled: CompiledModules | None, scratch: Path
    ) -> None:
        """Plan a copy under `scratch`, which `make` creates.

        `folder` is the project's folder that pytest runs in, and `compiled` has the snapshot's own
        extension modules, if it has a build.
        """
        self._source = source
        self._installation: Installation = source.machine.installation
        self._folder = folder
        self._compiled = compiled
        self._scratch = scratch
        self.project = scratch / "project"
        self._links = scratch / "modules"
        """This folder has a link for each module that the install maps with an import hook."""

    def make(self) -> list[str]:
        """Copy the snapshot and link in its generated files. Return the folders to import from.

        Any compiled module of the install that this snapshot does not have is made to fail on
        import.
        """
        copies.make(self._source.folder, self.project)
        (self._scratch / "pytest.ini").touch()  # pytest's search for settings ends here.
        self._links.mkdir()
        stale = self._installation["build"]["installed"] if self._compiled else {}
        self._link_outside_files(stale)
        self._link_modules(stale)
        folders = [self.project / folder for folder in self._folders]
        start = self.project / self._folder
        if not (start / "src/__init__.py").exists():
            folders.append(start / "src")
        folders.append(start)
        for path in stale:
            if (self.project / path).parent in folders and not (self.project / path).exists():
                self._hide(Path(path).name.partition(".")[0])
        return list(dict.fromkeys(str(f) for f in [*folders, self._links] if f.is_dir()))

    def _link_outside_files(self, stale: Collection[str]) -> None:
        """Link in the files that tests need from outside the snapshot, except `stale` modules."""
        linked, borrowed = self._source.machine.linked, self._installation.get("borrowed", {})
        for path, place in [
            *linked.items(),
            *borrowed.items(),
            *self._installation["compiled"].items(),
        ]:
            link = Path(os.path.normpath(self.project / os.path.expanduser(path)))
            is_wanted = link.is_relative_to(self._scratch.parent) and path not in stale
            if is_wanted and os.path.exists(place):
                _link(link, place)

    def _link_modules(self, stale: Collection[str]) -> None:
        """Link in the snapshot's compiled modules, and the modules that an import hook maps."""
        if self._compiled:
            for path, place in self._compiled.modules.items():
                (self.project / path).unlink(missing_ok=True)
                _link(self.project / path, place)
        for name, path in sorted(self._installation["modules"].items()):
            if (self.project / path).exists() or path not in stale:
                _link(self._links / name, self.project / path)

    def installed_folders(self) -> list[str]:
        """Return the copy's folders that the install makes importable for any Python process."""
        folders = [os.path.normpath(self.project / folder) for folder in self._folders]
        if self._installation["modules"] or (self._compiled and self._compiled.modules):
            folders.append(str(self._links))
        return folders

    @cached_property
    def _folders(self) -> list[str]:
        """Return the project's folders that hold installed packages, as paths from its top."""
        return list(
            dict.fromkeys([*self._installation["folders"], *self._installed_from_an_index()])
        )

    def _installed_from_an_index(self) -> Iterator[str]:
        """Yield the folders of the project's packages that were installed from an index."""
        read = reader(self._source.folder)
        paths = (p for p in self._source.paths if os.path.basename(p) in manifests.MANIFESTS)
        folders = {
            p.removesuffix(os.path.basename(p)) for p in paths if not manifests.is_auxiliary(p)
        }
        for folder in sorted(folders):
            tops = self._top_level_names(manifests.package_name(folder, read))
            roots = (os.path.normpath(folder + root) for root in ROOTS)
            for root in roots:
                if any((self._source.folder / root / top).exists() for top in tops):
                    yield root
                    break

    def _top_level_names(self, name: str) -> set[str]:
        """Return the modules and packages at the top of an installed distribution."""
        found = set[str]()
        for site in self._installation["sites"] if name else ():
            for entry in os.listdir(site):
                if manifests.normalised(entry.partition("-")[0]) == name:
                    record = (reader(Path(site))(f"{entry}/RECORD") or b"").decode(errors="replace")
                    paths = (line.partition(",")[0] for line in record.splitlines())
                    found.update(p.partition("/")[0] for p in paths if p.endswith(".py"))
        return found - {"", ".."}

    def _hide(self, module: str) -> None:
        """Write a stub that fails on import, in front of the environment's own copy of a module."""
        text = f'raise ModuleNotFoundError("No module named {module!r}", name={module!r})\n'
        if not (self._links / f"{module}.py").is_symlink():
            (self._links / f"{module}.py").write_text(text)


def _link(link: Path, place: Path | str) -> None:
    """Make a symbolic link, unless the path is taken or lies under a link to a read-only folder."""
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(place)
    except OSError as error:
        raise_if_disk_failed(error)
