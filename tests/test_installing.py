"""How a project is installed is worked out from its own files."""

import os
import sys
from pathlib import Path

import pytest
from project import Project

from physics import Refusal
from physics.execution.interpreters import Interpreter
from physics.runners.installing import compiled, node, python
from physics.runners.installing.folders import Folder
from physics.runners.installing.ranges import admits
from physics.runners.pytest.declared import Part

PACKAGE = '[build-system]\n[project]\nname = "a"\n'
EXTRAS = PACKAGE + '[project.optional-dependencies]\ndocs = ["s"]\ndev = ["d"]\nyaml = ["y>=2"]\n'
PIP = ".venv/bin/python -m pip install"
SYNC = 'uv sync --frozen{} --python "$(command -v python3.13)"'
TOX = """\
[tox]
envlist = py{39,312-313}-dj{42,52,main}-{plain,full}, lint
[base]
deps = shared
[testenv]
deps =
    {[base]deps}
    -r{toxinidir}/more.txt
    dj42: django<5  # old
    dj52: django>=5.2
    djmain: https://example.invalid/main.zip
    py39,lint: never
    full-!py39: redis
"""


def folder_with(root, files, inside=""):
    for path, text in files.items():
        Project(root).write(path, text)
    return Folder(root / inside, root)


def python_recipe(root, files, inside="", **options):
    folder = folder_with(root, files, inside)
    paths = [os.path.relpath(path, inside or ".") for path in files]
    return python.recipe(folder, Part(folder.path, paths), **options)


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, "3.13"),
        ({".python-version": b"\xef\xbb\xbf# ours\r\n3.10.4\r\n"}, "3.10.4"),
        ({".python-version": "my-virtualenv", ".tool-versions": "python 3.12.1"}, "3.12.1"),
        ({"runtime.txt": "python-3.12.4"}, "3.12.4"),
        ({".python-version": "3.9", "pyproject.toml": 'project.requires-python=">3.13"'}, "3.14"),
        ({"pyproject.toml": 'project.requires-python = ">=3.8, <3.12"'}, "3.11"),
        ({"pyproject.toml": 'project.requires-python = "==3.12.4"'}, "3.12.4"),
        ({"pyproject.toml": 'tool.poetry.dependencies.python = "~3.10"'}, "3.10"),
        ({"setup.py": "setup(classifiers=['Programming Language :: Python :: 3.10'])"}, "3.10"),
        ({"setup.cfg": "[options]\npython_requires = >=3.7,<3.10"}, "3.9"),
    ],
)
def test_the_version_of_python(tmp_path, files, version):
    assert python_recipe(tmp_path, files).version == version


