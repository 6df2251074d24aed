"""Tests say nothing of a change to the dependencies until that change has been installed."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from physics.data.bundle import Bundle
from physics.data.errors import Refusal
from physics.data.review import Unchecked
from physics.data.words import some
from physics.evaluators.suites.excuses import changed_manifests
from physics.evaluators.suites.tests import Tests
from physics.sandbox.survey import entries

Pins = set[tuple[str, str]]
"""Each is a package's name and a version."""

_OF_NODE = {"package-lock.json": "npm ci", "pnpm-lock.yaml": "pnpm install"}
_OF_PYTHON = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm sync"}
_requirements = re.compile(r"([A-Za-z][\w.-]*)(?:\[[^]]*\])? *== *([\w.+!-]+)").findall
_pnpm_packages = re.compile(r"(?m)^  '?/?(@?[\w./-]+)@(\d[\w.+-]*)").findall


def uninstalled(base: Bundle, tests: Tests) -> Iterator[Unchecked]:
    """Yield each manifest that no longer parses, or whose earlier pins are what is installed."""
    new, home = tests.candidate.bundle, tests.session.project_root
    sides = [bundle.body | bundle.derive for bundle in (base, new)]
    for path in changed_manifests(base, new) if home else ():
        if not all(path in side for side in sides):
            continue
        pins = []
        try:
            for side in sides:
                pins.append(_pins_in(path, tests.read(side[path].id)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            if pins:
                cause = f"{path} can no longer be read, so nothing could be installed by it"
                yield Unchecked(f"{cause}: {error!r}.", f"Mend {path}.", (path,))
            continue
        before, after = pins
        dropped = {pin for pin in before - after if pin[0] in dict(after)}
        if stale := dropped & _installed(path, dropped, tests):
            names = some(f"{name} {version}" for name, version in stale)
            step = (_OF_NODE | _OF_PYTHON).get(os.path.basename(path))
            remedy = f"Run: {step}" if step else f"Install what {path} asks for now."
            cause = f"{path} has changed, and the tests ran with what it had before: {names}."
            yield Unchecked(cause, remedy, (path,))


def _pins_in(path: str, data: bytes) -> Pins:
    """The project's own packages are among what was copied, so they are left out."""
    name, text = os.path.basename(path), data.decode("utf-8-sig", errors="replace")
    if name in _OF_PYTHON:
        packages = tomllib.loads(text).get("package", ())
        local = {"editable", "virtual", "directory"}
        found = [p for p in packages if local.isdisjoint(p.get("source", {})) and "version" in p]
        return {(_normal(each["name"]), each["version"]) for each in found}
    if name == "package-lock.json":
        rows = json.loads(text).get("packages", {}).items()
        top = ((key.removeprefix("node_modules/"), row) for key, row in rows if key[:5] == "node_")
        return {(key, row["version"]) for key, row in top if "version" in row}
    if name == "pnpm-lock.yaml":
        return set(_pnpm_packages(text))
    if name.endswith((".txt", ".in", "pyproject.toml")):
        return {(_normal(package), version) for package, version in _requirements(text)}
    return set()


def _installed(path: str, asked: Pins, tests: Tests) -> Pins:
    project, home, found = tests.candidate.bundle.project, tests.session.project_root, set()
    assert project and home, "only a project has manifests"
    if os.path.basename(path) in _OF_NODE:
        for name, _ in asked:
            with suppress(OSError, ValueError, KeyError, TypeError):
                manifest = Path(home, os.path.dirname(path), "node_modules", name, "package.json")
                found.add((name, json.loads(manifest.read_bytes())["version"]))
        return found
    own = os.path.join(os.path.dirname(path), ".venv/bin/python")
    python = own if "/" in path and (home / own).exists() else project.python
    with suppress(Refusal):
        sites = tests.session.workers.pool.read_policy.interpreter(python).sites if asked else ()
        for entry in (entry for site in sites for entry in entries(site)):
            name, _, version = entry.name.removesuffix(".dist-info").partition("-")
            found.add((_normal(name), version))
    return found


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
