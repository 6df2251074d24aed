"""In a worker: the writable copy of a snapshot, with what an install or a build would add to it."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from physics.execution.copies import ROOTS
from physics.execution.inside import require_own_fault
from physics.execution.working_copy import copy_snapshot
from physics.runners.pytest import manifests
from physics.runners.pytest.builds import Built, reader
from physics.runners.requests import Source


class Layout:
    def __init__(self, source: Source, folder: str, built: Built | None, scratch: Path) -> None:
        self._source, self._machine, self._folder = source, source.machine.installation, folder
        self._built, self._scratch = built, scratch
        self.project, self._links = scratch / "project", scratch / "modules"

    def make(self) -> list[str]:
        """Make the project's folder as it is at home. Return the folders to import from."""
        machine, project = self._machine, self.project
        copy_snapshot(self._source.folder, project)
        (self._scratch / "pytest.ini").touch()  # pytest's search for settings ends here.
        self._links.mkdir()
        stale = machine["build"]["installed"] if self._built else {}
        places = [self._source.machine.linked, machine.get("borrowed", {}), machine["compiled"]]
        for path, place in (pair for each in places for pair in each.items()):
            link = Path(os.path.normpath(project / os.path.expanduser(path)))
            is_wanted = link.is_relative_to(self._scratch.parent) and path not in stale
            if is_wanted and os.path.exists(place):
                _link(link, place)
        for path, place in self._built.modules.items() if self._built else ():
            (project / path).unlink(missing_ok=True)
            _link(project / path, place)
        for name, path in sorted(machine["modules"].items()):
            if (project / path).exists() or path not in stale:
                _link(self._links / name, project / path)
        home = project / self._folder
        has_src = not (home / "src/__init__.py").exists()
        folders = [*(project / f for f in self._folders), *[home / "src"] * has_src, home]
        for path in stale:
            if (project / path).parent in folders and not (project / path).exists():
                self._hide(Path(path).name.partition(".")[0])
        return list(dict.fromkeys(str(f) for f in [*folders, self._links] if f.is_dir()))

    def installed(self) -> list[str]:
        """Return the folders that any Python of the environment could import from at home."""
        folders = [os.path.normpath(self.project / folder) for folder in self._folders]
        has_modules = self._machine["modules"] or (self._built and self._built.modules)
        return folders + [str(self._links)] * bool(has_modules)

    @cached_property
    def _folders(self) -> list[str]:
        return list(dict.fromkeys([*self._machine["folders"], *self._installed_from_elsewhere()]))

    def _installed_from_elsewhere(self) -> Iterator[str]:
        """Yield the folders of the project's packages that were installed from an index."""
        read = reader(self._source.folder)
        paths = (p for p in self._source.paths if os.path.basename(p) in manifests.MANIFESTS)
        folders = {p.removesuffix(os.path.basename(p)) for p in paths if not manifests.is_aside(p)}
        for folder in sorted(folders):
            tops = self._tops_of(manifests.name_of(folder, read))
            roots = (os.path.normpath(folder + root) for root in ROOTS)
            having = (r for r in roots if any((self._source.folder / r / t).exists() for t in tops))
            yield from filter(None, [next(having, None)])

    def _tops_of(self, name: str) -> set[str]:
        """Return the modules and packages at the top of an installed distribution."""
        found = set[str]()
        for site in self._machine["sites"] if name else ():
            for each in os.listdir(site):
                if manifests.normalised(each.partition("-")[0]) == name:
                    record = (reader(Path(site))(f"{each}/RECORD") or b"").decode(errors="replace")
                    paths = (line.partition(",")[0] for line in record.splitlines())
                    found.update(p.partition("/")[0] for p in paths if p.endswith(".py"))
        return found - {"", ".."}

    def _hide(self, module: str) -> None:
        """Keep the environment's own copy of a compiled module from being imported."""
        text = f'raise ModuleNotFoundError("No module named {module!r}", name={module!r})\n'
        if not (self._links / f"{module}.py").is_symlink():
            (self._links / f"{module}.py").write_text(text)


def _link(link: Path, place: Path | str) -> None:
    """Unless something is there, or a link above it leads to what cannot be written."""
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(place)
    except OSError as error:
        require_own_fault(error)