@pytest.mark.parametrize(
    ("allowed", "fits", "does_not"),
    [
        ("^22 || >=26", "26", "24"),
        (">=18.17.0 <21", "18", "22"),
        ("18 - 20", "20", "22"),
        ("20.x", "20", "22"),
        ("~=3.10", "3.13", "3.9"),
        ("~=3.10.2", "3.10", "3.11"),
        (">=3.9, !=3.13.*", "3.12", "3.13"),
    ],
)
def test_ranges(allowed, fits, does_not):
    assert admits(allowed, fits) and not admits(allowed, does_not)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"pyproject.toml": "[tool.ruff]"}, []),
        ({"pyproject.toml": PACKAGE}, [f"{PIP} -e ."]),
        ({"pyproject.toml": PACKAGE, "conftest.py": ""}, [f"{PIP} -e . pytest"]),
        ({"pyproject.toml": EXTRAS}, [f"{PIP} -e '.[dev]'"]),
        ({"pyproject.toml": EXTRAS + "tests = []"}, [f"{PIP} -e '.[tests]'"]),
        ({"setup.py": "setup(extras_require={'test': x, 'doc': y})"}, [f"{PIP} -e '.[test]'"]),
        (
            {"pyproject.toml": PACKAGE + "[dependency-groups]\ntest = []\ndev = []"},
            [f"{PIP} --upgrade pip", f"{PIP} --group test -e ."],
        ),
        (
            dict.fromkeys(
                ["requirements.txt", "requirements-dev.txt", "docs/requirements.txt"], ""
            ),
            [f"{PIP} -r requirements.txt", f"{PIP} -r requirements-dev.txt"],
        ),
        (
            dict.fromkeys(["requirements/dev.txt", "tests/requirements.txt"], ""),
            [f"{PIP} -r tests/requirements.txt"],
        ),
        (
            {"tox.ini": TOX, "more.txt": ""},
            [f"{PIP} -r more.txt", f"{PIP} shared 'django>=5.2' redis"],
        ),
        (
            {"tox.ini": "[testenv]\ndeps = tool", "setup.py": "", "requirements.txt": "sphinx"},
            [f"{PIP} tool", f"{PIP} -e ."],
        ),
        (
            {"pyproject.toml": 'tool.hatch.envs.default.dependencies = ["trio"]'},
            [f"{PIP} trio"],
        ),
        (
            {".github/workflows/t.yml": "pip install -U pip pytest trio\npip install x"},
            [f"{PIP} pytest trio"],
        ),
        (
            {"pyproject.toml": '[project]\nname = "site"', "manage.py": ""},
            ["uv pip install --python .venv -r pyproject.toml"],
        ),
        (
            {"pyproject.toml": "[tool.poetry.group.test]\noptional = true", "poetry.lock": ""},
            ['VIRTUAL_ENV="$PWD"/.venv poetry install --with test'],
        ),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest=["a"]\ndev=["b"]'}, [f"{PIP} a"]),
        ({"Pipfile": "", "Pipfile.lock": ""}, ['VIRTUAL_ENV="$PWD"/.venv pipenv sync --dev']),
        ({"pyproject.toml": PACKAGE, "environment.yml": "- sphinx"}, [f"{PIP} -e ."]),
    ],
)
def test_what_goes_into_a_new_environment(tmp_path, files, commands):
    assert python_recipe(tmp_path, files).commands == ["python3.13 -m venv .venv", *commands]


def test_uv_and_conda_make_their_own_environments(tmp_path):
    locked = {"pyproject.toml": EXTRAS + "test = []", "uv.lock": ""}
    assert python_recipe(tmp_path / "a", locked).commands == [SYNC.format(" --extra test")]
    (elsewhere,) = python_recipe(tmp_path / "a", {}, environment="my env").commands
    assert elsewhere.startswith("UV_PROJECT_ENVIRONMENT='my env' uv sync")
    workspace = {"pyproject.toml": 'tool.uv.workspace.members = ["in/*"]', "uv.lock": ""}
    workspace |= {"in/a/pyproject.toml": PACKAGE, "out/pyproject.toml": PACKAGE}
    member = python_recipe(tmp_path / "b", workspace, "in/a")
    assert member.commands == [SYNC.format(" --all-packages --inexact")]
    workspace["in/b/pyproject.toml"] = PACKAGE + "[dependency-groups]\ntest = []"
    whole = python_recipe(tmp_path / "b", workspace)
    assert whole.commands == [SYNC.format(" --all-packages --inexact --group test")]
    assert python_recipe(tmp_path / "b", workspace, "out").installer == ""
    (create,) = python_recipe(tmp_path / "c", {"environment.yml": "- numpy"}).commands
    assert create == "conda env create --quiet --prefix ./.venv --file environment.yml"


@pytest.mark.parametrize(("installed", "extras"), [("y-2.1", "dev,yaml"), ("y-1.0", "dev")])
def test_the_environment_in_use_gives_its_version_and_its_extras(tmp_path, installed, extras):
    site = tmp_path / "lib/python3.12/site-packages"
    for name in (installed, "s-1.0"):
        (site / f"{name}.dist-info").mkdir(parents=True)
    in_use = Interpreter(sys.executable, (), (str(site),), str(tmp_path))
    recipe = python_recipe(tmp_path, {"pyproject.toml": EXTRAS}, in_use=in_use)
    assert recipe.commands == ["python3.12 -m venv .venv", f"{PIP} -e '.[{extras}]'"]


@pytest.mark.parametrize("installed", ["pytest", "django"])
def test_pytest_is_not_added_to_an_environment_that_does_without(tmp_path, installed):
    site = tmp_path / "lib/python3.12/site-packages"
    (site / f"{installed}-9.0.dist-info").mkdir(parents=True)
    in_use = Interpreter(sys.executable, (), (str(site),), str(tmp_path))
    files = {"requirements.txt": "django", "test_a.py": "def test_a():\n    pass"}
    commands = python_recipe(tmp_path, files, in_use=in_use).commands
    assert commands[-1].endswith(" pytest") == (installed == "pytest")


