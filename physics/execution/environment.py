"""The interpreter and packages that workers run with: what they can import, and its fingerprint."""

import os
import re
import site
import sys
import sysconfig
from ast import literal_eval
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

from physics.core.encoding import decode
from physics.core.ids import hash_bytes, hash_value
from physics.execution.survey import Survey, is_private, is_within, list_folder, survey

EXAMPLES = "physics_examples"
_PACKAGE = str(Path(__file__).resolve().parents[1])


class Environment:
    """A snapshot of this interpreter's packages, for a workspace whose private paths are `hidden`.

    If the workspace has adopted a `project`, an editable install of that project is left out,
    because workers run a snapshot of it instead.
    """

    def __init__(self, hidden: Iterable[str], project: Path | None = None) -> None:
        """List what this interpreter has installed, and hide the examples as well as `hidden`."""
        self.sites = own_sites()
        self.project = project
        self._installed = [e for folder in self.sites for e in list_folder(folder)]
        self.hidden = {*hidden, *_module_paths(EXAMPLES)}

    @cached_property
    def roots(self) -> list[str]:
        """List the folders of the interpreter, its standard library and its installed packages."""
        prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix, sysconfig.get_path("stdlib")}
        return sorted({*map(os.path.realpath, prefixes), *self.sites})

    @cached_property
    def sources(self) -> list[str]:
        """List the source paths of editable installs, apart from the project and hidden paths.

        This code can change while no installed package does.
        """
        project = [str(self.project)] if self.project else []
        editable = (p for p in editable_sources(self._installed) if not is_within(p, project))
        found = {_PACKAGE, *editable}
        outside = (path for path in found if not is_within(path, self.sites))
        return sorted(path for path in outside if not is_private(path, self.hidden))

    @cached_property
    def survey(self) -> Survey:
        """Return a survey of the code of the editable installs."""
        return survey(self.sources, self.hidden, only_code=True)

    @cached_property
    def key(self) -> str:
        """Return a cache key that changes with any install, reinstall or edit of editable code."""
        stamps = {
            # The ctime is left out, since hard links from other environments change it.
            entry.path: [status.st_ino, status.st_size, status.st_mtime_ns]
            for entry in self._installed
            if not entry.is_dir() or entry.name.endswith("-info")
            for status in [entry.stat(follow_symlinks=False)]
        }
        return hash_value("environment", [self.packages, stamps, self.survey.signature])

    @cached_property
    def packages(self) -> list[str]:
        """List the Python version, the platform, and the folders of the installed packages."""
        names = sorted(e.name.lower() for e in self._installed if e.is_dir())
        return [sys.version, sys.platform, os.uname().machine, *names]

    @cached_property
    def portable_key(self) -> str:
        """Return a key shared by machines whose Python, packages and editable code match."""
        code = sorted(hash_bytes("object", Path(path).read_bytes()) for path in self.survey.files)
        return hash_value("environment", [self.packages, code])

    def records(self) -> Iterator[tuple[str, str]]:
        """Yield each installed package's site folder and the text of its RECORD file."""
        for entry in self._installed:
            if entry.name.endswith(".dist-info") and os.path.isfile(f"{entry.path}/RECORD"):
                yield os.path.dirname(entry.path), Path(entry.path, "RECORD").read_text("latin-1")


def own_sites() -> list[str]:
    """Return the real paths of this interpreter's site-packages folders."""
    sites = [
        *site.getsitepackages(),
        *([site.getusersitepackages()] if site.ENABLE_USER_SITE else []),
        # One environment can be laid over another, as `uv run --with` does.
        *(folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))),
    ]
    return sorted({os.path.realpath(folder) for folder in sites if os.path.isdir(folder)})


def path_entries(installed: Iterable[os.DirEntry[str]]) -> list[str]:
    """Return the paths that the `.pth` files among these entries add to `sys.path`."""
    paths = (
        os.path.join(os.path.dirname(entry.path), line.rstrip())
        for entry in installed
        if entry.name.endswith(".pth")
        for line in Path(entry.path).read_text(errors="replace").splitlines()
        if line.strip()
    )
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def editable_sources(installed: Sequence[os.DirEntry[str]]) -> set[str]:
    """Return the source paths of every editable install, and that of physics itself."""
    found = {_PACKAGE, *path_entries(installed)}
    for entry in installed:
        if entry.name.endswith(".dist-info"):
            found.update(_hooked_sources(Path(entry.path), found))
    return found


def _hooked_sources(info: Path, on_path: set[str]) -> list[str]:
    """Return the source paths of an editable install that uses an import hook.

    `info` is its `.dist-info` folder. The list is empty for any other install, such as one that a
    `.pth` file has put among the folders `on_path`.
    """
    try:
        origin = decode((info / "direct_url.json").read_bytes())
    except (OSError, ValueError):
        return []
    if not origin.get("dir_info", {}).get("editable"):
        return []
    project_name = re.sub(r"\W", "_", info.name.removesuffix(".dist-info"))
    if (finder := info.with_name(f"__editable___{project_name}_finder.py")).exists():
        return [place for _, place in hooked_modules(finder)]
    if (names := info / "top_level.txt").exists():
        places = [place for name in names.read_text().split() for place in _module_paths(name)]
        return [place for place in places if not is_within(place, on_path)]
    from urllib.parse import unquote, urlparse

    project = os.path.realpath(unquote(urlparse(origin["url"]).path))
    return [] if any(is_within(path, [project]) for path in on_path) else [project]


def hooked_modules(finder: Path) -> list[tuple[str, str]]:
    """Return the name and path of each file or folder that a setuptools import hook maps.

    The hook's source is parsed, because calling it would describe this process and not a worker.
    """
    mapping = re.search(r"(?m)^MAPPING\b.*? = (\{.*\})$", finder.read_text(errors="replace"))
    return [
        (name + suffix, os.path.realpath(stem + suffix))
        for name, stem in (literal_eval(mapping[1]) if mapping else {}).items()
        for suffix in ("", *all_suffixes())
        if os.path.exists(stem + suffix)
    ]


def _module_paths(module: str) -> list[str]:
    """Return the real paths of a module's file or a package's folders, if it can be found."""
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [os.path.realpath(place) for place in places if place and os.path.exists(place)]
