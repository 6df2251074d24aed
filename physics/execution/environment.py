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
from physics.execution.survey import Survey, entries, is_private, is_within, survey

EXAMPLES = "physics_examples"
_PACKAGE = str(Path(__file__).resolve().parents[1])


class Environment:
    """As it is now, for a workspace whose own private places are `hidden`.

    If it ratchets a `project` where that lies, an editable install of the project is left out:
    what runs is a snapshot.
    """

    def __init__(self, hidden: Iterable[str], project: Path | None = None) -> None:
        self.sites = own_sites()
        self.project = project
        self._installed = [e for folder in self.sites for e in entries(folder)]
        self.hidden = {*hidden, *_places_of(EXAMPLES)}

    @cached_property
    def roots(self) -> list[str]:
        """The interpreter's own folders."""
        prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix, sysconfig.get_path("stdlib")}
        return sorted({*map(os.path.realpath, prefixes), *self.sites})

    @cached_property
    def sources(self) -> list[str]:
        """Editable installs: code that can change while no package does."""
        project = [str(self.project)] if self.project else []
        theirs = (p for p in editable_sources(self._installed) if not is_within(p, project))
        found = {_PACKAGE, *theirs}
        outside = (path for path in found if not is_within(path, self.sites))
        return sorted(path for path in outside if not is_private(path, self.hidden))

    @cached_property
    def survey(self) -> Survey:
        return survey(self.sources, self.hidden, only_code=True)

    @cached_property
    def key(self) -> str:
        """For the cache: any install, reinstall or edit of an editable package changes it."""
        stamps = {
            # Not ctime: an installer that links files changes it from another environment.
            entry.path: [status.st_ino, status.st_size, status.st_mtime_ns]
            for entry in self._installed
            if not entry.is_dir() or entry.name.endswith("-info")
            for status in [entry.stat(follow_symlinks=False)]
        }
        return hash_value("environment", [self.packages, stamps, self.survey.signature])

    @cached_property
    def packages(self) -> list[str]:
        names = sorted(e.name.lower() for e in self._installed if e.is_dir())
        return [sys.version, sys.platform, os.uname().machine, *names]

    @cached_property
    def portable_key(self) -> str:
        """Equal on two machines that have the same interpreter, packages and editable code."""
        code = sorted(hash_bytes("object", Path(path).read_bytes()) for path in self.survey.files)
        return hash_value("environment", [self.packages, code])

    def records(self) -> Iterator[tuple[str, str]]:
        """For each installed package: its site folder, and its list of files with their hashes."""
        for entry in self._installed:
            if entry.name.endswith(".dist-info") and os.path.isfile(f"{entry.path}/RECORD"):
                yield os.path.dirname(entry.path), Path(entry.path, "RECORD").read_text("latin-1")


def own_sites() -> list[str]:
    sites = [
        *site.getsitepackages(),
        *[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE),
        # One environment can be laid over another, as `uv run --with` does.
        *(folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))),
    ]
    return sorted({os.path.realpath(folder) for folder in sites if os.path.isdir(folder)})


def path_entries(installed: Iterable[os.DirEntry[str]]) -> list[str]:
    """What the `.pth` files among these add to the path."""
    paths = (
        os.path.join(os.path.dirname(entry.path), line.rstrip())
        for entry in installed
        if entry.name.endswith(".pth")
        for line in Path(entry.path).read_text(errors="replace").splitlines()
        if line.strip()
    )
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def editable_sources(installed: Sequence[os.DirEntry[str]]) -> set[str]:
    found = {_PACKAGE, *path_entries(installed)}
    for entry in installed:
        if entry.name.endswith(".dist-info"):
            found.update(_hooked_sources(Path(entry.path), found))
    return found


def _hooked_sources(info: Path, on_path: set[str]) -> list[str]:
    """Where an editable install is that works through an import hook, and not a path."""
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
        places = [place for name in names.read_text().split() for place in _places_of(name)]
        return [place for place in places if not is_within(place, on_path)]
    from urllib.parse import unquote, urlparse

    project = os.path.realpath(unquote(urlparse(origin["url"]).path))
    return [] if any(is_within(path, [project]) for path in on_path) else [project]


def hooked_modules(finder: Path) -> list[tuple[str, str]]:
    """The name and place of each file or folder that setuptools' hook maps.

    It is read, since asking it would tell of this process's path, and not a worker's.
    """
    mapping = re.search(r"(?m)^MAPPING\b.*? = (\{.*\})$", finder.read_text(errors="replace"))
    return [
        (name + suffix, os.path.realpath(stem + suffix))
        for name, stem in (literal_eval(mapping[1]) if mapping else {}).items()
        for suffix in ("", *all_suffixes())
        if os.path.exists(stem + suffix)
    ]


def _places_of(module: str) -> list[str]:
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [os.path.realpath(place) for place in places if place and os.path.exists(place)]
