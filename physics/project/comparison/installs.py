"""Finding changed dependencies that are not installed, about which passing tests say nothing."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from physics.core.bundle import Bundle
from physics.core.errors import Refusal
from physics.core.review import IncompleteCheck
from physics.core.storage.withheld import Unavailable
from physics.core.words import abbreviate_list
from physics.execution.survey import list_folder
from physics.project.comparison.earlier import changed_paths
from physics.project.runs.executor import SuiteExecutor
from physics.runners.manifests import is_a_manifest

Pins = dict[str, list[str]]
"""This has, for each package, the versions that a file allows, as in `==1.2` or `>=1,<2`."""

_NODE_INSTALLERS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install",
    "yarn.lock": "yarn",
}
_PYTHON_INSTALLERS = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm sync"}
_requirements = re.compile(
    r"""(?m)(?:^|["'])([A-Za-z][\w.-]*)(?:\[[^]]*\])? *((?:[=<>!~]=?=? *[\d][\w.*+!-]*,? *)+)(;?)"""
).findall
_own_version = re.compile(rb"""(?m)^\s{0,4}"?version"? *[:=] *["']?\d.*$""")
_pnpm_packages = re.compile(r"(?m)^  '?/?(@?[\w./-]+)@(\d[\w.+-]*)").findall
_yarn_packages = re.compile(r'(?m)^"?(@?[\w./-]+)@.*\n  version:? "?([^"\n]+)').findall


def changed_manifests(earlier: Bundle, executor: SuiteExecutor) -> list[str]:
    """Return the manifests that may ask for other packages than in an earlier snapshot."""
    new = executor.candidate.bundle
    sides = [bundle.body | bundle.derive for bundle in (earlier, new)]

    def differs(path: str) -> bool:
        """Return whether a manifest changed in more than the project's own version number."""
        if "lock" in path or not all(path in side for side in sides):
            return True
        with suppress(Unavailable):
            return (
                len({_own_version.sub(b"", executor.read(side[path].id), 1) for side in sides}) > 1
            )
        return True

    return sorted(path for path in changed_paths(*sides) if is_a_manifest(path) and differs(path))


def stale_installs(base: Bundle, executor: SuiteExecutor) -> Iterator[IncompleteCheck]:
    """Yield an unknown outcome for each changed manifest that the installed packages ignore.

    That is one which no longer parses, or which no longer allows an installed version that the base
    allowed.
    """
    sides = [bundle.body | bundle.derive for bundle in (base, executor.candidate.bundle)]
    for path in (p for p in changed_manifests(base, executor) if all(p in side for side in sides)):
        pins = []
        try:
            for side in sides:
                pins.append(_pins_in(path, executor.read(side[path].id)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            if pins:
                cause = f"{path} can no longer be read, so nothing could be installed by it"
                yield IncompleteCheck(f"{cause}: {error!r}.", f"Fix {path}.", (path,))
            continue
        before, after = pins
        edited = [name for name in after if after[name] != before.get(name)]
        stale = [
            f"{name} {version}"
            for name, version in _installed_versions(path, edited, executor).items()
            if _allows(before.get(name, []), version) and not _allows(after[name], version)
        ]
        if stale:
            step = (_NODE_INSTALLERS | _PYTHON_INSTALLERS).get(os.path.basename(path))
            remedy = f"Run: {step}" if step else f"Install what {path} asks for now."
            names = abbreviate_list(stale)
            cause = f"{path} has changed, and the tests ran with what it had before: {names}."
            yield IncompleteCheck(cause, remedy, (path,))


def _allows(specifiers: Sequence[str], version: str) -> bool:
    """Return whether a version meets one of some specifiers, or there are none."""
    with suppress(InvalidSpecifier, InvalidVersion):
        allowed = (
            SpecifierSet(specifier).contains(version, prereleases=True) for specifier in specifiers
        )
        return not specifiers or f"=={version}" in specifiers or any(allowed)
    return False


def _pins_in(path: str, data: bytes) -> Pins:
    """Return the versions that a manifest or lock file allows for each package.

    The project's own packages are left out, since the tests get those from the snapshot.
    """
    name, text = os.path.basename(path), data.decode("utf-8-sig", errors="replace")
    rows: Iterable[tuple[str, str]] = ()
    if name in _PYTHON_INSTALLERS:
        packages = tomllib.loads(text).get("package", ())
        local = {"editable", "virtual", "directory"}
        found = [
            package
            for package in packages
            if local.isdisjoint(package.get("source", {})) and "version" in package
        ]
        rows = ((canonicalize_name(each["name"]), f"=={each['version']}") for each in found)
    elif name == "package-lock.json":
        top = (
            (key.removeprefix("node_modules/"), row)
            for key, row in json.loads(text).get("packages", {}).items()
            if key[:5] == "node_"
        )
        rows = ((key, f"=={row['version']}") for key, row in top if "version" in row)
    elif name in _NODE_INSTALLERS:
        rows = (
            (key, f"=={version}") for key, version in (*_pnpm_packages(text), *_yarn_packages(text))
        )
    elif name.endswith((".txt", ".in", "pyproject.toml")):
        # What a build needs is installed elsewhere. A marker may be for another machine.
        found = _requirements(re.sub(r"(?ms)^requires *= *\[.*?\] *$", "", text))
        rows = (
            (canonicalize_name(package), "" if marker else allowed.strip(", "))
            for package, allowed, marker in found
        )
    pins: Pins = {}
    for package, allowed in rows:
        pins.setdefault(package, []).append(allowed)
    return pins


def _installed_versions(
    path: str, packages: Collection[str], executor: SuiteExecutor
) -> dict[str, str]:
    """Return the installed version of each of some packages that the manifest at `path` names."""
    project, home = executor.candidate.bundle.project, executor.session.project_root
    found = {}
    assert project and home, "Only a project has manifests."
    if os.path.basename(path) in _NODE_INSTALLERS:
        for name in packages:
            with suppress(OSError, ValueError, KeyError, TypeError):
                manifest = Path(home, os.path.dirname(path), "node_modules", name, "package.json")
                found[name] = json.loads(manifest.read_bytes())["version"]
        return found
    own = os.path.join(os.path.dirname(path), ".venv/bin/python")
    python = own if "/" in path and (home / own).exists() else project.python
    with suppress(Refusal):
        sites = executor.session.executor.interpreter(python).sites if packages else ()
        for entry in (
            e for site in sites for e in list_folder(site) if e.name.endswith(".dist-info")
        ):
            name, _, version = entry.name.removesuffix(".dist-info").partition("-")
            found[canonicalize_name(name)] = version
    return {name: version for name, version in found.items() if name in packages}
