"""The recipe for a Python project, with uv, Poetry, Pipenv, conda or pip."""

import os
import shutil
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path
from shlex import join, quote

from physics.execution.interpreters import Interpreter
from physics.runners.installing import Recipe
from physics.runners.installing.folders import Folder, table, texts
from physics.runners.installing.python_versions import OLDEST_FOR_OUR_PYTEST, python_version
from physics.runners.installing.ranges import numbers_of
from physics.runners.installing.requirements import Wanted, running_files, wanted_by
from physics.runners.installing.task_runners import declared_for_tests
from physics.runners.pytest.builds import reader
from physics.runners.pytest.declared import Part
from physics.runners.pytest.manifests import normalised, package_name

ENVIRONMENT = ".venv"
CONDA = "conda"

_ANY_PYTHON = "python3"
_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "Pipfile": "pipenv"}
_CONDA_FILES = ("environment.yml", "environment.yaml")


def setup_command(folder: Path) -> str:
    """Return one shell command that makes the environment of the project in this folder.

    It is to be run there, and takes the `python3` of the PATH. Refuse a malformed manifest.
    """
    top = next((path for path in (folder, *folder.parents) if (path / ".git").exists()), folder)
    found = recipe(Folder(folder, top), Part.around(folder), python=_ANY_PYTHON)
    return " && ".join(found.commands)


def recipe(
    folder: Folder,
    part: Part,
    *,
    environment: str = ENVIRONMENT,
    in_use: Interpreter | None = None,
    python: str = "",
    version: str = "",
) -> Recipe:
    """Return the way to make a project's `environment`, which is a path from its folder.

    `in_use` is the environment that it has on this machine. `python` is the command that makes the
    new one. That is `python3.N` by default, for the project's version or the given one.
    """
    minor = ".".join(map(str, in_use.version)) if in_use else ""
    version = version or python_version(folder, minor)
    python = python or f"python{'.'.join(version.split('.')[:2])}"
    packages = (name.partition("-") for name in (in_use.distributions if in_use else ()))
    installed = {normalised(name): number for name, _, number in packages}
    wanted = wanted_by(folder, part, version, installed)
    installer = _installer(folder, wanted, in_use)
    place = quote(environment)
    pip = [f"{environment}/bin/python", "-m", "pip", "install"]
    commands = [f"{python} -m venv {place}"]
    is_too_old = numbers_of(version) < OLDEST_FOR_OUR_PYTEST
    if installer in _LOCKS.values():
        for member in _uv_members(folder) if installer == "uv" else ():
            also = wanted_by(member, Part(member.path, ()), version, installed)
            wanted.extras += (name for name in also.extras if name not in wanted.extras)
            wanted.groups += (name for name in also.groups if name not in wanted.groups)
        locked = _locked_install(installer, folder, wanted, place, python)
        commands = [locked] if installer == "uv" else [*commands, locked]
        if installer == "uv":
            home = os.path.relpath(_uv_workspace(folder).path / ENVIRONMENT, folder.path)
            pip = [
                "uv",
                "pip",
                "install",
                "--python",
                home if environment == ENVIRONMENT else environment,
            ]
        # Anything more would replace the locked versions, so it is only for a lock without tests.
        if wanted.extras or wanted.groups or installer == "pipenv":
            wanted = Wanted()
        commands += _pip_installs(pip, wanted, ["pytest"] * is_too_old)
        return Recipe("python", version, folder.path, commands, installer)

    if installer == CONDA:
        file = next(filter(folder.has, _CONDA_FILES))
        commands = [f"conda env create --quiet --prefix ./{place} --file {file}"]
    elif not (_is_a_package(folder) and any(declared_for_tests(folder, version))):
        wanted.files[:0] = running_files(part)  # tox needs no more than it lists itself.
    own = _options("--group", wanted.groups)
    if _is_a_package(folder):
        own += ["-e", f".[{','.join(wanted.extras)}]" if wanted.extras else "."]
    elif table(folder.toml("pyproject.toml"), "project") and not installer:
        # pip cannot install an application's dependencies without building the application.
        installer = "uv"
        pip = ["uv", "pip", "install", "--python", environment]
        own += ["-r", "pyproject.toml", *_options("--extra", wanted.extras)]
    if wanted.groups and installer != "uv":  # A new environment's pip may not know groups yet.
        commands.append(join([*pip, "--upgrade", "pip"]))
    # To add pytest where the project does without could change which runner is chosen.
    uses_pytest = part.needs_pytest and (not in_use or "pytest" in installed)
    own += ["pytest"] * (is_too_old or part.declares_pytest or uses_pytest)
    commands += _pip_installs(pip, wanted, own)
    return Recipe("python", version, folder.path, commands, installer)


def _installer(folder: Folder, wanted: Wanted, in_use: Interpreter | None) -> str:
    """Return the program that installs a project, or "" for pip.

    Many projects have a file for conda only to build their docs, so that alone does not decide.
    """
    if found := [program for name, program in _LOCKS.items() if folder.has(name)]:
        return found[0]
    if _uv_workspace(folder) != folder:
        return "uv"
    poetry = table(folder.toml("pyproject.toml"), "tool", "poetry")
    if poetry.keys() & {"dependencies", "dev-dependencies", "group"}:
        return "poetry"
    if not folder.has(*_CONDA_FILES):
        return ""
    if in_use:
        return CONDA * (Path(in_use.executable).parents[1] / "conda-meta").exists()
    has_pytest = any("pytest" in folder.text(name) for name in _CONDA_FILES)
    has_others = folder.has("requirements.txt") or _is_a_package(folder)
    return CONDA * (not wanted and (has_pytest or not has_others))


