"""A stranger's installation: from a wheel and from a git URL, outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from project import Project
from test_readme import BEGINNING, INSTALLING

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DRAWS = """
    from hypothesis import strategies as st

    titles = st.fixed_dictionaries({"title": st.text("ab 1")})
"""
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def unlocked(requirements):
    pins = [Requirement(line) for line in (ROOT / "requirements.lock").read_text().splitlines()]
    return [
        wanted.name
        for wanted in map(Requirement, requirements)
        if wanted.name != PROJECT["name"]
        and not any(
            pin.name == canonicalize_name(wanted.name)
            and str(pin.specifier)[2:] in wanted.specifier
            for pin in pins
        )
    ]


def test_the_lock_file_meets_every_requirement():
    extras = [each for some in PROJECT["optional-dependencies"].values() for each in some]
    assert unlocked([*PROJECT["dependencies"], *extras]) == []
    assert unlocked(["numpy>=99", "left-pad"]) == ["numpy", "left-pad"]


def test_no_instruction_installs_it_by_bare_name_or_names_a_missing_extra():
    folders = [ROOT / name for name in ("docs", "physics", "examples", ".github")]
    files = (path for folder in folders for path in folder.rglob("*"))
    texts = [path.read_text() for path in files if path.suffix in (".md", ".py", ".yml")]
    every = "\n".join([(ROOT / "README.md").read_text(), *texts])
    assert not re.findall(r"""(?:pipx?|uv tool) install (?:-\S+ )*["']?physics\S*""", every)
    named = re.findall(r"""pip install [^"\n]*"\.\[([\w,]+)\]""", every)
    named += re.findall(r"(?:require_extra|install_command)\(.(\w+)", every.replace("(extra", ""))
    assert {"magicka", "test", "gameboy"} <= {extra for some in named for extra in some.split(",")}
    assert set(",".join(named).split(",")) <= PROJECT["optional-dependencies"].keys()
    assert "physics demo" in INSTALLING


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with just what a build reads."""
    project = Project(tmp_path_factory.mktemp("source"))
    for name in ("physics", "examples"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, project.root / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project.root)
    project.commit()
    return project


def built_wheel(source, folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", folder, source.root], check=True)
    (wheel,) = folder.glob("*.whl")
    shipped = set(zipfile.ZipFile(wheel).namelist())
    tracked = source.git("ls-files", "physics", "examples").stdout.split()
    assert {re.sub("^examples", "physics_examples", path) for path in tracked} <= shipped
    assert {"physics/py.typed", "physics/schemas/claims.json"} <= shipped
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in shipped)
    return wheel


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_an_installation_tells_the_story_and_makes_a_sha(source, tmp_path, origin):
    wanted = built_wheel(source, tmp_path) if origin == "wheel" else f"git+{source.root.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    (home := tmp_path / "home").mkdir()
    environment = {**os.environ, "PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}"}
    environment |= {"PYTHONPATH": "", "PIP_CONSTRAINT": str(ROOT / "requirements.lock")}

    def run(script, exit=0):
        options = {"cwd": home, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run(["bash", "-ec", script], **options)
        assert result.returncode == exit, result.stdout + result.stderr
        return result.stdout + result.stderr

    run(f"pip install --no-compile {shlex.quote(str(wanted))}")
    told = run("physics demo --dir ../story")
    assert "no sha:" in told and "no breach" in told and "[magicka]" in told
    assert "\nsha " in run(BEGINNING)
    assert "[gameboy]" in run("physics demo gameboy", exit=2)
    assert "[game]" in run("magicka serve", exit=2)

    Project(home).write("bundle/derive/draws.py", DRAWS)
    run("echo 'hunt: draws.titles' >> bundle/bundle.yaml")
    run(run("physics hunt", exit=2).partition("To install it: ")[2])
    assert "no delta" in run("physics hunt --count 5")
