"""A project's own Python environment, found from its files alone: nothing of it runs unconfined."""

import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from glob import escape, glob
from pathlib import Path
from typing import Self

from physics.core.errors import Refusal
from physics.execution.copies import Copy, copies, from_the_top
from physics.execution.environment import editable_sources, hooked_modules, own_sites, path_entries
from physics.execution.packages import EVERY, stamp
from physics.execution.poetry import POETRY, poetry_python
from physics.execution.survey import Survey, entries, is_within, survey
from physics.execution.worktrees import trees_of

OLDEST = (3, 9)
_LIBRARIES = ("lib", "lib64", "local/lib")
_PARTS = ("bin", "lib", "lib64", "include", "share", "ssl", "etc", "pyvenv.cfg")
"""Of a prefix, which may be someone's home folder."""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefixes: tuple[str, ...]
    sites: tuple[str, ...]
    home: str
    """The project's folder, whose files must never be imported in place of the snapshot's."""

    @classmethod
    def named(cls, name: str, home: Path) -> Self:
        """By a path from the project's folder, a command, or `poetry`. With no name: ours.

        A linked worktree that has no such environment uses that of the main tree.
        """
        if not name:
            return cls(sys.executable, (), tuple(own_sites()), str(home))
        if name == POETRY:
            if (python := next(filter(None, map(poetry_python, trees_of(home))), None)) is None:
                raise Refusal(f"Poetry has no environment for {home}.", "Run: poetry install")
            name = str(python)
        places = (os.path.normpath(tree / os.path.expanduser(name)) for tree in trees_of(home))
        found = filter(None, map(shutil.which, places if "/" in name else [name]))
        hint = "Make that environment and install the project's test dependencies in it."
        if (executable := next(found, None)) is None:
            raise Refusal(f"The project's interpreter, {name}, is not there.", hint)
        executable = os.path.abspath(executable)
        own, base = (Path(each).parents[1] for each in (executable, os.path.realpath(executable)))
        settings = {}
        with suppress(OSError):
            settings = dict(re.findall(r"(?m)^(\S+) = (.*)", (own / "pyvenv.cfg").read_text()))
        bases = [base, *([Path(settings["home"]).resolve().parent] if "home" in settings else [])]
        if not any(glob(f"{escape(str(each))}/lib*/p*/os.py") for each in bases):
            cause = f"{executable} is not a Python interpreter, or is only a shim for one."
            raise Refusal(
                cause, "Name that of the project's environment, such as .venv/bin/python."
            )
        shares = not settings or settings.get("include-system-site-packages") == "true"
        roots = [*([own] if settings else []), *(bases if shares else [])]
        patterns = (f"{escape(str(r))}/{lib}/p*/*-packages" for r in roots for lib in _LIBRARIES)
        sites = {os.path.realpath(site) for pattern in patterns for site in glob(pattern)}
        prefixes = {os.path.realpath(each) for each in [*roots, *bases]}
        return cls(executable, tuple(sorted(prefixes)), tuple(sorted(sites)), str(home))

    def require_fit(self, package: str) -> None:
        """Refuse an environment that is too old, or that lacks the package which runs the suite."""
        versions = re.findall(r"python(\d)\.(\d+)", " ".join(self.sites))
        if versions and max((int(major), int(minor)) for major, minor in versions) < OLDEST:
            cause = f"{self.executable} is older than Python {OLDEST[0]}.{OLDEST[1]}."
            raise Refusal(cause, "Make the project's environment with a newer one.")
        if not self.has(package):
            hint = (
                f"Install it:\n  {self.executable} -m pip install {package}\nOr name another"
                " interpreter: `physics adopt --python PATH`, or later `python` in bundle.yaml."
            )
            raise Refusal(f"{package} is not installed for {self.executable}.", hint)

    def has(self, package: str) -> bool:
        places = [*self.sites, *path_entries(self._installed)]
        return any(os.path.isdir(f"{place}/{package}") for place in places)

    @cached_property
    def distributions(self) -> list[str]:
        """The name and version of each installed package, as in `pytest-9.0.0`."""
        listed = [*self._installed, *(e for p in path_entries(self._installed) for e in entries(p))]
        return sorted(e.name.rpartition(".")[0] for e in listed if e.name.endswith("-info"))

    @cached_property
    def trees(self) -> list[str]:
        """The folders that the project may have been installed from: its own, and the main tree."""
        return list(map(str, trees_of(Path(self.home))))

    @cached_property
    def _installed(self) -> list[os.DirEntry[str]]:
        return [entry for site in self.sites for entry in entries(site)]

    @cached_property
    def folders(self) -> list[str]:
        """All that a worker must read to run it."""
        return [os.path.realpath(f"{prefix}/{part}") for prefix in self.prefixes for part in _PARTS]

    @cached_property
    def sources(self) -> list[str]:
        """The code of other projects that are installed in it as editable."""
        places = editable_sources(self._installed)
        return sorted(p for p in places if not is_within(p, [*self.trees, *self.sites]))

    def survey(self, hidden: set[str]) -> Survey:
        """Its signature changes with any edit of its packages, or of those other projects."""
        found = survey(self.sources, hidden, only_code=True)
        found.files[self.executable] = os.stat(self.executable)
        return replace(found, installed=stamp(EVERY, self.sites))

    @cached_property
    def copies(self) -> list[Copy]:
        """Of the project's own packages. The snapshot must be imported in their place."""
        return list(copies(self._installed, self.trees))

    def editable(self) -> tuple[list[str], dict[str, str]]:
        """How the project itself is installed: its folders on the path, and its hooked modules."""

        def within(path: str) -> bool:
            return is_within(path, self.trees) and not is_within(path, self.sites)

        folders = [from_the_top(p, self.trees) for p in path_entries(self._installed) if within(p)]
        hooks = (entry.path for entry in self._installed if entry.name.endswith("_finder.py"))
        modules = {
            _as_a_path(name, place): from_the_top(place, self.trees)
            for hook in hooks
            for name, place in hooked_modules(Path(hook))
            if within(place)
        }
        roots = (copy.root for copy in self.copies if copy.root)
        return list(dict.fromkeys([*folders, *roots])), modules


def _as_a_path(module: str, place: str) -> str:
    """`a.b` is imported from `a/b`. The name of a file keeps its ending."""
    ending = "" if os.path.isdir(place) else "".join(Path(place).suffixes)
    return module.removesuffix(ending).replace(".", "/") + ending