def _uv_workspace(folder: Folder) -> Folder:
    """Return the top of the locked uv workspace that a folder is in, or else the folder itself."""
    for above in () if folder.has("uv.lock") else folder.upwards():
        if above.has("uv.lock") and folder in _uv_members(above):
            return above
    return folder


def _uv_members(top: Folder) -> list[Folder]:
    """Return the members of the uv workspace that a folder declares, or none."""
    workspace = table(top.toml("pyproject.toml"), "tool", "uv", "workspace")
    listed, excluded = (
        {
            Path(os.path.normpath(top.path / path))
            for pattern in texts(workspace, key)
            for path in glob(pattern, root_dir=top.path)
        }
        for key in ("members", "exclude")
    )
    inside = (path for path in sorted(listed - excluded) if path.is_relative_to(top.path))
    return [Folder(path, top.top) for path in inside]


def _locked_install(installer: str, folder: Folder, wanted: Wanted, place: str, python: str) -> str:
    """Return the command by which a project's own installer fills the environment at `place`."""
    pyproject = folder.toml("pyproject.toml")
    if installer == "uv":
        top = _uv_workspace(folder)
        words = ["uv", "sync", *["--frozen"] * top.tracks("uv.lock")]
        if "workspace" in table(top.toml("pyproject.toml"), "tool", "uv"):
            words += ["--all-packages", "--inexact"]  # Its members share one environment.
        words += [*_options("--extra", wanted.extras), *_options("--group", wanted.groups)]
        # Given only a name, uv may prefer a Python of its own to the one that was set up.
        command = join(words) + f' --python "$(command -v {python})"' * (python != _ANY_PYTHON)
        is_usual = place == ENVIRONMENT or top != folder
        return command if is_usual else f"UV_PROJECT_ENVIRONMENT={place} {command}"
    if installer == "poetry":
        words = ["poetry", "install", *_options("--extras", wanted.extras)]
        groups = table(pyproject, "tool", "poetry", "group")
        words += _options("--with", (g for g in wanted.groups if table(groups, g).get("optional")))
    else:
        words = ["pipenv", "sync" if folder.tracks("Pipfile.lock") else "install", "--dev"]
    return f'VIRTUAL_ENV="$PWD"/{place} {join(words)}'


def _is_a_package(folder: Folder) -> bool:
    """Return whether pip can build the project, as it cannot build most applications."""
    pyproject = folder.toml("pyproject.toml")
    if table(pyproject, "tool", "uv").get("package") is False:
        return False
    name = package_name("", reader(folder.path))
    if folder.has("setup.py") or "build-system" in pyproject:
        return bool(name) or folder.has("setup.py")
    has_its_code = folder.has("src", f"{name}/__init__.py") and not folder.has("manage.py")
    return bool(name) and (has_its_code or "setuptools" in table(pyproject, "tool"))


def _pip_installs(pip: list[str], wanted: Wanted, more: list[str]) -> Iterator[str]:
    """Yield the commands that install the wanted files and packages, and then `more`.

    Each file has its own, since pip takes nothing else beside a file that has hashes.
    """
    yield from (join([*pip, "-r", path]) for path in dict.fromkeys(wanted.files))
    packages = list(dict.fromkeys(wanted.packages))
    # As in tox, the project comes last, since one of its tools may need an older release of it.
    for words in filter(None, [packages, [name for name in more if name not in packages]]):
        yield join([*pip, *words])


def _options(flag: str, values: Iterable[str]) -> list[str]:
    """Return the words that give a flag once for each value."""
    return [word for value in values for word in (flag, value)]


def installer(interpreter: Interpreter) -> str:
    """Return the start of a shell command that adds packages to an environment."""
    python = quote(interpreter.executable)
    if interpreter.has("pip"):
        return f"{python} -m pip install"
    if shutil.which("uv"):
        return f"uv pip install --python {python}"
    return f"{python} -m ensurepip && {python} -m pip install"


def fill_command(folder: Path, interpreter: Interpreter) -> str:
    """Return one shell command that adds what a project declares to the environment that it has."""
    environment = os.path.relpath(Path(interpreter.executable).parents[1], folder)
    made = recipe(
        _in_repository(folder), Part.around(folder), environment=environment, python=_ANY_PYTHON
    )
    pip = join([f"{environment}/bin/python", "-m", "pip", "install"])
    commands = (one for one in made.commands if not one.startswith(f"{_ANY_PYTHON} -m venv "))
    whole = " && ".join(commands).replace("conda env create", "conda env update")
    return whole.replace(pip, installer(interpreter))


def _in_repository(folder: Path) -> Folder:
    """Return a folder that knows the top of its repository."""
    tops = (path for path in (folder, *folder.parents) if (path / ".git").exists())
    return Folder(folder, next(tops, folder))
