"""What the manifests of a Python project declare: its name, its dependencies and its build."""

import re
import tomllib
from contextlib import suppress

from physics.core.encoding import Json
from physics.runners.versions import Read

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
SETUPTOOLS = "setuptools.build_meta"

is_compiled = re.compile(
    r".*\.(c|h|cc|hh|cpp|hpp|cxx|hxx|inc|inl|tpp|cu|cuh|m|mm|S|pyx|pxd|pxi|rs|f|F|f90|F90)"
    r"(\.(in|tp|src))?"
).fullmatch
"""This matches the paths of source files for a compiler."""

configures_a_build = re.compile(
    r"(.*/)?(setup\.py|meson\.build|meson\.options|CMakeLists\.txt|.*\.cmake|Cargo\.(toml|lock))"
).fullmatch

is_auxiliary = re.compile(
    r"(.*/)?(docs?|examples?|samples?|demos?|benchmarks?|templates?|fixtures?|test_?data"
    r"|_?vendor(ed)?|third_?party|node_modules|\..*|.*\{\{.*)/.*"
).fullmatch
"""This matches paths in folders, such as examples, where a manifest marks no sub-project."""

_declares_a_build = re.compile(
    rb"\bext[_-]modules\b|cffi_modules|rust_extensions|\b(Rust)?Extension\(|\bcythonize\b"
    rb"|build-backend\s*=\s*.(maturin|mesonpy|scikit_build_core)|\[tool\.poetry\.build\]"
    rb"|hooks\.(cython|scikit-build)|from skbuild\b"
).search
_name_in = re.compile(rb"""(?m)(?:^\s*|setup\(\s*)name\s*=\s*["']?([\w.-]+)""").search
_unconditional_requirement = re.compile(
    r"\s*([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~#][^;]*)?"
).fullmatch


def declares_a_build(folder: str, read: Read) -> bool:
    """Return whether a manifest in this folder declares extension modules."""
    return any(_declares_a_build(read(folder + name) or b"") for name in MANIFESTS)


def pyproject_in(folder: str, read: Read) -> Json:
    """Return the folder's pyproject.toml, or an empty table if it cannot be read."""
    with suppress(ValueError):
        return tomllib.loads((read(f"{folder}pyproject.toml") or b"").decode("utf-8-sig"))
    return {}


def backend_of(pyproject: Json) -> str:
    """Return the build backend that a pyproject.toml names, or else that of setuptools."""
    return str(pyproject.get("build-system", {}).get("build-backend", SETUPTOOLS))


def build_requirements(pyproject: Json) -> list[str]:
    """Return the packages that a pyproject.toml needs for a build."""
    return list(map(str, pyproject.get("build-system", {}).get("requires", ["setuptools"])))


def build_settings(pyproject: Json) -> Json:
    """Return the tables of a pyproject.toml that say how modules are compiled."""
    tools = pyproject.get("tool", {})
    names = ("maturin", "meson-python", "scikit-build", "setuptools-rust")
    return [tools.get("setuptools", {}).get("ext-modules"), *map(tools.get, names)]


def package_name(folder: str, read: Read) -> str:
    """Return the normalised name of the package in a folder, or an empty string if it has none."""
    pyproject = pyproject_in(folder, read)
    name = pyproject.get("project", {}).get("name") or pyproject.get("tool", {}).get(
        "poetry", {}
    ).get("name")
    found = filter(None, (_name_in(read(folder + manifest) or b"") for manifest in MANIFESTS[1:]))
    return normalised(str(name or next((match[1].decode() for match in found), "")))


def dependencies_of(folder: str, read: Read) -> set[str]:
    """Return the names of the packages that the project needs on every platform."""
    pyproject = pyproject_in(folder, read)
    poetry = pyproject.get("tool", {}).get("poetry", {}).get("dependencies", {})
    lines = [
        *pyproject.get("project", {}).get("dependencies", ()),
        *(name for name, version in poetry.items() if isinstance(version, str)),
        *(read(f"{folder}requirements.txt") or b"").decode(errors="replace").splitlines(),
    ]
    found = filter(None, (_unconditional_requirement(str(line)) for line in lines))
    return {normalised(match[1]) for match in found} - {"python"}


def normalised(name: str) -> str:
    """Return a package's name as it is spelt in the name of its `.dist-info` folder.

    `packaging.utils.canonicalize_name` differs only in using hyphens, but it is too slow to import
    in every worker.
    """
    return re.sub(r"[-_.]+", "_", name).lower()
