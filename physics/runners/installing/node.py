"""The recipe for a package on Node.js, with npm, pnpm, Yarn or Bun."""

import re
from collections.abc import Collection
from pathlib import Path

from physics.runners.installing import Recipe
from physics.runners.installing.folders import Folder, table, texts
from physics.runners.installing.ranges import first_allowed
from physics.runners.pytest.declared import Part

MAJORS = ("24", "22", "26", "20", "18")
"""A project that pins no version gets the first of these that it allows."""

_CODE_NAMES = {"gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PNPM_BY_LOCK = {"5": "7", "6": "8", "9": "10"}
"""This maps the first number of a `lockfileVersion` to a version of pnpm that writes it."""
_YARN_BY_LOCK = {"4": "2", "5": "3", "6": "3"}
_ignores_peers = re.compile(r"(?m)^[^#\n]*\bnpm (ci|i|install) [^#\n]*--legacy-peer-deps").search
_version_in = re.compile(r"v?(\d+(?:\.\d+){0,2})(\.x)*").fullmatch
_manager_in = re.compile(r"(npm|pnpm|yarn|bun)(?:@\^?(\d+(?:\.\d+){0,2}))?").match


def recipe(package: Folder, outputs: Collection[Path] = ()) -> Recipe:
    """Return the way to install a package's dependencies, which is at the top of its workspace.

    The tests read `outputs`, which git does not have. If one is in the workspace, that is built.
    """
    folder = next(filter(_installs_for_others, package.upwards()), package)
    if package.has(*_LOCKS):
        folder = package
    manager, version = manager_of(folder)
    is_locked = folder.tracks(*(name for name in _LOCKS if _LOCKS[name] == manager))
    installer, command = f"{manager}@{version}", f"{manager} install"
    if manager == "npm":
        installer, command = "", "npm ci" if is_locked else "npm install --no-package-lock"
        command += npm_options(folder)
    elif manager == "yarn" and version.partition(".")[0] != "1":
        # Tests find packages only in node_modules, which Yarn 2 and later do not make unasked.
        installer = f"@yarnpkg/cli-dist@{version}"
        command = "YARN_NODE_LINKER=node-modules yarn install"
        command += " --immutable" if is_locked else " --no-immutable"
    elif is_locked:
        command += " --frozen-lockfile"
    commands = [command]
    is_built = any(path.is_relative_to(folder.path) for path in outputs)
    if is_built and "build" in table(folder.json("package.json"), "scripts"):
        commands.append(f"{manager} run build")
    return Recipe("node", _node_version(package), folder.path, commands, installer)


def npm_options(folder: Folder) -> str:
    """Return the options that the repository's own workflows need for npm to install at all."""
    return " --legacy-peer-deps" if _ignores_peers(Part.around(folder.top).instructions) else ""


def _installs_for_others(folder: Folder) -> bool:
    """Return whether a folder is the top of a workspace."""
    return "workspaces" in folder.json("package.json") or folder.has("pnpm-workspace.yaml")


def manager_of(folder: Folder) -> tuple[str, str]:
    """Return the package manager that a folder names or has a lock file of, and its version."""
    manifest = folder.json("package.json")
    engine = table(manifest, "devEngines", "packageManager")
    declared = [
        *texts(manifest, "packageManager"),
        "@".join([*texts(engine, "name"), *texts(engine, "version")]),
        *(manager for name, manager in _LOCKS.items() if folder.has(name)),
        "pnpm" if folder.has("pnpm-workspace.yaml") else "npm",
    ]
    manager, version = next(filter(None, map(_manager_in, declared))).groups()
    if manager == "pnpm" and not version:
        lock = re.match(r"lockfileVersion: '?(\d+)", folder.text("pnpm-lock.yaml"))
        version = lock and _PNPM_BY_LOCK.get(lock[1])
    if manager == "yarn" and not version:
        lock = re.search(r"(?m)^__metadata:\s+version: (\d+)", folder.text("yarn.lock"))
        version = _YARN_BY_LOCK.get(lock[1], "4") if lock else "1"
    return manager, version or "latest"


def _node_version(package: Folder) -> str:
    """Return the version of Node.js that a package pins, or else one that its `engines` allow."""
    manifests = [folder.json("package.json") for folder in package.upwards()]
    pins = [*package.pins((".nvmrc", ".node-version"), ("nodejs", "node"))]
    pins += [pin for manifest in manifests for pin in texts(manifest, "volta", "node")]
    for pin in pins:
        if found := _version_in(_CODE_NAMES.get(pin.lower().removeprefix("lts/"), pin)):
            return found[1]
    for manifest in manifests:
        runtime = table(manifest, "devEngines", "runtime")
        ranges = texts(runtime, "version") if runtime.get("name") == "node" else []
        for allowed in (*ranges, *texts(manifest, "engines", "node")):
            return first_allowed(allowed, MAJORS) or MAJORS[0]
    return MAJORS[0]
