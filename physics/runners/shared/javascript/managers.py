"""The steps that provide what a project's tests lack, with the package manager that it uses."""

import re
import shutil
from pathlib import Path

from physics.core.errors import Refusal
from physics.runners.shared.javascript.installed import MODULES, reader, workspace_above
from physics.runners.shared.javascript.scripts import is_a_build, steps_of
from physics.runners.shared.javascript.workspaces import manifest_of, scripts_of
from physics.runners.shared.toolchains import run_in

_MODERN_YARN = "@yarnpkg/cli-dist"
"""From version 2, Yarn is published under this name."""

_modules_not_found = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ["']?([^"'\s]+)"""
).findall
_package_in = re.compile(r"(@[\w.-]+/)?\w[\w.-]*").match
_is_in_a_build = re.compile(r"(^|/)(dist|build|lib|out)(/|$)").search


def install_step(package: Path, added: str = "") -> str:
    """Return a shell command that installs the packages of the package in a folder.

    It runs at the root of any workspace, unless a package is to be `added` to the manifest. A
    package manager that is missing is run by npx.
    """
    from physics.runners.installing.folders import Folder
    from physics.runners.installing.node import npm_options

    root = workspace_above(package) or package
    name, release = _manager_at(root)
    if release.startswith(_MODERN_YARN):  # It makes no node_modules unless it is asked to.
        name = f"YARN_NODE_LINKER=node-modules npx --yes {release}"
    elif name != "npm" and not shutil.which(name):
        name = f"npx --yes {release}"
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    options = npm_options(Folder(root, top)) if name == "npm" else ""
    if added:
        return run_in(package, f"{name} add -D {added}{options}")
    return run_in(root, f"{name} install{options}")


def manager_step(name: str, package: Path) -> str:
    """Return the command that puts pnpm or Yarn on the PATH, in the version that a package uses."""
    used, release = _manager_at(workspace_above(package) or package)
    return f"npm install --global {release if used == name else name}"


def _manager_at(root: Path) -> tuple[str, str]:
    """Return the name of a workspace's package manager, and the release that npm has it as."""
    from physics.runners.installing.folders import Folder
    from physics.runners.installing.node import manager_of

    name, version = manager_of(Folder(root, root))
    is_modern_yarn = name == "yarn" and version.partition(".")[0] != "1"
    return name, f"{_MODERN_YARN if is_modern_yarn else name}@{version}"


def not_installed(name: str, package: Path) -> Refusal:
    """Return the refusal to test the package in a folder, for want of a test tool."""
    root = workspace_above(package) or package
    if (root / ".pnp.cjs").exists():
        cause = f"Yarn has installed {package} with Plug'n'Play, and the tests need node_modules."
    elif name in (listed := listed_packages(package)) or (listed and not (root / MODULES).exists()):
        # A package that is listed may bring the tool with it.
        cause = f"{name} is not installed for {package}."
    else:
        cause = f"{name} is not installed for {package}, and no package.json lists it."
        return Refusal(cause, f"Add it:\n  {install_step(package, name)}")
    return Refusal(cause, f"Install the project's packages:\n  {install_step(package)}")


def listed_packages(package: Path) -> set[str]:
    """Return the dependencies of the package in a folder, and those of any workspace above it."""
    folders = filter(None, [package, workspace_above(package)])
    manifests = [manifest_of("", reader(folder)) for folder in folders]
    tables = (m.get(key) for m in manifests for key in ("dependencies", "devDependencies"))
    return {name for table in tables if isinstance(table, dict) for name in table}


def remedy_in(package: Path, output: str) -> str:
    """Return the step that provides a module which the output of a package's tests cannot find.

    That is a listed package that is not installed, or the output of a build. Otherwise return "".
    """
    missing = _modules_not_found(output)
    names = {found[0] for found in map(_package_in, missing) if found}
    if lacking := sorted(names & listed_packages(package)):
        return f"{lacking[0]} is not installed. Run:\n  {install_step(package)}"
    scripts = scripts_of(manifest_of("", reader(package)))
    can_build = any(is_a_build(step.text) for step in steps_of(scripts, "build"))
    if any(map(_is_in_a_build, missing)) and can_build and "pretest" not in scripts:
        step = run_in(package, "npm pkg set scripts.pretest='npm run build'")
        return f"The tests need a build, which the test script does not make. Add it:\n  {step}"
    return ""
