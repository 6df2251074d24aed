"""What changes outside a project's files, or happens to a run, leaves no stale result of a test."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from adopted import Calc
from environments import PACKAGES, Venv

from physics import Options
from physics.project.runs import executor

pytestmark = pytest.mark.slow

FILES = {
    ".gitignore": ".venv\n*.so\n",
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",
    "pkg/__init__.py": "def one():\n    return 1\n\ndef two():\n    return 2\n",
    "pkg/fast.so": "1",
    "test_all.py": """
        import os

        import pkg

        def test_one():
            assert pkg.one() == 1

        def test_two():
            assert pkg.two() == 2

        def test_dependency():
            assert __import__("dependency").N == 1

        def test_compiled():
            assert open("pkg/fast.so").read() == "1"

        def test_variable():
            assert os.environ["SHOP_SIZE"] == "1"
    """,
}
HARMLESS = "pkg/__init__.py", "return 1", "return 2 - 1"
HARMFUL = "pkg/__init__.py", "return 2\n", "return 3\n"


def install(venv, version):
    for old in venv.site.glob("dependency-*"):
        shutil.rmtree(old)
    (info := venv.site / f"dependency-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: dependency\nVersion: {version}\n")
    (venv.site / "dependency.py").write_text(f"N = {version}\n")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_SIZE", "1")
    project = Calc(tmp_path)
    for path, text in FILES.items():
        project.write(path, text)
    project.venv = Venv(tmp_path / ".venv")
    (project.venv.site / "pytest.pth").write_text(str(PACKAGES))
    install(project.venv, 1)
    project.commit()
    project.adopt()
    project.edit("physics-workspace/bundle.yaml", "env: []", "env: [SHOP_SIZE]")
    assert len(project.click(kill={"setting:needs.env": "It is needed."}).pressed.tests.passed) == 5
    return project


@pytest.mark.long
@pytest.mark.parametrize("what", ["dependency", "compiled", "variable"])
def test_a_change_of_the_environment_runs_every_test(project, monkeypatch, what):
    project.edit(*HARMLESS)
    if what == "dependency":
        install(project.venv, 22)
    elif what == "compiled":
        project.write("pkg/fast.so", "22")
    else:
        monkeypatch.setenv("SHOP_SIZE", "2")
    clicked = project.click()
    assert (clicked.sha, clicked.pressed.tests_cached) == (None, 0)
    assert f"test_all.py::test_{what}" in clicked.pressed.notes[0]


@pytest.mark.long
def test_a_program_that_is_removed_from_the_path_runs_every_test(
    project, monkeypatch, tmp_path_factory
):
    (tool := tmp_path_factory.mktemp("programs") / "tool").touch()
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    project.edit("physics-workspace/bundle.yaml", "env: [SHOP_SIZE]", "env: [SHOP_SIZE, PATH]")
    assert project.click(kill={"setting:needs.env": "It is needed."}).sha
    project.edit(*HARMLESS)
    assert project.click().pressed.tests_cached == 4
    tool.unlink()
    project.edit("pkg/__init__.py", "return 2 - 1", "return 3 - 2")
    assert project.click().pressed.tests_cached == 0


@pytest.mark.long
def test_a_run_that_is_interrupted_or_only_lists_vouches_for_nothing(project, monkeypatch):
    def interrupted(*given, **named):
        ask(*given, **named)
        raise KeyboardInterrupt

    ask = executor.SuiteExecutor.run
    project.edit(*HARMFUL)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(executor.SuiteExecutor, "run", interrupted)
        project.workspace.click(options=Options(jobs=1))
    project.edit(*HARMLESS)
    assert (
        project.run("hatch", "--kill", "test_all.py::test_one", "--why", "Listed.").returncode == 0
    )
    assert [delta.cites for delta in project.click().pressed.deltas] == ["test_all.py::test_two"]


@pytest.mark.long
def test_two_clicks_at_once_leave_a_cache_that_fits_its_source(project):
    project.edit(*HARMLESS)
    first = project.json("hatch")["candidate"]
    project.edit("pkg/__init__.py", "return 2\n", "return one() + 1\n")
    second = project.json("hatch")["candidate"]
    with ThreadPoolExecutor() as threads:
        codes = [r.returncode for r in threads.map(project.run, ["click"] * 2, [first, second])]
    assert 0 in codes
    project.edit("pkg/__init__.py", "return 2 - 1", "return 0")
    assert len(project.click().pressed.deltas) == 2
