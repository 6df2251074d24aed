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


QUICK = "".join(f"def test_quick_{n}():\n    assert pkg\n" for n in range(60))
UNDONE = """
def test_raises_the_level():
    pkg.level += 1

def test_two():
    assert pkg.two() == 2

def test_puts_it_back():
    pkg.level -= 1
"""


@pytest.mark.slow
@pytest.mark.long
def test_a_leak_that_is_undone_between_two_looks_is_not_missed(tmp_path):
    project = Calc(tmp_path)
    project.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    source = "level = 0\nrows = [[n] for n in range(200_000)]\ndef two():\n    return 2\n"
    project.write("pkg/__init__.py", source)
    project.write("test_all.py", f"import pkg\n{QUICK}{UNDONE}")
    project.adopt()
    project.edit("pkg/__init__.py", "return 2", "return 2 + level")
    assert citations(project.click()) == [("test_all.py::test_two", "contradiction")]


PARSER = '''\
_grammars = {}

class Grammar:
    def __init__(self, name):
        self.words = words_of(name)

def words_of(name):
    return [name]

def grammar(name):
    if name not in _grammars:
        _grammars[name] = Grammar(name)
    return _grammars[name]

def shout(name):
    """Return the first word in capitals.

    >>> shout("a")
    'A'
    """
    return grammar(name).words[0].upper()

def size(name):
    return len(grammar(name).words)
'''
PARSER_TESTS = """\
import doctest, unittest, parsing

def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(parsing))
    return tests

class Parsing(unittest.TestCase):
    def test_a_fills_the_cache(self):
        self.assertEqual(parsing.size("a"), 1)

    def test_b_uses_it(self):
        self.assertEqual(parsing.grammar("a").words, ["a"])

    def test_c_needs_nothing(self):
        self.assertTrue(parsing)
"""


@pytest.mark.slow
@pytest.mark.long
def test_a_cache_of_objects_and_a_doctest_run_only_the_tests_that_they_concern(tmp_path):
    project = Calc(tmp_path)
    project.write("parsing.py", PARSER)
    (project.root / "parsing.py").chmod(0o755)
    project.write("test_parsing.py", PARSER_TESTS)
    project.write("Makefile", "test:\n\tpython -m unittest\n")
    project.adopt()
    project.edit("parsing.py", ".upper()", ".upper().strip()")
    clicked = project.click()
    assert clicked.sha and (clicked.pressed.tests_run, clicked.pressed.tests_cached) == (2, 2)
    project.edit(
        "parsing.py", "    return len(", '    grammar(name).words[0] = "b"\n    return len('
    )
    assert {name.rpartition("::")[2] for name, _ in citations(project.click())} == {
        "test_b_uses_it",
        "parsing.shout",
    }
