"""A project that unittest runs has the tests and outcomes that `python -m unittest` gives it."""

import subprocess

import pytest
from adopted import Calc
from environments import Venv

from physics import Review, Workspace
from physics.project.adoption.settings import choose_settings
from physics.runners.django.commands import ports_for
from physics.runners.pytest.declared import Part

CASE = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self): ...\n"
MANAGE = {"manage.py": "import django", "shop/tests.py": CASE}


def project_with(root, files):
    project = Calc(root)
    for path, text in files.items():
        project.write(path, text)
    return project


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        ({"test_a.py": CASE}, "unittest"),
        ({"tests/test_a.py": CASE}, "unittest discover -s tests"),
        ({"a/__init__.py": "", "a/a_test.py": CASE}, "unittest discover -p '*_test.py'"),
        (
            {"t/test_a.py": CASE, "Makefile": "test:\n\tpython -m unittest -v t.test_a\n"},
            "unittest t.test_a",
        ),
        ({"test_a.py": CASE, "requirements-dev.txt": "pytest>=8\n"}, "pytest"),
        ({"test_a.py": CASE, "test_b.py": "def test_b(): ...\n"}, "pytest"),
        (MANAGE, "django manage.py test"),
        (
            {**MANAGE, "shop/settings/test.py": "from .base import *"},
            "django manage.py test --settings=shop.settings.test",
        ),
        ({**MANAGE, "requirements.txt": "pytest-django\n"}, "pytest"),
        ({"runtests.py": "import django", "tests/test_a.py": CASE}, "django runtests.py"),
        (
            {"tests/settings.py": "INSTALLED_APPS = []", "tests/test_a.py": CASE},
            "django test --settings=tests.settings",
        ),
        ({f"api/{path}": text for path, text in MANAGE.items()}, "cd api && django manage.py test"),
    ],
)
def test_the_command_is_the_one_that_the_project_would_run(tmp_path, files, entry):
    project_with(tmp_path, files)
    assert choose_settings(tmp_path, (), None).entry == entry


def test_django_runs_its_own_tests_where_the_environment_lacks_the_plugin(tmp_path):
    project_with(tmp_path, {**MANAGE, "requirements-dev.txt": "pytest-django\n"})
    venv = Venv(tmp_path / ".venv")
    assert choose_settings(tmp_path, (), None).entry == "django manage.py test"
    (venv.site / "pytest_django").mkdir()
    assert choose_settings(tmp_path, (), None).entry == "pytest"


TESTS = """
    import doctest
    import importlib.util
    import sys
    import unittest

    import calc

    EVENTS = []

    def setUpModule():
        EVENTS.append("module")

    def load_tests(loader, tests, pattern):
        first = [doctest.DocTestSuite(calc), Kinds("check_by_hand")]
        return unittest.TestSuite([*first, tests])

    class Kinds(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            EVENTS.append("class")

        def check_by_hand(self):
            self.assertEqual(EVENTS, ["module", "class"])

        def test_a_subtest_fails(self):
            for number in (1, 2):
                with self.subTest(number):
                    self.assertEqual(number, 1)

        @unittest.expectedFailure
        def test_passes_unexpectedly(self): ...

        def test_the_packages_of_physics_are_not_here(self):
            self.assertIsNone(importlib.util.find_spec("iniconfig"))

        def test_little_room_for_recursion(self):
            self.addCleanup(sys.setrecursionlimit, sys.getrecursionlimit())
            sys.setrecursionlimit(30)
            self.assertEqual(calc.double(2), 4)

    class Waiting(unittest.IsolatedAsyncioTestCase):
        async def test_fails_later(self):
            self.fail()

    class Unprepared(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise RuntimeError

        def test_never_starts(self): ...
"""
CALC = 'def double(number):\n    """\n    >>> double(3)\n    6\n    """\n    return number * 2\n'


@pytest.mark.slow
def test_the_claims_are_what_unittest_passes_in_an_environment_with_no_pytest(tmp_path):
    project_with(tmp_path, {"calc.py": CALC, "test_calc.py": TESTS})
    python = Venv(tmp_path / ".venv").root / "bin/python"
    own = subprocess.run([python, "-B", "-m", "unittest", "-v"], cwd=tmp_path, capture_output=True)
    tests = Workspace.adopt(tmp_path).clicked.pressed.tests
    assert own.stderr.count(b"... ok\n") == 4
    assert sorted(name.rpartition("::")[2] for name in tests.joined) == [
        "calc.double",
        "check_by_hand",
        "test_little_room_for_recursion",
        "test_the_packages_of_physics_are_not_here",
    ]
    assert list(tests.waiting.values()) == ["failed"] * 4


@pytest.mark.slow
@pytest.mark.long
def test_a_branch_that_moves_to_pytest_is_held_to_the_same_tests(tmp_path):
    test = "import calc\n" + CASE.replace("...", "self.assertEqual(calc.double(2), 4)")
    project = project_with(tmp_path, {"calc.py": CALC, "test_calc.py": test})
    project.commit()
    project.write("pytest.ini", "[pytest]\n")
    reviewed = Review("HEAD").run(tmp_path)
    assert (reviewed.tests, reviewed.deltas, list(reviewed.unknown)) == (1, [], [])
    project.write("calc.py", CALC.replace("* 2", "* 3"))
    assert [delta.test for delta in Review("HEAD").run(tmp_path).deltas] == [
        "test_calc.py::T::test_it"
    ]


@pytest.mark.slow
@pytest.mark.long
def test_the_files_of_a_scripts_second_suite_are_named_as_left_out(tmp_path):
    script = """
        import django
        from django.conf import settings
        from django.test.runner import DiscoverRunner

        settings.configure()
        django.setup()
        for label in ("test_a", "test_b"):
            DiscoverRunner().run_tests([label])
    """
    project_with(tmp_path, {"runtests.py": script, "test_a.py": CASE, "test_b.py": CASE})
    adopted = Calc(tmp_path).json("adopt")
    assert (adopted["tests"]["passed"], adopted["leave_out"]) == (1, ["/test_b.py"])


def test_only_the_port_of_postgresql_is_opened(tmp_path):
    (tmp_path / "settings.py").write_text(
        "DATABASES = {'a': {'ENGINE': 'django.db.backends.mysql', 'OPTIONS': {}, 'PORT': 3306},\n"
        "'b': {'ENGINE': 'django.db.backends.postgresql', 'PORT': 5433}}"
    )
    assert ports_for(Part(tmp_path, ["settings.py"])) == [5433]
