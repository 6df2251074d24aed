"""In the command: how the project is installed on this machine, and what that has compiled."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.storage.git import git, in_repository
from physics.execution.interpreters import Interpreter
from physics.runners import Tools
from physics.runners.pytest.builds import compiled_sources, fingerprint, reader
from physics.runners.pytest.environments import interpreter_of_part
from physics.runners.pytest.manifests import build_settings, declares_a_build, page_in
from physics.runners.shared.finding import asked, installed_with

_COMPILERS = ("cc", "c++", "gfortran", "cmake", "ninja", "meson", "pkg-config", "cargo", "rustc")
_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH")
_is_left = re.compile(
    r"(?!(.*/)?(\.[^/]*|build|target|node_modules|site-packages)/).*(\.so|version\.py|\.egg-info/)"
).fullmatch


def located(interpreter: Interpreter) -> Json:
    """Return what a worker must know to import the snapshot in place of the install."""
    folders, modules = interpreter.editable()
    return {
        "folders": folders,
        "modules": modules,
        "compiled": {path: at for copy in interpreter.copies for path, at in copy.compiled.items()},
        "trees": interpreter.trees,
        "sites": interpreter.sites,
    }


def tools_for(folder: str, given: Interpreter) -> Tools | None:
    """Return None for pure Python in the project's own environment, which needs nothing more."""
    interpreter = interpreter_of_part(folder, given) if folder else given
    interpreter.require_fit("pytest")
    machine, reads, marks = {}, list[str](), list[str]()
    if interpreter != given:
        machine = {**located(interpreter), "python": interpreter.executable}
        reads = [*interpreter.folders, *interpreter.sources]
        marks = [interpreter.executable, *interpreter.sites, *interpreter.sources]
    left = {tree: _left_by_the_install(Path(tree), folder) for tree in interpreter.trees}
    tree = next((tree for tree in left if left[tree]), interpreter.home)
    if tree != interpreter.home and left[tree]:
        machine["borrowed"] = {path: f"{tree}/{path}" for path in left[tree]}
        reads += machine["borrowed"].values()
    modules = {path: f"{tree}/{path}" for path in left[tree] if path.endswith(".so")}
    modules |= {path: at for copy in interpreter.copies for path, at in copy.compiled.items()}
    read = reader(Path(interpreter.home))
    roots = [folder, *(copy.project for copy in interpreter.copies)]
    builds = any(declares_a_build(root, read) for root in roots)
    if builds or modules:
        compilers = _compilers(Path(interpreter.home))
        machine["build"] = {
            **compilers.machine,
            "roots": sorted(set(roots)),
            "declared": builds,
            "packages": interpreter.distributions,
            "has_pip": interpreter.has("pip"),
            "installed": modules,
            "made_from": _made_from(Path(tree), roots, modules.values()),
        }
        reads += [*compilers.reads, *modules.values()]
        marks += [*compilers.marks, *modules.values()]
    return Tools(machine, reads, marks, builds) if machine else None


def _listed(tree: Path, *options: str) -> list[str] | None:
    with suppress(Refusal):
        if in_repository(tree):
            return git(tree, "ls-files", "-z", "--exclude-standard", *options).split("\0")[:-1]
    return None


def _walked(tree: Path) -> Iterator[str]:
    for place, folders, names in os.walk(tree):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        unwanted = ("build", "node_modules", "target", "physics-workspace")
        folders[:] = [name for name in folders if name[0] != "." and name not in unwanted]
        yield from (os.path.relpath(f"{place}/{name}", tree) for name in names)


def _left_by_the_install(tree: Path, folder: str) -> list[str]:
    """Return the compiled modules, version files and metadata that lie among the source."""
    if (paths := _listed(tree, "-oi", "--directory")) is None:
        paths = list(_walked(tree))
    return [path.rstrip("/") for path in paths if path.startswith(folder) and _is_left(path)]


def _made_from(tree: Path, roots: list[str], modules: Collection[str]) -> list[str]:
    """Return the fingerprint of the compiled source, unless some is newer than the modules.

    A snapshot may lack the untracked files, so there is also a fingerprint without those.
    """
    tracked = _listed(tree, "-c", "--recurse-submodules") or list(_walked(tree))
    listings, read = [tracked, [*tracked, *(_listed(tree, "-o") or ())]], reader(tree)
    both = [[p for p in compiled_sources(roots, its) if (tree / p).is_file()] for its in listings]
    pages = [f"{root}pyproject.toml" for root in roots if any(build_settings(page_in(root, read)))]
    with suppress(OSError):
        built = max(map(_time_of_building, modules), default=float("inf"))
        if all(os.path.getmtime(tree / path) <= built for path in [*both[1], *pages]):
            return [fingerprint(roots, sources, read) for sources in both]
    return []


def _time_of_building(module: str) -> float:
    """setuptools rounds a module's time down to a whole second as it copies the module."""
    status = os.stat(module)
    return (
        min(status.st_mtime + 1, status.st_ctime) if status.st_mtime % 1 == 0 else status.st_mtime
    )


def _compilers(home: Path) -> Tools:
    """Find the programs that a build may call. A build that lacks one says so itself."""
    found = list(filter(None, map(shutil.which, _COMPILERS)))
    variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    crates = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").resolve() / "registry"
    if shutil.which("rustup"):
        with suppress(Refusal):
            found.insert(0, asked(["rustup", "which", "cargo"], home, {"RUSTUP_AUTO_INSTALL": "0"}))
    machine = {
        "path": list(dict.fromkeys(map(os.path.dirname, found))),
        "variables": variables,
        "crates": str(crates),
    }
    reads = [path for program in found for path in installed_with(program)]
    return Tools(machine, [*reads, str(crates)], found)
