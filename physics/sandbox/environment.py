"""The interpreter and packages that workers run with: what they can import, and its fingerprint."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from physics.model.encoding import decode
from physics.model.ids import hash_bytes, hash_value
from physics.storage import layout

EXAMPLES = "physics_examples"
_PACKAGE = str(Path(__file__).resolve().parents[1])


@dataclass(frozen=True)
class Survey:
    """The files under some folders that a worker may read, and the places there that it may not."""

    files: dict[str, os.stat_result]
    hidden: set[str]

    @property
    def signature(self) -> str:
        """Changes whenever a file is written, and differs from machine to machine."""
        stamps = {path: [s.st_size, s.st_mtime_ns, s.st_ctime_ns] for path, s in self.files.items()}
        return hash_value("survey", stamps)


class Environment:
    """As it is now, for a workspace whose own private places are `hidden`."""

    def __init__(self, hidden: Iterable[str]) -> None:
        sites = [
            *site.getsitepackages(),
            *[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE),
        ]
        self.sites = [os.path.realpath(folder) for folder in sites if os.path.isdir(folder)]
        self._installed = [e for folder in self.sites for e in _entries(folder)]
        self.hidden = {*hidden, *_places_of(EXAMPLES)}

    @cached_property
    def roots(self) -> list[str]:
        """The interpreter's own folders."""
        prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix, sysconfig.get_path("stdlib")}
        return sorted({*map(os.path.realpath, prefixes), *self.sites})

    @cached_property
    def sources(self) -> list[str]:
        """Editable installs: code that can change while no package does."""
        found = {_PACKAGE}
        for entry in self._installed:
            if entry.name.endswith(".pth"):
                lines = Path(entry.path).read_text(errors="replace").splitlines()
                paths = (os.path.join(os.path.dirname(entry.path), line) for line in lines if line)
                found.update(filter(os.path.exists, paths))
        found = set(map(os.path.realpath, found))
        for entry in self._installed:
            if entry.name.endswith(".dist-info"):
                found.update(_hooked_sources(Path(entry.path), found))
        return sorted(path for path in found - self.hidden if not is_within(path, self.sites))

    @cached_property
    def survey(self) -> Survey:
        return survey(self.sources, self.hidden, only_code=True)

    @cached_property
    def key(self) -> str:
        """For the cache: any install, reinstall or edit of an editable package changes it."""
        stamps = {
            entry.path: entry.stat(follow_symlinks=False).st_ctime_ns
            for entry in self._installed
            if not entry.is_dir() or entry.name.endswith("-info")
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


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def survey(roots: Iterable[str], hidden: set[str], *, only_code: bool = False) -> Survey:
    """Any bundle, workspace's store or git history on the way is hidden too.

    With `only_code`, so is whatever lies at the top of a root and cannot be imported.
    """
    result = Survey({}, set())
    for root in roots:
        if os.path.isdir(root):
            _walk(root, hidden, result, top=only_code and not os.path.exists(f"{root}/__init__.py"))
        elif os.path.exists(root) and not is_within(root, hidden):
            result.files[root] = os.stat(root)
    return result


def _walk(folder: str, hidden: set[str], result: Survey, *, top: bool = False) -> None:
    entries = _entries(folder)
    names = {entry.name for entry in entries}
    private = {".git", "node_modules"}
    if layout.MARKER in names:
        private |= {*layout.STORES, layout.LOCAL}
    if "bundle.yaml" in names:
        private |= {"bundle.yaml", "claims.yaml", "names.yaml", "body", "derive"}
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name in private or entry.path in hidden:
            result.hidden.add(entry.path)
        elif layout.is_litter(entry.name) or os.path.exists(f"{entry.path}/pyvenv.cfg"):
            continue
        elif top and not _is_importable(entry):
            result.hidden.add(entry.path)
        elif is_folder:
            _walk(entry.path, hidden, result)
        elif entry.is_file():
            result.files[entry.path] = entry.stat()


def _is_importable(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir():
        return entry.name.endswith((".py", ".so"))
    if entry.name.endswith("-info"):
        return True
    return entry.name.isidentifier() and any(
        name.endswith((".py", ".so")) for _, _, names in os.walk(entry.path) for name in names
    )


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if entry.name != "__pycache__"]
    except OSError:
        return []


def _hooked_sources(info: Path, on_path: set[str]) -> list[str]:
    """Where an editable install is that works through an import hook, and not a path."""
    try:
        origin = decode((info / "direct_url.json").read_bytes())
    except (OSError, ValueError):
        return []
    if not origin.get("dir_info", {}).get("editable"):
        return []
    if (names := info / "top_level.txt").exists():
        places = [place for name in names.read_text().split() for place in _places_of(name)]
        return [place for place in places if not is_within(place, on_path)]
    from urllib.parse import unquote, urlparse

    project = os.path.realpath(unquote(urlparse(origin["url"]).path))
    return [] if any(is_within(path, [project]) for path in on_path) else [project]


def _places_of(module: str) -> list[str]:
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [os.path.realpath(place) for place in places if place and os.path.exists(place)]
