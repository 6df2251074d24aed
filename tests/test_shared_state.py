"""The test cache skips no test that a change can affect indirectly."""

import pytest
from adopted import Calc
from project import citations

from physics.runners import find_runner
from physics.runners.dependencies import ProjectEdit

SOURCE = """\
import types

state = types.SimpleNamespace(level=0)

def store(n):
    state.level = n

def load():
    return state.level

def amount():
    return 1

def scaled(n):
    return min(n, 1)

def alone():
    return 0
"""
TESTS = """\
def test_resets():
    import levels
    levels.store(0)

def test_leaves():
    import levels
    levels.store(levels.amount())

def test_reads():
    import levels
    assert levels.load() < 5

def test_scales():
    import levels
    assert levels.scaled(levels.load() * 9) < 5

def test_resets_again():
    import levels
    levels.store(0)
"""


@pytest.mark.slow
def test_a_value_that_one_test_leaks_to_another_is_followed(tmp_path):
    project = Calc(tmp_path)
    project.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    project.write("levels.py", SOURCE)
    project.write("test_levels.py", TESTS)
    alone = "def test_{}():\n    from levels import alone\n    assert alone() == 0\n"
    project.write("test_other.py", alone.format("alone") + "def test_killed(): ...\n")
    project.adopt()
    for old, new, red in [("return 1", "return 9", "reads"), ("min(n, 1)", "n + 0", "scales")]:
        project.edit("levels.py", old, new)
        assert citations(project.click()) == [(f"test_levels.py::test_{red}", "contradiction")]
        project.edit("levels.py", new, old)
    assert project.click(kill={"*::test_killed": "It says nothing"}).sha
    project.edit("levels.py", "return 0", "return 1 - 1")
    pressed = project.click().pressed
    assert (pressed.tests_run, pressed.notes) == (1, ())


FILES = {
    "shop.py": b"LIMIT = 1\ndef price():\n    return 1\n",
    "test_shop.py": b"import shop",
    "test_other.py": b"",
}


def changes_since(before, **more):
    """Return what changed since `before`, in a small project with these extra modules."""
    files = FILES | {f"{name}.py": text for name, text in more.items()}
    files |= {path: b"new" for path in before if path not in files}
    tests = {path for path in files if path.startswith("test_")}
    return find_runner("pytest").dependency_analysis.changed_dependencies(
        ProjectEdit(files, before, tests, tests, "pytest")
    )


def test_a_new_documentation_file_affects_only_the_tests_that_may_look_for_it():
    assert changes_since({"docs/logo.png": None}).paths == {"docs/logo.png"}
    assert "test_other.py" in changes_since({"docs/logo.png": None}, test_other=b"'.png'").paths
    assert changes_since({"rates.csv": None}) is None


def test_a_change_can_affect_a_test_that_does_not_call_the_function():
    before = {"shop.py": FILES["shop.py"].replace(b"return 1", b"return 0 + 1")}
    assert not changes_since(before).paths and "<constants>" in changes_since(before).names
    assert changes_since(before, test_other=b"f.__code__.co_firstlineno").paths == {"test_other.py"}
    assert "shop.py::<effects>" not in changes_since(before).names
    before = {"shop.py": FILES["shop.py"].replace(b"LIMIT = 1", b"LIMIT = 2")}
    assert "shop.py::<effects>" in changes_since(before).names