def test_the_advice_for_a_missing_environment_is_one_command(tmp_path):
    folder_with(tmp_path, {"requirements.txt": "", "tests/conftest.py": ""})
    steps = ["python3 -m venv .venv", f"{PIP} -r requirements.txt", f"{PIP} pytest"]
    assert python.setup_command(tmp_path) == " && ".join(steps)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pyproject.toml": "[project"}, "pyproject.toml cannot be read"),
        ({"tox.ini": "deps"}, "tox.ini cannot be read"),
        ({"pyproject.toml": 'project.requires-python = "<3.8"'}, "allows only Python <3.8"),
    ],
)
def test_a_project_that_cannot_be_installed_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(Refusal, match=cause):
        python_recipe(tmp_path, files)


@pytest.mark.parametrize(
    ("files", "version", "installer", "command"),
    [
        ({}, "24", "", "npm install --no-package-lock"),
        ({"package-lock.json": "", ".nvmrc": "v20.11.1\r\n"}, "20.11.1", "", "npm ci"),
        ({"yarn.lock": "", ".nvmrc": "lts/iron"}, "20", "yarn@1", "yarn install --frozen-lockfile"),
        (
            {"yarn.lock": "", "package.json": '\ufeff{"packageManager": "yarn@4.5.0+sha1.ab"}'},
            "24",
            "@yarnpkg/cli-dist@4.5.0",
            "YARN_NODE_LINKER=node-modules yarn install --immutable",
        ),
        (
            {
                "pnpm-lock.yaml": "lockfileVersion: '6.0'",
                "package.json": '{"engines":{"node":"<23"}}',
            },
            "22",
            "pnpm@8",
            "pnpm install --frozen-lockfile",
        ),
        (
            {
                "package.json": '{"packageManager": "pnpm@$(id)", "engines": ["node"]}',
                ".nvmrc": "$x",
            },
            "24",
            "pnpm@latest",
            "pnpm install",
        ),
        (
            {".github/workflows/ci.yml": "- run: npm install --legacy-peer-deps"},
            "24",
            "",
            "npm install --no-package-lock --legacy-peer-deps",
        ),
        (
            {".github/workflows/physics.yml": "- run: npm install --legacy-peer-deps"},
            "24",
            "",
            "npm install --no-package-lock",
        ),
        (
            {".github/workflows/ci.yml": "- run: npm install  # not --legacy-peer-deps"},
            "24",
            "",
            "npm install --no-package-lock",
        ),
    ],
)
def test_node(tmp_path, files, version, installer, command):
    recipe = node.recipe(folder_with(tmp_path, files))
    assert (recipe.version, recipe.installer, recipe.commands) == (version, installer, [command])


def test_a_workspace_is_installed_at_its_top_and_built_only_if_the_tests_read_its_output(tmp_path):
    top = '{"workspaces": ["a"], "scripts": {"build": "tsc"}}'
    files = {"package.json": top, "package-lock.json": "", "a/package.json": "{}"}
    member = folder_with(tmp_path, files, "a")
    assert node.recipe(member, [Path("/data")])[2:4] == (tmp_path, ["npm ci"])
    assert node.recipe(member, [tmp_path / "a/dist"]).commands == ["npm ci", "npm run build"]


@pytest.mark.parametrize(
    ("recipe", "files", "version"),
    [
        (compiled.go_recipe, {"go.mod": "module a\ngo 1.12\n"}, "stable"),
        (compiled.go_recipe, {"go.mod": "go 1.22\r\ntoolchain go1.24.2\r\n"}, "1.24.2"),
        (compiled.rust_recipe, {"Cargo.toml": 'package.rust-version = "1.68"'}, "stable"),
        (compiled.rust_recipe, {"rust-toolchain": "nightly-2026-01-02\n"}, "nightly-2026-01-02"),
        (compiled.rust_recipe, {"rust-toolchain.toml": '[toolchain]\nchannel = "1.85"'}, "1.85"),
        (compiled.rust_recipe, {"rust-toolchain.toml": '[toolchain]\nchannel = "a; b"'}, "stable"),
    ],
)
def test_go_and_rust(tmp_path, recipe, files, version):
    assert recipe(folder_with(tmp_path, files)).version == version
